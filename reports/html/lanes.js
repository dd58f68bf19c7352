// The timeline's rows. A lane has a title, a height, draw(context, width) and, for the pointer, at(time, slack).
import { colourOf, drawBox, drawText } from "./canvas.js";
import { report } from "./data.js";
import { el, swatch } from "./dom.js";
import { isInView, view } from "./view.js";
import { capitalized, countText, durationText, frameNodes, loopText, percentText, processText } from "./words.js";
import { timeText, zoneOffset } from "./words.js";

const BLOCKS_HEIGHT = 54;
const BUSY_HEIGHT = 20;
const DEPTH_HEIGHT = 40;
const TICK_STEPS_MS = [
  [1, 2, 5, 10, 20, 50, 100, 200, 500],
  [1, 2, 5, 10, 15, 30].map((seconds) => seconds * 1000),
  [1, 2, 5, 10, 15, 30].map((minutes) => minutes * 60000),
  [1, 2, 3, 6, 12, 24, 48, 168, 720, 8760].map((hours) => hours * 3600000),
].flat();
const longestOfAll = report.blocks.reduce((longest, { start, end }) => Math.max(longest, end - start), 0);

function xOf(time, width) {
  return (time - view.from) / (view.to - view.from) * width;
}

// In whole pixels, and wide enough to see.
function extentOf({ start, end }, width) {
  const left = Math.max(Math.min(Math.round(xOf(start, width)), width - 2), 0);
  return [left, Math.max(Math.min(Math.round(xOf(end, width)), width) - left, 2)];
}

function ticks(width) {
  const step = TICK_STEPS_MS.find((ms) => ms / (view.to - view.from) * width >= 100) ?? view.to - view.from;
  const shift = report.epoch % step + zoneOffset(view.from);
  const first = Math.ceil((view.from + shift) / step) * step - shift;
  const times = Array.from({ length: Math.floor((view.to - first) / step) + 1 }, (_, i) => first + i * step);
  const last = step < 1000 ? "millisecond" : step < 60000 ? "second" : "minute";
  const lead = step >= 6 * 3600000 ? "month" : "hour";
  return times.map((time) => [Math.round(xOf(time, width)), timeText(time, last, lead)]);
}

// The track is blank outside the time that was watched, which must not look like idle time.
function drawTrack(context, width, top, height, watched = report) {
  if (isInView(watched)) {
    const [left, length] = extentOf(watched, width);
    drawBox(context, "well", left, top, length, height);
  }
  ticks(width).forEach(([x]) => drawBox(context, "line", x, top, 1, height));
}

// Where steps share a pixel, the highest shows.
function drawSeries(context, colour, { start, step, values }, { width, bottom, scale }) {
  const columns = new Float64Array(width);
  values.forEach((value, i) => {
    const [left, right] = [i, i + 1].map((edge) => Math.round(xOf(start + edge * step, width)));
    for (let x = Math.max(left, 0); x < Math.min(Math.max(right, left + 1), width); x++) {
      columns[x] = Math.max(columns[x], value && Math.max(value * scale, 1));
    }
  });
  // One shape, as separate columns show seams on a screen whose scale is not whole.
  const shape = new Path2D();
  columns.forEach((height, x) => shape.rect(x, bottom - height, 1, height));
  context.fillStyle = colourOf(colour);
  context.fill(shape);
}

function valueAt({ start, step, values }, time) {
  return values[Math.floor((time - start) / step)];
}

function heightOf({ start, end }) {
  const share = Math.log((end - start) / report.threshold) / Math.log(longestOfAll / report.threshold);
  return Math.round(10 + (BLOCKS_HEIGHT - 14) * (share >= 0 ? Math.min(share, 1) : 0));
}

// Of the blocks that start in one pixel, the longest is drawn.
function drawBlocks(context, blocks, { selected, width, hasNames }) {
  const longestAt = new Array(width);
  for (const block of blocks.filter(isInView)) {
    const x = Math.max(Math.floor(xOf(block.start, width)), 0);
    longestAt[x] = longestAt[x]?.longest >= block.longest ? longestAt[x] : block;
  }
  for (const block of [...longestAt.filter(Boolean).sort((a, b) => b.longest - a.longest), selected].filter(Boolean)) {
    const [[left, length], height] = [extentOf(block, width), heightOf(block)];
    const top = BLOCKS_HEIGHT - height;
    if (block === selected) {
      drawBox(context, "text", left - 2, top - 2, length + 4, height + 2);
      drawBox(context, "card", left, top, length, height);
    }
    context.globalAlpha = block.finding.apart ? 0.4 : 1;
    drawBox(context, block.cause, left, top, length > 4 ? length - 1 : length, height);
    context.globalAlpha = 1;
    const name = hasNames && (block.finding.apart ?? block.finding.culprit?.name);
    if (name && height >= 16 && length > 30 && context.measureText(name).width < length - 8) {
      drawText(context, block.finding.apart ? "text" : "card", name, left + 4, top + 9);
    }
  }
}

function nearest(stretches, time, slack) {
  const near = stretches.filter(({ start, end }) => end >= time - slack && start <= time + slack);
  const longer = (a, b) => (a.end - a.start >= b.end - b.start ? a : b);
  return near.length > 0 ? near.reduce(longer) : undefined;
}

export function blockNodes({ start, end, cause, ended, count, finding }) {
  return [
    el("div", swatch(cause), el("b", durationText(end - start)), ` at ${timeText(start)}`, !ended && ", not ended",
      finding.apart && ` (${finding.apart})`, count > 1 && `, the worst of ${countText(count, "block")}`),
    el("div", capitalized(finding.headline)),
    finding.culprit && el("div", frameNodes(finding.culprit)),
  ];
}

export const axisLane = {
  height: 20,
  draw(context, width) {
    for (const [x, text] of ticks(width)) {
      drawBox(context, "line", x, 4, 1, 16);
      if (x + 5 + context.measureText(text).width <= width) {
        drawText(context, "quiet", text, x + 5, 11);
      }
    }
  },
};

// Without a loop, the lane is for the blocks of all loops.
export function loopLane(loop, blocks, selectedBlock) {
  const facts = loop && `${percentText(loop.utilization)} busy, delay p99 ${durationText(loop.delayP99)}`;
  return {
    title: [el("b", loop ? loopText(loop) : "All loops"), el("span.quiet", facts)],
    height: BLOCKS_HEIGHT + (loop ? 2 + BUSY_HEIGHT : 0),
    draw(context, width) {
      const selected = selectedBlock();
      const isHere = blocks.includes(selected) && isInView(selected);
      drawTrack(context, width, 0, BLOCKS_HEIGHT, loop);
      drawBlocks(context, blocks, { selected: isHere && selected, width, hasNames: Boolean(loop) });
      if (loop) {
        drawTrack(context, width, BLOCKS_HEIGHT + 2, BUSY_HEIGHT, loop);
        drawSeries(context, "busy", loop.busy, { width, bottom: this.height, scale: BUSY_HEIGHT / 100 });
      }
    },
    at(time, slack) {
      const block = nearest(blocks, time, slack);
      const busy = loop && time >= loop.start && time <= loop.end ? valueAt(loop.busy, time) ?? 0 : undefined;
      const where = block && !loop && el("div.quiet", loopText(block.loop));
      const state = loop && (busy >= 0 ? `, ${busy}% busy` : ", not recorded");
      return { block, nodes: block ? [blockNodes(block), where] : [timeText(time), state] };
    },
  };
}

export function poolLane(pool) {
  const facts = `${processText(pool.process)}, ${countText(pool.size, "thread")}, at most ${pool.maxDepth} queued`;
  return {
    title: [el("b", "Thread pool"), el("span.quiet", facts)],
    height: DEPTH_HEIGHT + 5,
    draw(context, width) {
      const { start, step, values } = pool.depth;
      drawTrack(context, width, 0, DEPTH_HEIGHT, { start, end: start + step * values.length });
      const scale = (DEPTH_HEIGHT - 4) / Math.max(pool.maxDepth, 1);
      drawSeries(context, "depth", pool.depth, { width, bottom: DEPTH_HEIGHT, scale });
      for (const [left, length] of pool.starvations.filter(isInView).map((stretch) => extentOf(stretch, width))) {
        drawBox(context, "bad", left, DEPTH_HEIGHT + 2, length, 3);
      }
    },
    at(time, slack) {
      const starvation = nearest(pool.starvations, time, slack);
      const depth = valueAt(pool.depth, time);
      return { nodes: [
        el("div", timeText(time), depth >= 0 && `, queue depth up to ${depth}`),
        starvation && el("div", starvation.story ?? `Starved for ${durationText(starvation.end - starvation.start)}`),
      ] };
    },
  };
}
