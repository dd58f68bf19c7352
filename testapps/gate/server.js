// A server on the port in PORT. /slow computes for 150 ms and /quit ends it; every other request takes about 1 ms.
// With a number of requests as its argument it sends them to itself, one of them to PLANT, and ends.
const http = require('http');
const { compute } = require('./shop/src/compute');

function slowRoute() {
  return compute(150);
}

const server = http.createServer((request, response) => {
  if (request.url === '/slow') slowRoute();
  response.end(JSON.stringify(Array.from({ length: 2000 }, (_, id) => ({ id }))));
  if (request.url === '/quit') server.close();
});

function get(path) {
  const target = { host: '127.0.0.1', port: server.address().port, path, agent: false };
  return new Promise((resolve) => http.get(target, (response) => response.resume().on('end', resolve)));
}

server.listen(process.env.PORT ?? 0, '127.0.0.1', async () => {
  const requests = Number(process.argv[2] ?? 0);
  for (let sent = 1; sent <= requests; sent++) {
    await get(sent === requests ? '/quit' : (sent === requests >> 1 && process.env.PLANT) || '/');
  }
});
