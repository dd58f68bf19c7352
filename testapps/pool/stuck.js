// Opens of a FIFO that nobody writes to take the workers one at a time, long before anything waits.
const fs = require('fs');

function openPipe() {
  fs.open(process.argv[2], 'r', () => {});
}

for (let i = 1; i <= 4; i++) setTimeout(openPipe, 50 * i);
setTimeout(() => fs.stat(__filename, () => {}), 300);
