// For node --require: Sentry's native watchdog at loopspy's default threshold, polled as Sentry's SDK polls it.
// The rest of the SDK is left out, so this is the least that it can cost.
const { Worker, isMainThread } = require('node:worker_threads');
const addon = require('@sentry/node-native-stacktrace');

const THRESHOLD_MS = 20;
const POLL_MS = THRESHOLD_MS / 2;

if (isMainThread) {
  addon.registerThread();
  setInterval(() => addon.threadPoll(true, {}), POLL_MS).unref();
  new Worker(__filename, { execArgv: [] }).unref();
} else {
  let wasBlocked = false;
  setInterval(() => {
    const isBlocked = Object.values(addon.getThreadsLastSeen()).some((ms) => ms > THRESHOLD_MS);
    if (isBlocked && !wasBlocked) addon.captureStackTrace();
    wasBlocked = isBlocked;
  }, POLL_MS);
}
