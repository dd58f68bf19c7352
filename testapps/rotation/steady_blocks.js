// Blocks for 30 ms at a time until its input ends, and prints how often it has. A line of input makes it hang until the
// file that the line names is there.
const fs = require('fs');
const cell = new Int32Array(new SharedArrayBuffer(4));
let count = 0;

function planted() {
  Atomics.wait(cell, 0, 0, 30);
  fs.writeSync(1, `${++count}\n`);
  timer = setTimeout(planted, 5);
}

function hang(line) {
  while (!fs.existsSync(line.toString().trim())) Atomics.wait(cell, 0, 0, 50);
}

let timer = setTimeout(planted, 20);
process.stdin.on('data', hang).on('end', () => clearTimeout(timer));
