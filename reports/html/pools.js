// The thread pools, and who starved whom.
import { report } from "./data.js";
import { button, el, figures, fill, paged, section, table } from "./dom.js";
import { isInView, isOfChosenProcess, isZoomed, on, zoomAround } from "./view.js";
import { countText, durationText, processText, timeText } from "./words.js";

const KIND_COLUMNS = [
  ["Kind of job", ({ kind }) => el("code", kind)],
  ["Jobs", ({ jobs }) => countText(jobs), "number"],
  ["Median wait", ({ waitP50 }) => durationText(waitP50), "number"],
  ["Longest wait", ({ waitMax }) => durationText(waitMax), "number"],
  ["Median run", ({ runP50 }) => durationText(runP50), "number"],
  ["Longest run", ({ runMax }) => durationText(runMax), "number"],
];

function starvationItem(starvation) {
  const { start, end, story } = starvation;
  return el("li.note", button("Show", () => zoomAround(starvation), { ariaLabel: "Show on the timeline" }),
    el("div.quiet", `Starved for ${durationText(end - start)} at ${timeText(start)}`), story);
}

function poolItem(pool) {
  const starvations = el("ul");
  const more = paged(starvations, pool.starvations.filter((one) => !isZoomed() || isInView(one)), starvationItem, 3);
  const about = ` ${processText(pool.process)}${pool.sampled ? "; its figures are sampled" : ""}`;
  return el("div.pool",
    el("p", el("b", pool.kind), el("span.quiet", about)),
    figures([
      ["Threads", countText(pool.size), `${pool.meanBusy.toFixed(1)} busy on average`],
      ["Jobs", countText(pool.jobs), pool.unfinished > 0 && `${countText(pool.unfinished)} unfinished`],
      ["Deepest queue", countText(pool.maxDepth), `${pool.meanDepth.toFixed(1)} on average`],
      ["Longest wait", durationText(pool.longestWait), countText(pool.starvations.length, "starvation")],
    ]),
    pool.advice && el("p", pool.advice),
    pool.starvations.length > 0 && el("div", starvations, more),
    pool.kinds.length > 0 && table(KIND_COLUMNS, pool.kinds));
}

export function poolsSection() {
  const content = el("div");
  on("settle", () => {
    const pools = report.pools.filter(isOfChosenProcess);
    const list = el("div");
    fill(content, pools.length > 0 ? [list, paged(list, pools, poolItem, 3)] : el("p.empty", "This process has none."));
  });
  const about = el("p", "A full pool delays files and look-ups while the loop looks free.");
  return section("pools", "Thread pools", about, content);
}
