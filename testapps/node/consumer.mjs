// A module whose main loop is a top-level `for await` with a backlog, so that its loop never idles.
import { createReadStream, writeFileSync } from 'node:fs';
import planted from './planted.js';

const cell = new Int32Array(new SharedArrayBuffer(4));

function firstEvaluation() {
  Atomics.wait(cell, 0, 0, 60); // blocks: firstEvaluation
}

function consume() {
  Atomics.wait(cell, 0, 0, 60); // blocks: consume
}

planted.timed(firstEvaluation);
writeFileSync('queue', 'abc');
for await (const job of createReadStream('queue', { highWaterMark: 1 })) planted.timed(consume, `${job}`);
