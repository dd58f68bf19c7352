/* global beforeEach, test */
// With PLANT, one test feeds a stream that never returns to the loop. Otherwise the same work is in many tests.
const { Readable } = require('node:stream');
const { compute } = require('../src/compute');

const items = Array.from({ length: 80 }, (_, id) => id);

async function handle() {
  await null;
  compute(5);
}

beforeEach(async () => {});

if (process.env.PLANT) test('all', () => Readable.from(items).forEach(handle));
else test.each(items)('one %d', handle);
