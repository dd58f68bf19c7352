// Reads what data.c and packed.c wrote. Times are milliseconds from the start of the run.

const UNENDED = 1;
const SEVERAL = 2;

function* unpacked(text) {
  let number = 0;
  let scale = 1;
  for (let i = 0; i < text.length; i++) {
    const digit = text.charCodeAt(i) - 63;
    number += (digit & 31) * scale;
    scale *= 32;
    if (digit < 32) {
      yield number;
      [number, scale] = [0, 1];
    }
  }
}

function unpackPairs(text, make) {
  const numbers = [...unpacked(text)];
  return Array.from({ length: numbers.length / 2 }, (_, i) => make(numbers[2 * i], numbers[2 * i + 1], i));
}

// A block's stacks are stackNodes and stackWeights from firstStack up to endStack.
function readBlocks({ loops, findings, causes }) {
  const numbers = unpacked(document.getElementById("blocks").textContent);
  const next = () => numbers.next().value;
  const [blocks, stackNodes, stackWeights] = [[], [], []];
  let startUs = 0;
  for (const stepUs of numbers) {
    startUs += stepUs;
    const [duration, loop, finding, flags] = [next() / 1000, loops[next()], findings[next()], next()];
    const [count, total, longest] = flags & SEVERAL ? [next(), next() / 1000, next() / 1000] : [1, duration, duration];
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
  return { ...series, values: [...unpacked(series.values)] };
}

function readReport() {
  const data = JSON.parse(document.getElementById("report").textContent);
  const labels = data.labels.map(([name, place, origin]) => ({ name, place, origin }));
  data.findings.forEach((finding) => {
    finding.culprit = labels[finding.culprit];
    finding.stack = [...unpacked(finding.stack ?? "")].map((label) => labels[label]);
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
