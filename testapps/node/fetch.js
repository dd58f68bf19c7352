// One healthy fetch. Node loads its client for it, and at the end waits for V8 to optimise the client's parser.
const server = require('http').createServer((request, response) => response.end('ok'));

async function get() {
  await (await fetch(`http://127.0.0.1:${server.address().port}`)).text();
  server.close();
  server.closeAllConnections();
}

server.listen(0, '127.0.0.1', () => setTimeout(get, 15));
