// Chains that do nothing but reschedule themselves, so that most of their time is Node's.
const { inTurn } = require('./planted');

let left;
let finish;

function tick() { return --left > 0 ? process.nextTick(tick) : finish(); } // blocks: tick

function react() { if (--left > 0) Promise.resolve().then(react); else finish(); } // blocks: react

const chain = (first) => (done) => {
  left = 3e6;
  finish = done;
  first();
};

inTurn([chain(tick), chain(react)]);
