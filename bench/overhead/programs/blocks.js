// Blocks once in each of several functions, and prints `FUNCTION END_NS` on the monotonic clock.
const { setTimeout: rest } = require('node:timers/promises');

const BLOCK_MS = 50;
const REST_MS = 1100; // announcements are rate-limited

const after = (ms) => performance.now() + ms;
const blocks = [
  function blockOne() { for (const end = after(BLOCK_MS); performance.now() < end; ); },
  function blockTwo() { for (const end = after(BLOCK_MS); performance.now() < end; ); },
  function blockThree() { for (const end = after(BLOCK_MS); performance.now() < end; ); },
];

async function main() {
  const ends = [];
  await rest(10);
  for (const block of blocks) {
    block();
    ends.push(`${block.name} ${process.hrtime.bigint()}`);
    await rest(REST_MS);
  }
  console.log(ends.join('\n'));
}

main();
