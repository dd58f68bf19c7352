// boot.js SCENE: blocks before it first listens, in the way that the scene names, and loads a module afterwards.
const fs = require('fs');
const net = require('net');
const { resolve } = require('path');

const cell = new Int32Array(new SharedArrayBuffer(4));
const PAUSE = 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 80)';
const modules = {
  early: PAUSE,
  late: PAUSE,
  framework: `exports.ready = () => require('fs').promises.stat('.').then(function compileRoutes() { ${PAUSE}; });`,
};
const pathOf = (name) => resolve('node_modules', `${name}.js`);
fs.mkdirSync('node_modules');
for (const [name, source] of Object.entries(modules)) fs.writeFileSync(pathOf(name), source);

const pause = (ms) => new Promise((done) => setTimeout(done, ms));

function loadEarly() {
  require(pathOf('early')); // blocks: loadEarly
}

function loadLate() {
  require(pathOf('late')); // blocks: loadLate
}

function ownWork() {
  Atomics.wait(cell, 0, 0, 80); // blocks: ownWork
}

async function serve() {
  await pause(30); // as for a database
  const server = net.createServer().listen('boot.sock');
  await pause(30);
  loadLate();
  await pause(15);
  server.close();
}

async function afterRead(work) {
  await fs.promises.stat('.');
  await work();
}

const scenes = {
  requires: () => afterRead(loadEarly).then(serve),
  framework: () => require(pathOf('framework')).ready().then(serve),
  works: () => afterRead(ownWork).then(serve),
  timer: () => setTimeout(() => { loadEarly(); serve(); }, 0),
  neverListens: () => afterRead(loadEarly).then(() => pause(15)),
  test: () => require('node:test')('boots', async () => { await afterRead(loadEarly); await serve(); }),
};
scenes[process.argv[2]]();
