// Reads libuv's variable and then starts threads, none of them the pool's.
const { Worker } = require('worker_threads');

setTimeout(() => {
  process.env.UV_THREADPOOL_SIZE ??= '6';
  new Worker('', { eval: true }).on('exit', () => require('fs').stat(__filename, () => {}));
}, 10);
