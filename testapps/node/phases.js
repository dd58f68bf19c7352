// A block in each phase of the loop, at the top level and in an exit handler.
const fs = require('fs');
const net = require('net');
const { inTurn, nowMs, report, timed } = require('./planted');

function atTopLevel() {
  for (let i = 0; i < 4e8; i++); // blocks: atTopLevel
}

function inFirstTimer() {
  for (let i = 0; i < 4e8; i++); // blocks: inFirstTimer
}

function inChunk() {
  for (let i = 0; i < 1e8; i++); // blocks: inChunk
}

function inImmediate() {
  for (let i = 0; i < 2e8; i++); // blocks: inImmediate
}

function inRead() {
  for (let i = 0; i < 1e8; i++); // blocks: inRead
}

function inShutdown() {
  for (let i = 0; i < 1e8; i++); // blocks: inShutdown
}

function inClose() {
  for (let i = 0; i < 1e8; i++); // blocks: inClose
}

function inExitHandler() {
  for (let i = 0; i < 1e8; i++); // blocks: inExitHandler
}

function tickAgain(left, startMs, done) {
  for (let i = 0; i < 2e5; i++); // blocks: tickAgain
  if (left > 0) return process.nextTick(tickAgain, left - 1, startMs, done);
  report('tickAgain', startMs);
  done();
}

function promiseAgain(left, startMs, done) {
  for (let i = 0; i < 2e5; i++); // blocks: promiseAgain
  if (left > 0) return void Promise.resolve().then(() => promiseAgain(left - 1, startMs, done));
  report('promiseAgain', startMs);
  done();
}

function smallJob() {
  for (let i = 0; i < 2e5; i++); // blocks: smallJob
}

function manyImmediates(done) {
  let startMs;
  setImmediate(() => { startMs = nowMs(); });
  for (let i = 0; i < 2000; i++) setImmediate(smallJob);
  setImmediate(() => { report('smallJob', startMs); done(); });
}

// With nothing left to write, libuv defers the callback of a shutdown to its pending phase.
function inPendingPhase(callback) {
  const server = net.createServer((peer) => peer.resume()).listen('pending.sock');
  const client = net.connect('pending.sock', () => setTimeout(() => client._final(() => {
    callback();
    server.close();
  })));
}

const then = (work, done) => () => { timed(work); done(); };

timed(atTopLevel);
process.on('exit', () => timed(inExitHandler));
setTimeout(then(inFirstTimer, () => inTurn([
  inChunk, inChunk, inChunk, inChunk,
  (done) => setImmediate(then(inImmediate, done)),
  (done) => fs.stat('.', then(inRead, done)),
  (done) => inPendingPhase(then(inShutdown, done)),
  (done) => new net.Socket().on('error', () => {}).on('close', then(inClose, done)).connect('nobody.sock'),
  (done) => process.nextTick(tickAgain, 2000, nowMs(), done),
  (done) => Promise.resolve().then(() => promiseAgain(2000, nowMs(), done)),
  manyImmediates,
])), 0);
