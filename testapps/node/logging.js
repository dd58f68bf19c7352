// Computes for some microseconds between one small synchronous write and the next.
const { openSync, writeSync } = require('fs');
const { nowMs, inTurn } = require('./planted');

const sink = openSync('/dev/null', 'w');
const line = Buffer.from('x');

function priceOrder() {
  let price = 1;
  for (let i = 0; i < 5000; i++) price = price * 1.0001 + 1;
  return price;
}

function handleOrders() {
  let total = 0;
  for (const endMs = nowMs() + 300; nowMs() < endMs;) {
    total += priceOrder();
    writeSync(sink, line);
  }
  return total;
}

inTurn([handleOrders, handleOrders, handleOrders]);
