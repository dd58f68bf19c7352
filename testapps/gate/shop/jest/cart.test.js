/* global expect, test */
const { setTimeout: pause } = require('node:timers/promises');
const { priceOf } = require('../src/prices');

test('before the first wait', () => expect(priceOf('first')).toBe(5));

test('after a wait', async () => {
  await pause(5);
  expect(priceOf('later')).toBe(5);
});
