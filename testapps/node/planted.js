// Shared by the programs here. A line that blocks is marked `// blocks: NAME`, which is how the tests know it.
const { writeSync } = require('fs');

const nowMs = () => Number(process.hrtime.bigint()) / 1e6;

function report(name, startMs, more) {
  writeSync(1, `truth ${JSON.stringify({ name, ms: nowMs() - startMs, ...more })}\n`);
}

function timed(work, name = work.name) {
  const startMs = nowMs();
  work();
  report(name, startMs);
}

// Runs each step in an iteration of its own. A step that takes a parameter calls it when it is done.
function inTurn([step, ...rest]) {
  setTimeout(() => {
    if (!step) return; // so that the last step, too, ends in a wait
    if (step.length > 0) return step(() => inTurn(rest));
    timed(step);
    inTurn(rest);
  }, 15);
}

module.exports = { nowMs, report, timed, inTurn };
