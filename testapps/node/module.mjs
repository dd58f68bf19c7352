// module.mjs [awaits]: blocks while an ES module is evaluated, in its timer, and under process.exit.
import planted from './planted.js';

const { inTurn, timed } = planted;

function atTopLevel() {
  for (let i = 0; i < 1e8; i++); // blocks: atTopLevel
}

function inTimer() {
  for (let i = 0; i < 1e8; i++); // blocks: inTimer
}

function beforeExit() {
  for (let i = 0; i < 1e8; i++); // blocks: beforeExit
}

function underExit() {
  for (let i = 0; i < 1e8; i++); // blocks: underExit
}

function leave() {
  timed(beforeExit);
  process.exit();
}

if (process.argv[2] === 'awaits') await import('node:os');
timed(atTopLevel);
process.on('exit', () => timed(underExit));
inTurn([inTimer, leave]);
