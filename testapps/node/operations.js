// One block for each operation that has a name, beside code that only runs under one.
const childProcess = require('child_process');
const crypto = require('crypto');
const fs = require('fs');
const http = require('http');
const zlib = require('zlib');
const { inTurn, timed } = require('./planted');

const item = JSON.stringify({ id: 1, name: 'a product of some kind', tags: ['new', 'blue'], price: 12.5 });
const catalog = Buffer.from(`[${`${item},`.repeat(400000)}${item}]`).toString();
const noise = crypto.randomBytes(6 << 20);
const numbers = new Float64Array(noise.buffer).slice();
const repetitive = Array(500000).fill(JSON.parse(item));
fs.writeFileSync('large.txt', Buffer.alloc(50 << 20, 'a line of text, déjà vu\n'));
fs.mkdirSync('node_modules/slow', { recursive: true });
fs.writeFileSync('node_modules/slow/index.js', `
  const spin = () => { for (let i = 0; i < 1e8; i++); };
  spin();
  exports.render = function render() { [2, 1].sort(spin); };`);
fs.writeFileSync('own.js', '\n\nfor (let i = 0; i < 1e8; i++);');

function parseCatalog() {
  return JSON.parse(catalog); // blocks: parseCatalog
}

function login() {
  return crypto.pbkdf2Sync('secret', 'salt', 200000, 64, 'sha512'); // blocks: login
}

function inRequest(handler) {
  return (done) => {
    const server = http.createServer((request, response) => {
      timed(handler);
      response.end();
    });
    server.listen(0, '127.0.0.1', () => {
      const options = { host: '127.0.0.1', port: server.address().port, agent: false };
      http.get(options, (response) => response.resume().on('end', () => server.close(done)));
    });
  };
}

function validate() {
  return /^(a+)+$/.test(`${'a'.repeat(22)}!`); // blocks: validate
}

// A long subject has V8 compile the expression at once.
function validateCompiled() {
  return /^(b+)+$/.exec('b'.repeat(24) + '!'.repeat(2000)); // blocks: validateCompiled
}

function clean() {
  return `${'c'.repeat(22)}!`.replace(/^(c+)+$/, ''); // blocks: clean
}

function readLarge() {
  return fs.readFileSync('large.txt', 'utf8'); // blocks: readLarge
}

function runTool() {
  childProcess.execSync('sleep 0.2'); // blocks: runTool
}

function serialize() {
  return JSON.stringify(repetitive); // blocks: serialize
}

function compress() {
  return zlib.gzipSync(noise); // blocks: compress
}

function rank() {
  numbers.sort(); // blocks: rank
}

function waitForLock() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 80); // blocks: waitForLock
}

function print() {
  const quiet = new console.Console(fs.createWriteStream('/dev/null'));
  for (let i = 0; i < 3; i++) quiet.log('%o', Array(100).fill(Array(100).fill(repetitive[0]))); // blocks: print
}

function loadDependency() {
  require(`${process.cwd()}/node_modules/slow`); // blocks: loadDependency
}

function callDependency() {
  require(`${process.cwd()}/node_modules/slow`).render(); // blocks: callDependency
}

function loadOwnModule() {
  require(`${process.cwd()}/own.js`);
}

function revive() {
  for (let i = 0; i < 1e8; i++); // blocks: revive
}

function parseWithReviver() {
  JSON.parse('1', revive);
}

inTurn([inRequest(parseCatalog), inRequest(login), validate, validateCompiled, clean, readLarge, runTool, serialize,
  compress, rank, waitForLock, print, loadDependency, callDependency, loadOwnModule, parseWithReviver]);
