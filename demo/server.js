// A small shop with three everyday faults. It prints its port, and serves on loopback until SIGTERM.
const { execSync } = require('node:child_process');
const { pbkdf2 } = require('node:crypto');
const { readFile } = require('node:fs/promises');
const { createServer } = require('node:http');
const { buffer } = require('node:stream/consumers');
const { promisify } = require('node:util');

async function importCatalog(request) {
  const body = await buffer(request);
  const products = JSON.parse(body); // any size of body is parsed on the loop
  return `imported ${products.length} products`;
}

function makeThumbnail() {
  execSync('sleep 0.15'); // stands for an image converter
  return 'made a thumbnail';
}

async function logIn() {
  await promisify(pbkdf2)('password', 'salt', 200_000, 64, 'sha512'); // holds one of the pool's four threads
  return 'logged in';
}

async function showPage() {
  const page = await readFile(__filename); // waits for a thread behind the logins
  return `sent ${page.length} bytes`;
}

const routes = { '/import': importCatalog, '/thumbnail': makeThumbnail, '/login': logIn, '/': showPage };

const server = createServer(async function route(request, response) {
  const handler = routes[request.url];
  if (handler) response.end(await handler(request));
  else response.writeHead(404).end();
});
server.listen(0, '127.0.0.1', () => console.log(String(server.address().port)));
process.on('SIGTERM', () => process.exit());
