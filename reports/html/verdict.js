// The answer, for the whole report whatever the filters are.
import { report } from "./data.js";
import { el, figures } from "./dom.js";
import { emit, on, rankFindings } from "./view.js";
import { capitalized, countText, durationText, hasLine, isNameless, percentText, timeText } from "./words.js";

const LONGEST_NAME = 60;

function link(label, target, action) {
  return el("a", { href: `#${target}`, onclick: action }, label);
}

// C++ names can fill a screen.
function culpritText(culprit) {
  const text = isNameless(culprit) ? culprit.place : culprit.name;
  return text.length > LONGEST_NAME ? `${text.slice(0, LONGEST_NAME)}…` : text;
}

function revealLink(finding) {
  return link("See the stack", "findings", (event) => { event.preventDefault(); emit("reveal", finding); });
}

// The finding that took the most time need not be the one that froze the program for longest.
function longestVerdict({ finding, longest }) {
  const { culprit, headline } = finding;
  return el("p.also", `The longest block, ${durationText(longest)}, was another: ${headline}`,
    culprit && [", at ", el("code", hasLine(culprit) ? culprit.place : culpritText(culprit))],
    ". ", revealLink(finding));
}

function blockedVerdict({ finding, count, total, worst, hasUnended }) {
  const { culprit } = finding;
  const subject = culprit ? [el("code", culpritText(culprit)), " blocked the loop"] : "The loop was blocked";
  const extent = count > 1
    ? ` ${count === 2 ? "twice" : `${countText(count)} times`}, for up to ${durationText(worst.longest)}`
    : ` for ${durationText(total)}`;
  return [
    el("h1", subject, extent, hasUnended && ", and was still at it when the recording ended"),
    el("p.lead", culprit && hasLine(culprit) && [el("code.place", culprit.place), " "],
      capitalized(finding.headline)),
    el("p.quiet", finding.advice, " ", revealLink(finding)),
  ];
}

function starvedVerdict(pool, isLoopFree) {
  const story = [pool.starvations[0].story, ". "];
  if (!isLoopFree) {
    return el("p.also", "The thread pool starved too: ", story, link("See the pool", "pools"));
  }
  return [
    el("h1", `The loop was free, but the thread pool kept a job waiting for ${durationText(pool.longestWait)}`),
    el("p.lead", story),
    el("p.quiet", pool.advice, " ", link("See the pool", "pools")),
  ];
}

function summaryFigures(longest) {
  const { summary, loops, pools } = report;
  const select = (event) => { event.preventDefault(); emit("select", longest); };
  const when = longest && link("", "timeline", select);
  on("paint", () => when?.replaceChildren(`at ${timeText(longest.start, "second")}`));
  const mainLoops = loops.filter(({ role }) => role === "main").length;
  const depth = pools.reduce((deepest, pool) => Math.max(deepest, pool.maxDepth), 0);
  return mainLoops > 0 && figures([
    ["Blocks", countText(summary.blockCount), `of ${durationText(report.threshold)} or more`],
    summary.blockCount > 0 && ["Longest block", durationText(summary.longestBlock), when],
    summary.blockCount > 0 &&
      ["Blocked", durationText(summary.blocked), `${percentText(summary.blocked / summary.observed)} of the time`],
    ["Delay p99", durationText(summary.delayP99), "a new event's wait"],
    ["Busy", percentText(summary.utilization), countText(mainLoops, "loop")],
    pools.length > 0 && ["Queue depth", countText(depth), "thread pool, at most"],
  ]);
}

export function verdictSection() {
  const ranked = rankFindings(report.blocks).filter(({ finding }) => !finding.apart);
  // --top may have left it out.
  const longest = ranked.find(({ worst }) => worst.longest >= report.summary.longestBlock - 0.002)?.worst;
  const starved = report.pools.find((pool) => pool.starvations.length > 0);
  const gap = report.gaps.find(({ mayHideBlocks }) => mayHideBlocks);
  const level = ranked.length > 0 ? "bad" : (starved || gap) ? "warn" : "good";
  const isLoopFree = ranked.length === 0 && report.summary.observed > 0;
  return el(`section.${level}`, { id: "verdict", ariaLabel: "Verdict" },
    ranked.length > 0 ? blockedVerdict(ranked[0]) : !(starved && isLoopFree) && el("h1", report.verdict),
    longest && longest.finding !== ranked[0].finding && longestVerdict(longest),
    starved && starvedVerdict(starved, isLoopFree),
    gap && el("p.caveat", "Not everything was measured, so there may be more. ", link("See why", "gaps")),
    summaryFigures(longest));
}
