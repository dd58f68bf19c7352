// A block in a worker thread, in a worker thread that serves, and in a cluster worker.
const cluster = require('cluster');
const net = require('net');
const { Worker, workerData } = require('worker_threads');
const { inTurn } = require('./planted');

function inWorker() {
  for (let i = 0; i < 2e8; i++); // blocks: inWorker
}

function inServingWorker() {
  for (let i = 0; i < 2e8; i++); // blocks: inServingWorker
}

function inClusterWorker() {
  for (let i = 0; i < 2e8; i++); // blocks: inClusterWorker
}

function serveOne(done) {
  const server = net.createServer((peer) => {
    peer.destroy();
    server.close(done);
  });
  server.listen(0, '127.0.0.1', () => net.connect(server.address().port, '127.0.0.1').resume());
}

const thread = (job) => (done) => new Worker(__filename, { workerData: job }).on('exit', done);

if (workerData === 'compute') inTurn([inWorker]);
else if (workerData === 'serve') inTurn([serveOne, inServingWorker]);
else if (cluster.isWorker) inTurn([inClusterWorker, (done) => done(process.disconnect())]);
else inTurn([thread('compute'), thread('serve'), (done) => cluster.fork().on('exit', done)]);
