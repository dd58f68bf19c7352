/* global it */
import assert from 'node:assert';
import prices from '../src/prices.js';

it('in an ES module', () => assert.equal(prices.priceOf('other'), 5));
