// One hot function under a small caller that optimisers inline. Flags choose the tier.
const { inTurn } = require('./planted');

function mix(seed) {
  let value = seed;
  for (let i = 0; i < 300; i++) value = (Math.imul(value, 31) + i) % 1000003; // blocks: mix
  return value;
}

function step(seed) {
  const next = seed + 1;
  return mix(next); // blocks: step
}

function round(seed) {
  const next = seed + 1;
  return step(next); // blocks: round
}

function crunch() {
  let value = 0;
  for (const end = Date.now() + 400; Date.now() < end;) {
    for (let i = 0; i < 100; i++) value = round(value); // blocks: crunch
  }
  return value;
}

inTurn([crunch]);
