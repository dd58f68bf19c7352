// A flame graph of the blocked time in view, callers on top. Its boxes are buttons, so keys and screen readers work.
import { report } from "./data.js";
import { el, fill, hideTooltip, legend, section, showTooltip } from "./dom.js";
import { blocksInView, matchesWords, on, view } from "./view.js";
import { durationText, frameNodes, hasLine, isNameless, percentText } from "./words.js";

const ROW_HEIGHT = 22;
const NARROWEST_SHARE = 0.003;
const NARROWEST_NAMED_SHARE = 0.02;

// The time under each node of the outline. A node comes after its parent.
function weighNodes(blocks) {
  const totals = new Float64Array(report.nodes.length);
  for (const { firstStack, endStack } of blocks) {
    for (let i = firstStack; i < endStack; i++) {
      totals[report.stackNodes[i]] += report.stackWeights[i];
    }
  }
  for (let node = totals.length - 1; node > 0; node--) {
    totals[report.nodes[node].parent] += totals[node];
  }
  return totals;
}

// A box is a function, whatever its line, and stands for some nodes. Only boxes that are drawn are ever made.
function childBoxes(box, totals) {
  const nodes = box.nodes.flatMap((node) => report.nodes[node].children ?? []).filter((node) => totals[node] > 0);
  const functionOf = (label) => `${label.name}\n${isNameless(label) ? label.place : label.place.replace(/:\d+$/, "")}`;
  const groups = Map.groupBy(nodes, (node) => functionOf(report.nodes[node].label));
  return [...groups].map(([key, group]) => ({
    key,
    parent: box,
    nodes: group,
    total: group.reduce((sum, node) => sum + totals[node], 0),
    label: report.nodes[group.reduce((a, b) => (totals[a] >= totals[b] ? a : b))].label,
  })).sort((a, b) => b.total - a.total);
}

// Places the boxes for a zoom on the one that `path` leads to, or as far along it as there is time in view.
function layOutBoxes(totals, path) {
  const root = { nodes: [0], total: totals[0], label: { name: "all", place: "", origin: "runtime" }, path: [] };
  const boxes = [];
  function place(box, left, width) {
    Object.assign(box, { left, width, path: box.path ?? [...box.parent.path, box.key] });
    boxes.push(box);
    const children = childBoxes(box, totals);
    const onPath = width === 1 && children.find(({ key }) => key === path[box.path.length]);
    box.isAncestor = Boolean(onPath);
    box.children = onPath ? [onPath] : children.filter(({ total }) => width * total / box.total >= NARROWEST_SHARE);
    for (const child of box.children) {
      const share = onPath ? 1 : width * child.total / box.total;
      place(child, left, share);
      left += share;
    }
  }
  place(root, 0, 1);
  return boxes;
}

function moveFocus(event, box) {
  const siblings = box.parent?.children ?? [];
  const target = {
    ArrowUp: box.parent,
    ArrowDown: box.children[0],
    ArrowLeft: siblings[siblings.indexOf(box) - 1],
    ArrowRight: siblings[siblings.indexOf(box) + 1],
  }[event.key];
  if (event.key.startsWith("Arrow")) {
    event.preventDefault();
    target?.element.focus();
  }
}

function boxElement(box, whole, zoomTo) {
  const { name, place, origin } = box.label;
  const time = `${durationText(box.total)}, ${percentText(box.total / whole)}`;
  const text = hasLine(box.label) ? `${name} ${place}` : name;
  const isMatch = view.words.length > 0 && matchesWords(name, place);
  box.element = el(`button${box.isAncestor ? ".ancestor" : ""}${isMatch ? ".match" : ""}`, {
    type: "button",
    tabIndex: box.parent ? -1 : 0,
    ariaLabel: `${name} ${place}: ${time}`,
    style: {
      left: `${100 * box.left}%`,
      width: `${100 * box.width}%`,
      top: `${box.path.length * ROW_HEIGHT}px`,
      background: `var(--${origin})`,
    },
    onclick: () => zoomTo(box.path),
    onkeydown: (event) => (event.key === "Escape" ? zoomTo([]) : moveFocus(event, box)),
    onpointermove: (event) => showTooltip(event, [el("div", frameNodes(box.label)), el("div", time)]),
    onpointerleave: hideTooltip,
  }, box.parent ? box.width > NARROWEST_NAMED_SHARE && text : `all, ${durationText(box.total)}`);
  return box.element;
}

export function flameSection() {
  report.nodes.forEach(({ parent }, node) => node > 0 && (report.nodes[parent].children ??= []).push(node));
  const groups = [...new Set(report.findings.map(({ apart }) => apart))];
  const groupMenu = el("select", { ariaLabel: "Blocks to draw", hidden: groups.length === 1 && !groups[0] },
    groups.map((apart) => el("option", apart ?? "running")));
  const graph = el("div.flames");
  let path = [];
  function draw() {
    const group = groups[groupMenu.selectedIndex];
    const totals = weighNodes(blocksInView().filter(({ finding }) => finding.apart === group));
    const boxes = totals[0] > 0 ? layOutBoxes(totals, path) : [];
    const depth = boxes.reduce((deepest, box) => Math.max(deepest, box.path.length + 1), 0);
    graph.style.height = depth ? `${depth * ROW_HEIGHT}px` : "";
    fill(graph, boxes.map((box) => boxElement(box, totals[0], zoomTo)),
      depth === 0 && el("p.empty", "No block passes the filters."));
    return boxes;
  }
  function zoomTo(target) {
    path = target;
    hideTooltip();
    draw()[path.length].element.focus({ preventScroll: true });
  }
  groupMenu.onchange = draw;
  on("settle", draw);
  return section("flame", "Flame graph", [el("p", "Blocked time by caller. Click a box to zoom."), groupMenu], graph,
    legend([["user", "your code"], ["dependency", "dependencies"], ["runtime", "runtime"]]));
}
