const assert = require('node:assert');
const { test } = require('node:test');
const { setTimeout: pause } = require('node:timers/promises');
const { compute } = require('../src/compute');
const { priceOf, taxOf } = require('../src/prices');

test('before the first wait', () => assert.equal(priceOf('first'), 5));

test('after a wait', async () => {
  await pause(5);
  assert.equal(priceOf('later'), 5);
});

// They are quick, but the runner may not return to the loop between them.
for (let number = 0; number < 100; number++) {
  test(`quick ${number}`, () => { compute(1); });
}
for (let number = 0; number < 100; number++) {
  test(`quick and async ${number}`, async () => { await taxOf('tea'); });
}
