// spin.c in JavaScript. Run it with --single-threaded-gc, or the collector's own waits count as pauses.
const { openSync, readSync } = require('node:fs');
const { setTimeout: rest } = require('node:timers/promises');

const DEPTH = 30;
const JUMP_MS = 0.002;
const REST_MS = 5;
const status = openSync('/proc/thread-self/status');
const text = Buffer.alloc(8192);
const pausesMs = [];

function countSleeps() {
  const size = readSync(status, text, 0, text.length, 0);
  return /\nvoluntary_ctxt_switches:\s*(\d+)/.exec(text.latin1Slice(0, size))[1];
}

function spin(durationMs) {
  let sleeps = countSleeps();
  for (let lastMs = performance.now(), endMs = lastMs + durationMs; lastMs < endMs; ) {
    const stepMs = performance.now() - lastMs;
    lastMs += stepMs;
    if (stepMs < JUMP_MS) continue;
    const before = sleeps;
    sleeps = countSleeps();
    if (sleeps !== before) pausesMs.push(stepMs);
    lastMs = performance.now();
  }
}

function descend(depth, durationMs) {
  if (depth) descend(depth - 1, durationMs);
  else spin(durationMs);
}

async function main(blocks, blockMs) {
  for (let block = 0; block < blocks; block++) {
    await rest(REST_MS);
    descend(DEPTH, blockMs);
  }
  console.log(pausesMs.map((pauseMs) => Math.round(pauseMs * 1e6)).join('\n'));
}

main(...process.argv.slice(2).map(Number));
