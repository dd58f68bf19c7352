// Code without a file of its own, which vm runs.
const vm = require('vm');
const { inTurn } = require('./planted');

function runRule() {
  vm.runInNewContext('for (let i = 0; i < 3e8; i++);'); // blocks: runRule
}

inTurn([runRule]);
