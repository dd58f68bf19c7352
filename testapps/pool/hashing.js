// Fills the pool with hashes. `node hashing.js stat` then stats a file, which has to wait for them.
const crypto = require('crypto');
const fs = require('fs');
const { timed } = require('./truth');

// Long enough that the second wave waits past the threshold on a fast machine too.
function hashAll() {
  for (let i = 0; i < 8; i++) {
    crypto.pbkdf2('secret', 'salt', 240000, 64, 'sha512', timed('crypto.pbkdf2')); // hashAll
  }
}

function checkFile() {
  fs.stat(__filename, timed('fs.stat')); // checkFile
}

setTimeout(() => {
  hashAll();
  if (process.argv[2] === 'stat') checkFile();
}, 100);
