// suite.js sync|async: a node:test test that blocks, which runs before the loop's first wait.
const test = require('node:test');
const { timed } = require('./planted');

function inTest() {
  for (let i = 0; i < 4e8; i++); // blocks: inTest
}

test('blocks', async () => {
  if (process.argv[2] === 'async') await null;
  timed(inTest);
});
