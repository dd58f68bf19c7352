// Closures that die at once, so that the collector keeps giving one's address to the other.
const { inTurn } = require('./planted');

function redOuter(seed) {
  globalThis.kept = function redInner() { return Array.from({ length: 50 }).fill(seed); };
  return globalThis.kept();
}

function blueOuter(seed) {
  globalThis.kept = function blueInner() { return Array.from({ length: 50 }).fill(seed); };
  return globalThis.kept();
}

inTurn([function churn() {
  for (let i = 0; i < 5e4; i++) (Math.random() < 0.5 ? redOuter : blueOuter)(i);
}]);
