/* global it */
const assert = require('node:assert');
const { setTimeout: pause } = require('node:timers/promises');
const { priceOf } = require('../src/prices');

it('before the first wait', () => assert.equal(priceOf('first'), 5));

it('after a wait', async () => {
  await pause(5);
  assert.equal(priceOf('later'), 5);
});
