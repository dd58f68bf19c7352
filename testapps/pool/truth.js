const truths = [];
process.on('exit', () => truths.forEach((truth) => console.log(`truth ${JSON.stringify(truth)}`)));

// Returns a callback that notes the time from now until it is called.
exports.timed = (kind, then) => {
  const start = process.hrtime.bigint();
  return (error) => {
    if (error) throw error;
    truths.push({ kind, ms: Number(process.hrtime.bigint() - start) / 1e6 });
    if (then) then();
  };
};
