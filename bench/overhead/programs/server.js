// server.js PORT: answers `/` at once, and `/block` after a fixed amount of work on the loop.
const { createServer } = require('node:http');

let hash = 0;

function block() {
  let mixed = hash;
  for (let i = 0; i < 50_000_000; i++) mixed = Math.imul(mixed, 31) ^ i;
  hash = mixed;
}

createServer((request, response) => {
  if (request.url === '/block') block();
  response.end('hello');
}).listen(Number(process.argv[2]), '127.0.0.1').keepAliveTimeout = 0;
