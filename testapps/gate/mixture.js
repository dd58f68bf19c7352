// One handler with several slow calls. Arguments name the steps to run, with their lengths: known=400 fresh=180.
const { execSync } = require("child_process");

const cell = new Int32Array(new SharedArrayBuffer(4));

function timed(name, step) {
  const start = performance.now();
  step();
  console.log("truth", JSON.stringify({ name, ms: performance.now() - start }));
}

function nap(ms) {
  Atomics.wait(cell, 0, 0, ms);
}

const steps = {
  known: (ms) => execSync(`sleep ${ms / 1000}`),
  fresh: (ms) => nap(ms),
  again: (ms) => nap(ms),
};

setTimeout(function handler() {
  for (const [name, ms] of process.argv.slice(2).map((word) => word.split("="))) {
    timed(name, () => steps[name](Number(ms)));
  }
}, 20);
