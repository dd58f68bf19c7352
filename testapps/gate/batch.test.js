// Pieces of work with many microtasks between them: in one test, or with SHAPE=tests each in a test of its own.
const { test } = require('node:test');
const { compute } = require('./shop/src/compute');

const PIECES = 50;

async function lookUp() {
  for (let i = 0; i < 12; i++) await null;
}

async function save() {
  await lookUp();
  compute(11);
  return Array.from({ length: 20000 }, (_, id) => ({ id })); // so that the collector moves those that await it
}

const shapes = {
  awaits: save,
  returns: async () => save(),
  thens: () => save().then((rows) => rows.length),
  gathers: () => Promise.all([save(), lookUp()]),
};

if (process.env.SHAPE === 'tests') {
  test('many', async (parent) => {
    for (let i = 0; i < PIECES; i++) await parent.test(`one ${i}`, async () => { await save(); });
  });
} else {
  test('all', async () => {
    for (let i = 0; i < PIECES; i++) await shapes[process.env.SHAPE]();
  });
}
