// Twenty look-ups, for a slow getaddrinfo, and a stat that finds an idle worker.
const dns = require('dns');
const fs = require('fs');
const { timed } = require('./truth');

function resolveAll() {
  for (let i = 0; i < 20; i++) {
    const done = timed('getaddrinfo');
    dns.lookup(`host${i}.invalid`, () => done()); // resolveAll
  }
}

setTimeout(() => {
  resolveAll();
  fs.stat(__filename, timed('fs.stat'));
}, 100);
