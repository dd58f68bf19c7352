/* global expect, test */
const { priceOf } = require('../src/prices');

test('in a second file', () => expect(priceOf('other')).toBe(5));
