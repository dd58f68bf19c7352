// Prints the nanoseconds that it takes to submit an fs.access, for each batch. The one worker is held meanwhile.
const crypto = require('crypto');
const fs = require('fs');

const JOBS = 1000;
process.env.UV_THREADPOOL_SIZE = '1';

function batch(left) {
  crypto.pbkdf2('', '', 10000, 32, 'sha256', () => {});
  let pending = JOBS;
  const done = () => --pending || !left || setImmediate(batch, left - 1);
  const start = process.hrtime.bigint();
  for (let i = 0; i < JOBS; i++) fs.access('/', done);
  console.log(Number(process.hrtime.bigint() - start) / JOBS);
}

setImmediate(batch, 100);
