// For --require: turns each line of input into an order, and answers it in a later iteration.
const say = (word) => setTimeout(console.log, 15, word);

process.stdin.on('data', () => {
  process.emit('order');
  say('served');
});
say('ready');
