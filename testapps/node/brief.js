// Blocks of 3 ms of CPU: 25 in one function, and then 25 in another.
function early(turns) {
  for (let i = 0; i < turns; i++);
}

function late(turns) {
  for (let i = 0; i < turns; i++);
}

function cpuMsOf(work) {
  const start = process.cpuUsage();
  work(1e7);
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000;
}

const fastestMs = Math.min(...[early, late, early, late, early, late].map(cpuMsOf));
const turns = Math.round(1e7 * 3 / fastestMs);
let count = 0;
const timer = setInterval(() => {
  (count < 25 ? early : late)(turns);
  if (++count === 50) clearInterval(timer);
}, 25);
