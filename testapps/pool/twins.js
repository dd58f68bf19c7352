// Two functions that differ only in their names submit the same kind of job, in one callback. With `warm`, both have
// been called often enough to be compiled, and with `worker`, all of this happens on a worker thread.
const crypto = require('crypto');
const { Worker, isMainThread } = require('worker_threads');

function signUp(rounds, done) {
  crypto.pbkdf2('secret', 'salt', rounds, 64, 'sha512', done);
}

function logIn(rounds, done) {
  crypto.pbkdf2('secret', 'salt', rounds, 64, 'sha512', done);
}

function burst(rounds) {
  const calls = [signUp, logIn, logIn, signUp, logIn, logIn, signUp, logIn];
  return Promise.all(calls.map((call) => new Promise((resolve) => call(rounds, resolve))));
}

async function main(warmUps) {
  for (let i = 0; i < warmUps; i++) await burst(1);
  await new Promise((resolve) => setTimeout(resolve, 100));
  await burst(80000);
}

if (process.argv[2] === 'worker' && isMainThread) new Worker(__filename);
else main(process.argv[2] === 'warm' ? 3000 : 0);
