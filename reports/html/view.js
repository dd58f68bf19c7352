// What the reader has chosen to look at, and the blocks that it leaves. Every part of the page follows it.
import { report } from "./data.js";
import { causeText } from "./words.js";

const SHORTEST_SPAN_MS = 5;
const SETTLE_MS = 120;
const listeners = { filter: [], zoom: [], settle: [], paint: [], reveal: [], select: [] };
let settling;

export const view = {
  from: report.start,
  to: report.end,
  processes: new Set(report.processes),
  cause: "",
  words: [],
  blocks: report.blocks, // those that pass the filters, whatever the zoom
};

// filter: view.blocks has changed. zoom: from and to have. settle: either has, and the reader has paused.
// paint: the size, theme or clock has. reveal: a finding is asked for. select: a block is.
export function on(events, listener) {
  events.split(" ").forEach((event) => listeners[event].push(listener));
}

export function emit(event, subject) {
  listeners[event].forEach((listener) => listener(subject));
}

export function settle() {
  clearTimeout(settling);
  emit("settle");
}

export function matchesWords(...texts) {
  const text = texts.join("\n").toLowerCase();
  return view.words.every((word) => text.includes(word));
}

function findingMatches({ id, headline, apart, cause, operation, call, target, source, culprit, stack }) {
  const frames = [culprit ?? [], stack].flat().flatMap(({ name, place }) => [name, place]);
  return matchesWords(id, headline, apart, causeText(cause), operation, call, target, source, ...frames);
}

export function isOfChosenProcess({ process }) {
  return view.processes.has(process);
}

export function filter(changes) {
  Object.assign(view, changes);
  report.findings.forEach((finding) => { finding.matches = view.words.length === 0 || findingMatches(finding); });
  view.blocks = report.blocks.filter(({ finding, cause, loop }) =>
    finding.matches && (!view.cause || cause === view.cause) && isOfChosenProcess(loop));
  emit("filter");
  settle();
}

export function zoom(from, to) {
  const span = Math.min(Math.max(to - from, SHORTEST_SPAN_MS), report.end - report.start);
  view.from = Math.max(Math.min((from + to - span) / 2, report.end - span), report.start);
  view.to = view.from + span;
  emit("zoom");
  clearTimeout(settling);
  settling = setTimeout(settle, SETTLE_MS);
}

// The instant `fixed` stays where it is on the screen.
export function zoomBy(factor, fixed = (view.from + view.to) / 2) {
  const limited = Math.max(factor, SHORTEST_SPAN_MS / (view.to - view.from));
  zoom(fixed - (fixed - view.from) * limited, fixed + (view.to - fixed) * limited);
}

export function pan(share) {
  const shift = share * (view.to - view.from);
  zoom(view.from + shift, view.to + shift);
}

export function zoomOut() {
  zoom(report.start, report.end);
}

export function zoomAround({ start, end }) {
  zoom(start - 2 * (end - start), end + 2 * (end - start));
  document.getElementById("timeline").scrollIntoView({ block: "nearest" });
}

export function isZoomed() {
  return view.to - view.from < report.end - report.start - 0.001;
}

export function isInView({ start, end }) {
  return end >= view.from && start <= view.to;
}

export function blocksInView() {
  return isZoomed() ? view.blocks.filter(isInView) : view.blocks;
}

// The findings of these blocks, with their figures over these blocks alone: those that count first, largest first.
export function rankFindings(blocks) {
  const tallies = new Map();
  for (const block of blocks) {
    if (!tallies.has(block.finding)) {
      tallies.set(block.finding, { finding: block.finding, count: 0, total: 0, worst: block, hasUnended: false });
    }
    const tally = tallies.get(block.finding);
    tally.count += block.count;
    tally.total += block.total;
    tally.worst = block.longest > tally.worst.longest ? block : tally.worst;
    tally.hasUnended ||= !block.ended;
  }
  const group = ({ finding }) => [undefined, "worker thread", "startup", "shutdown"].indexOf(finding.apart);
  return [...tallies.values()].sort((a, b) => group(a) - group(b) || b.total - a.total);
}
