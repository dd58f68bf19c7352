import assert from 'node:assert';
import { test } from 'node:test';
import prices from '../src/prices.js';

test('in an ES module', () => assert.equal(prices.priceOf('other'), 5));
