// How long the loops' iterations took: by their number, where blocks vanish, and by their time, where they do not.
import { clearCanvas, drawBox, drawText } from "./canvas.js";
import { report } from "./data.js";
import { el, fill, hideTooltip, legend, section, showTooltip, table } from "./dom.js";
import { isOfChosenProcess, on } from "./view.js";
import { countText, durationText, loopText, percentText } from "./words.js";

const PLOT_HEIGHT = 110;
const SHORTEST_MS = 0.008; // the first bar has all that is shorter
const BARS_PER_DOUBLING = 2;

// The bars are counted from the threshold, so that none holds both blocks and shorter iterations.
function barOf(ms) {
  return Math.floor(BARS_PER_DOUBLING * Math.log2(Math.max(ms, SHORTEST_MS) / report.threshold));
}

function edgeOf(bar) {
  return report.threshold * 2 ** (bar / BARS_PER_DOUBLING);
}

function histogramBars(loops) {
  const buckets = loops.flatMap(({ histogram }) => histogram).filter(({ count }) => count > 0);
  const groups = Map.groupBy(buckets, ({ count, total }) => barOf(total / count));
  const first = Math.min(barOf(0.1), ...groups.keys());
  const last = Math.max(barOf(10 * report.threshold), ...groups.keys());
  const sum = (group, key) => group.reduce((total, bucket) => total + bucket[key], 0);
  const [allCount, allTime] = [sum(buckets, "count") || 1, sum(buckets, "total") || 1];
  return Array.from({ length: last - first + 1 }, (_, i) => {
    const [count, total] = ["count", "total"].map((key) => sum(groups.get(first + i) ?? [], key));
    return { index: first + i, count, total, countShare: count / allCount, timeShare: total / allTime };
  });
}

function drawHistogram(context, width, bars) {
  const pitch = width / bars.length;
  const highest = Math.max(...bars.flatMap(({ countShare, timeShare }) => [countShare, timeShare]));
  const xOfTime = (ms) => Math.round((BARS_PER_DOUBLING * Math.log2(ms / report.threshold) - bars[0].index) * pitch);
  const border = xOfTime(report.threshold);
  drawBox(context, "well", border, 0, width - border, PLOT_HEIGHT);
  drawText(context, "quiet", "blocks", border + 5, 9);
  bars.forEach(({ countShare, timeShare }, i) => {
    [["busy", countShare], ["accent", timeShare]].forEach(([colour, share], side) => {
      const height = share && Math.max(share / highest * (PLOT_HEIGHT - 18), 1);
      drawBox(context, colour, (i + 0.1 + 0.4 * side) * pitch, PLOT_HEIGHT - height, 0.4 * pitch, height);
    });
  });
  drawBox(context, "line", 0, PLOT_HEIGHT, width, 1);
  for (let power = -2, free = 0; xOfTime(10 ** power) < width - 20; power++) {
    const [x, text] = [xOfTime(10 ** power), power < 3 ? `${10 ** power} ms` : `${10 ** (power - 3)} s`];
    const half = context.measureText(text).width / 2;
    if (x - half >= free) {
      drawBox(context, "quiet", x, PLOT_HEIGHT, 1, 4);
      drawText(context, "quiet", text, x, PLOT_HEIGHT + 13, "center");
      free = x + half + 6;
    }
  }
}

function barNodes({ index, count, total, countShare, timeShare }) {
  return [
    el("b", `${durationText(index > barOf(0) ? edgeOf(index) : 0)} to ${durationText(edgeOf(index + 1))}`),
    el("div", `${countText(count, "iteration")} (${percentText(countShare)})`),
    el("div", `${durationText(total)} (${percentText(timeShare)} of the busy time)`),
  ];
}

const LOOP_COLUMNS = [
  ["Loop", loopText],
  ["Iterations", (loop) => countText(loop.iterations), "number"],
  ["Median", (loop) => durationText(loop.iterationP50), "number"],
  ["p99", (loop) => durationText(loop.iterationP99), "number"],
  ["Busy", (loop) => percentText(loop.utilization), "number"],
  ["Delay p99", (loop) => durationText(loop.delayP99), "number"],
  ["Blocks", (loop) => countText(loop.blockCount), "number"],
];

export function histogramSection() {
  const canvas = el("canvas", { role: "img", ariaLabel: "Histogram of iterations; the table below has its figures" });
  const loopTable = el("div.more");
  let bars = histogramBars([]);
  const draw = () => drawHistogram(clearCanvas(canvas, canvas.clientWidth, PLOT_HEIGHT + 20), canvas.clientWidth, bars);
  canvas.onpointermove = (event) => {
    const bar = bars[Math.floor(event.offsetX / canvas.clientWidth * bars.length)];
    showTooltip(event, bar?.count > 0 && barNodes(bar));
  };
  canvas.onpointerleave = hideTooltip;
  on("filter", () => {
    const loops = report.loops.filter(isOfChosenProcess);
    bars = histogramBars(loops.filter(({ role }) => role === "main"));
    fill(loopTable, table(LOOP_COLUMNS, loops));
  });
  on("filter paint", draw);
  return section("iterations", "Iterations", el("p", "Their lengths on the main loops, whatever the zoom."), canvas,
    legend([["busy", "share of the iterations"], ["accent", "share of the busy time"]]), loopTable);
}
