// Reads what data.c and packed.c wrote. Times are milliseconds from the start of the run.

const UNENDED = 1;
const SEVERAL = 2;

// Each call of the result gives the next number, and undefined after the last.
function unpacker(text) {
  let position = 0;
  return () => {
    for (let number = 0, scale = 1; position < text.length; scale *= 32) {
      const digit = text.charCodeAt(position++) - 63;
      number += (digit & 31) * scale;
      if (digit < 32) {
        return number;
      }
    }
  };
}

function unpacked(text) {
  const next = unpacker(text);
  const numbers = [];
  for (let number = next(); number !== undefined; number = next()) {
    numbers.push(number);
  }
  return numbers;
}

function unpackPairs(text, make) {
  const numbers = unpacked(text);
  return Array.from({ length: numbers.length / 2 }, (_, i) => make(numbers[2 * i], numbers[2 * i + 1], i));
}

// A block's stacks are stackNodes and stackWeights from firstStack up to endStack.
function readBlocks({ loops, findings, causes }) {
  const next = unpacker(document.getElementById("blocks").textContent);
  const [blocks, stackNodes, stackWeights] = [[], [], []];
  let startUs = 0;
  for (let stepUs = next(); stepUs !== undefined; stepUs = next()) {
    startUs += stepUs;
    const duration = next() / 1000;
    const loop = loops[next()];
    const finding = findings[next()];
    const flags = next();
    const count = flags & SEVERAL ? next() : 1;
    const total = flags & SEVERAL ? next() / 1000 : duration;
    const longest = flags & SEVERAL ? next() / 1000 : duration;
    const firstStack = stackNodes.length;
    for (let left = next(), rest = total; left > 0; left--) {
      stackNodes.push(next());
      stackWeights.push(left > 1 ? next() / 1000 : rest);
      rest -= stackWeights.at(-1);
    }
    blocks.push({
      start: startUs / 1000, end: startUs / 1000 + duration, loop, finding, cause: causes[flags >> 2],
      ended: !(flags & UNENDED), count, total, longest, firstStack, endStack: stackNodes.length,
    });
  }
  return { blocks, stackNodes, stackWeights };
}

function readSeries(series) {
  return { ...series, values: unpacked(series.values) };
}

function readReport() {
  const data = JSON.parse(document.getElementById("report").textContent);
  const labels = data.labels.map(([name, place, origin]) => ({ name, place, origin }));
  data.findings.forEach((finding) => {
    finding.culprit = labels[finding.culprit];
    finding.stack = unpacked(finding.stack ?? "").map((label) => labels[label]);
  });
  data.calls.forEach((call) => { call.caller = labels[call.caller]; });
  const blocks = readBlocks(data);
  const loops = data.loops.filter((loop) => loop.role !== "helper").map((loop) => Object.assign(loop, {
    process: data.processes[loop.process],
    busy: readSeries(loop.busy),
    histogram: unpackPairs(loop.histogram, (count, totalNs) => ({ count, total: totalNs / 1e6 })),
  }));
  const pools = data.pools.map((pool) => Object.assign(pool, {
    process: data.processes[pool.process],
    depth: readSeries(pool.depth),
    starvations: unpackPairs(pool.starvations, (startUs, durationUs, i) =>
      ({ start: startUs / 1000, end: (startUs + durationUs) / 1000, story: pool.stories[i] })),
  }));
  const nodes = unpackPairs(data.nodes, (back, label, i) => ({ parent: i + 1 - back, label: labels[label] }));
  return {
    ...data, ...blocks,
    end: data.start + Math.max(data.duration, 1),
    hosts: [...new Set(data.processes.map((process) => process.host).filter(Boolean))],
    loops: loops.sort((a, b) => (b.role === "main") - (a.role === "main") || b.blocked - a.blocked),
    pools: pools.sort((a, b) => (b.longestWait ?? 0) - (a.longestWait ?? 0)),
    nodes: [{}, ...nodes],
  };
}

export const report = readReport();
