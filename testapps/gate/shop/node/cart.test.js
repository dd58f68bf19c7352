const assert = require('node:assert');
const { test } = require('node:test');
const { setTimeout: pause } = require('node:timers/promises');
const { priceOf } = require('../src/prices');

test('before the first wait', () => assert.equal(priceOf('first'), 5));

test('after a wait', async () => {
  await pause(5);
  assert.equal(priceOf('later'), 5);
});
