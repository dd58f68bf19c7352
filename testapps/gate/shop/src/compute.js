const fs = require('fs');

// The thread's own CPU time, so that a busy machine does not shorten the work.
function cpuMs() {
  return Number(fs.readFileSync('/proc/thread-self/schedstat', 'latin1').split(' ')[0]) / 1e6;
}

exports.compute = function compute(durationMs) {
  let sum = 0;
  for (const end = cpuMs() + durationMs; cpuMs() < end;) {
    for (let i = 0; i < 100000; i++) sum += i % 7;
  }
  return sum;
};
