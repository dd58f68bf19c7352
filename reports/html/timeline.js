// Every loop and pool on one axis of wall-clock time. Its zoom narrows the findings and the flame graph.
import { clearCanvas } from "./canvas.js";
import { report } from "./data.js";
import { button, el, fill, hideTooltip, legend, paged, section, showTooltip } from "./dom.js";
import { addGestures, timeAt } from "./gestures.js";
import { axisLane, blockNodes, loopLane, poolLane } from "./lanes.js";
import { emit, isInView, isOfChosenProcess, isZoomed, on, view } from "./view.js";
import { pan, zoom, zoomAround, zoomBy, zoomOut } from "./view.js";
import { causeText, durationText, loopText, timeText, zoneText } from "./words.js";

const FIRST_LANES = 6;
const POINTER_SLACK_PX = 3;
const laneList = el("div");
const moreLanes = el("div");
const selectionBox = el("div", { id: "selection", ariaLive: "polite" });
let shownLanes = [];
let laneWidth = 0; // kept, as asking for it between lanes would lay the page out for each
let selectedBlock;

function drawLane({ lane, canvas }) {
  if (laneWidth > 0) {
    lane.draw(clearCanvas(canvas, laneWidth, lane.height), laneWidth);
  }
}

function selectBlock(block) {
  selectedBlock = block;
  fill(selectionBox, block && [
    blockNodes(block),
    el("div.tools", el("span.quiet", loopText(block.loop)),
      button("Open its finding", () => emit("reveal", block.finding)), button("Zoom to it", () => zoomAround(block))),
  ]);
  shownLanes.forEach(drawLane);
}

function selectNeighbour(direction) {
  const index = selectedBlock && isInView(selectedBlock) ? view.blocks.indexOf(selectedBlock) : -1;
  const entry = direction > 0
    ? view.blocks.find(({ end }) => end >= view.from)
    : view.blocks.findLast(({ start }) => start <= view.to);
  const block = index < 0 ? entry : view.blocks[index + direction];
  if (!block) {
    return;
  }
  if (!isInView(block)) {
    const [middle, half] = [(block.start + block.end) / 2, (view.to - view.from) / 2];
    zoom(middle - half, middle + half);
  }
  selectBlock(block);
}

function laneElement(lane) {
  const canvas = el("canvas");
  const at = ({ clientX }) =>
    lane.at?.(timeAt(canvas, clientX), POINTER_SLACK_PX * (view.to - view.from) / canvas.clientWidth);
  canvas.onpointermove = (event) => showTooltip(event, at(event)?.nodes);
  canvas.onpointerleave = hideTooltip;
  canvas.onclick = (event) => selectBlock(at(event)?.block);
  shownLanes.push({ lane, canvas });
  drawLane({ lane, canvas });
  return el("div.lane", lane.title && el("div.lane-name", lane.title), canvas);
}

// The most blocked loops come first, each with its process's pools. Among many, the selected block's leads.
function lanesInOrder() {
  const blocksOf = Map.groupBy(view.blocks, ({ loop }) => loop);
  const poolsOf = Map.groupBy(report.pools.filter(isOfChosenProcess), ({ process }) => process);
  const isSelected = (loop) => loop === selectedBlock?.loop && report.loops.length + report.pools.length > FIRST_LANES;
  const lanes = report.loops.filter(isOfChosenProcess).sort((a, b) => isSelected(b) - isSelected(a)).flatMap((loop) => {
    const pools = poolsOf.get(loop.process) ?? [];
    poolsOf.delete(loop.process);
    return [loopLane(loop, blocksOf.get(loop) ?? [], () => selectedBlock), ...pools.map(poolLane)];
  });
  lanes.push(...[...poolsOf.values()].flat().map(poolLane));
  return lanes.length > FIRST_LANES ? [loopLane(undefined, view.blocks, () => selectedBlock), ...lanes] : lanes;
}

function layOutLanes() {
  shownLanes = [];
  fill(laneList, laneElement(axisLane));
  fill(moreLanes, paged(laneList, lanesInOrder(), laneElement, FIRST_LANES));
  if (selectedBlock && !view.blocks.includes(selectedBlock)) {
    selectBlock(undefined);
  }
}

const TIMELINE_KEYS = {
  "+": () => zoomBy(0.5),
  "=": () => zoomBy(0.5),
  "-": () => zoomBy(2),
  0: zoomOut,
  ArrowLeft: () => pan(-0.2),
  ArrowRight: () => pan(0.2),
  n: () => selectNeighbour(1),
  p: () => selectNeighbour(-1),
  Enter: () => selectedBlock && emit("reveal", selectedBlock.finding),
  Escape: () => selectBlock(undefined),
};

function onTimelineKey(event) {
  if (TIMELINE_KEYS[event.key] && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    TIMELINE_KEYS[event.key]();
  }
}

function timelineLegend() {
  return legend([
    ...[...new Set(report.blocks.map(({ cause }) => cause))].map((cause) => [cause, causeText(cause)]),
    ["busy", "utilization"],
    ...report.pools.length > 0 ? [["depth", "queue depth"], ["bad", "pool starved"]] : [],
  ]);
}

export function timelineSection() {
  const range = el("p", { id: "range" });
  const whole = button("Whole run", zoomOut);
  const tracks = el("div.tracks", {
    tabIndex: 0, role: "application", ariaLabel: "Timeline. Press n for the next block.", onkeydown: onTimelineKey,
  }, laneList);
  addGestures(tracks);
  on("filter", layOutLanes);
  on("paint", () => { laneWidth = laneList.clientWidth; });
  on("zoom paint", () => {
    const unit = view.to - view.from < 5000 ? "millisecond" : "second";
    const [from, to] = [view.from, view.to].map((time) => timeText(time, unit));
    fill(range, `${from} to ${to} ${zoneText()} (${durationText(view.to - view.from)})`);
    whole.disabled = !isZoomed();
    shownLanes.forEach(drawLane);
  });
  on("select", (block) => {
    zoomAround(block);
    selectBlock(block);
    layOutLanes();
    tracks.focus({ preventScroll: true });
  });
  const keys = (names) => [...names].map((name) => [el("kbd", name), " "]);
  const tools = el("div.tools", button("−", () => zoomBy(2), { ariaLabel: "Zoom out" }),
    button("+", () => zoomBy(0.5), { ariaLabel: "Zoom in" }), whole);
  return section("timeline", "Timeline", [range, tools], tracks, moreLanes, timelineLegend(), selectionBox,
    el("p.hint", "Taller blocks are longer. Drag to zoom, and the findings follow. Keys: ", keys("+−0"), "zoom, ",
      keys("←→"), "pan, ", keys("np"), "next and previous block."));
}
