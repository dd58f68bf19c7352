// Slow to load, as a real program's modules are. PLANT names the item whose price blocks.
const { compute } = require('./compute');

compute(150);

exports.priceOf = function priceOf(item) {
  if (item === process.env.PLANT) compute(150);
  return item.length;
};

exports.taxOf = async function taxOf(item) {
  await null;
  compute(1);
  return item.length;
};
