// A full collection over millions of live objects. Needs --expose-gc.
const { inTurn } = require('./planted');

globalThis.live = Array.from({ length: 2e6 }, (_, id) => ({ id, tags: [] }));

function collect() {
  globalThis.gc();
}

inTurn([collect]);
