/* global it */
const assert = require('node:assert');
const { setTimeout: pause } = require('node:timers/promises');
const { compute } = require('../src/compute');
const { priceOf, taxOf } = require('../src/prices');

it('before the first wait', () => assert.equal(priceOf('first'), 5));

it('after a wait', async () => {
  await pause(5);
  assert.equal(priceOf('later'), 5);
});

// They are quick, but the runner may not return to the loop between them.
for (let number = 0; number < 100; number++) {
  it(`quick ${number}`, () => { compute(1); });
}
for (let number = 0; number < 100; number++) {
  it(`quick and async ${number}`, async () => { await taxOf('tea'); });
}
