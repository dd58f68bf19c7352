// fifo.js PATH: reads a FIFO that nobody writes to.
const fs = require('fs');

function readSettings() {
  return fs.readFileSync(process.argv[2]); // blocks: readSettings
}

setTimeout(readSettings, 15);
