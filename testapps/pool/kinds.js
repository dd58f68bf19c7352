// One job of each kind, and two of the addon's.
const crypto = require('crypto');
const dns = require('dns');
const fs = require('fs');
const zlib = require('zlib');
const resize = require('./addon.node');

const ignore = () => {};
fs.open(__filename, 'r', (error, fd) => fs.fsync(fd, () => fs.close(fd, ignore)));
fs.readdir(__dirname, ignore);
fs.promises.access(__filename);
crypto.pbkdf2('secret', 'salt', 1, 8, 'sha256', ignore);
crypto.scrypt('secret', 'salt', 8, { N: 2 }, ignore);
crypto.randomBytes(8, ignore);
crypto.generateKeyPair('ed25519', ignore);
zlib.deflate('text', ignore);
dns.lookup('shop.invalid', ignore);
resize();
resize();
