// deep.js DEPTH: blocks under that many calls, with a builtin and C++ between the outermost ones.
const { inTurn } = require('./planted');

function bottom() {
  for (let i = 0; i < 2e8; i++); // blocks: bottom
  return 0;
}

function descend(depth) {
  return 1 + (depth > 1 ? descend(depth - 1) : bottom());
}

function reviver() {
  return descend(Number(process.argv[2]));
}

function outermost() {
  JSON.parse('1', reviver);
}

inTurn([outermost]);
