// The ranked findings of the blocks in view.
import { report } from "./data.js";
import { bar, button, el, fill, legend, paged, section, swatch } from "./dom.js";
import { blocksInView, emit, isZoomed, on, rankFindings, settle, zoomOut } from "./view.js";
import { capitalized, causeText, countText, durationText, frameNodes, loopText, timeText } from "./words.js";

const FIRST_FINDINGS = 12;
const openFindings = new Set();

function frameItem(label, isCulprit) {
  return el(`li.${isCulprit ? "culprit" : label.origin}`, frameNodes(label));
}

// Runs of the runtime's frames fold. The innermost keeps its ends, which tell what was called and what it was doing.
function stackList({ stack, culprit }) {
  const culpritIndex = stack.indexOf(culprit);
  const runs = [];
  stack.forEach((label, i) => {
    const folds = label.origin === "runtime" && i !== culpritIndex;
    if (!folds || !runs.at(-1)?.folds) {
      runs.push({ folds, items: [] });
    }
    runs.at(-1).items.push(frameItem(label, i === culpritIndex));
  });
  const list = el("ol.stack", { tabIndex: 0, ariaLabel: "Stack" });
  return fill(list, runs.map(({ folds, items }, i) => {
    const kept = i === 0 ? 1 : 0;
    const folded = items.slice(kept, items.length - kept);
    const unfold = () => { fold.replaceWith(...folded); list.focus(); };
    const fold = el("li", button(`${folded.length} frames of the runtime`, unfold));
    return folds && folded.length > 1 ? [items.slice(0, kept), fold, items.slice(items.length - kept)] : items;
  }));
}

function splitNodes(split) {
  const total = Object.values(split).reduce((sum, time) => sum + time);
  const parts = Object.entries(split).filter(([, time]) => time > total / 1000);
  return [
    bar(parts.map(([part, time]) => [part, time / total])),
    legend(parts.map(([part, time]) => [part, `${durationText(time)} ${causeText(part)}`])),
  ];
}

function contributorNodes({ contributors, contributorCount }) {
  const omitted = contributorCount - contributors.length;
  return [
    ...contributors.map(({ total, headline, trail }) =>
      el("p.contributor", el("b", durationText(total)), ` ${headline} `, el("code.quiet", trail))),
    omitted > 0 && el("p.quiet", `${countText(omitted)} smaller ones are in the JSON report.`),
  ];
}

function findingBody({ finding, worst }) {
  const fact = (title, ...content) => content[0] && el("div", el("h3", title), content);
  const { id, advice, split, operation, call, target, source, phase, stack } = finding;
  const calls = [...new Set([operation, call])].filter(Boolean).join(" → ");
  return el("div.body",
    el("div.facts",
      fact("Advice", advice),
      fact("Its blocks are made of", finding.contributors && contributorNodes(finding)),
      fact("Source", source && el("code", source)),
      fact("Call", calls && el("code", calls), target && [" ", el("code.quiet", target)]),
      fact("Where the time of all its blocks went", split && splitNodes(split)),
      fact("Longest block",
        el("p", `${durationText(worst.longest)} at ${timeText(worst.start)} in ${loopText(worst.loop)}`),
        button("Show on the timeline", () => emit("select", worst), { className: "more" })),
      el("p.hint", "Finding ", el("code", id), phase && `, in the ${phase} phase`)),
    fact("Stack, innermost first", stack.length > 0
      ? stackList(finding)
      : el("p.quiet", split ? "No stack was sampled." : "Left out to keep the page small; the JSON report has it.")));
}

function findingItem(tally, index, largest) {
  const { finding, count, total, worst, hasUnended } = tally;
  const item = el("details.finding", { id: `finding-${finding.id}`, open: openFindings.has(finding) },
    el("summary",
      el("span.quiet", `${index + 1}.`),
      el("span.total", el("b", durationText(total)), bar([[finding.cause, total / largest]])),
      el("span.subject",
        el("span.what", swatch(finding.cause), capitalized(finding.headline),
          finding.apart && el("span.tag", `${finding.apart}, not counted`), hasUnended && el("span.tag", "not ended"),
          finding.contributors && el("span.tag", countText(finding.contributorCount, "contributor"))),
        finding.culprit && frameNodes(finding.culprit)),
      el("span.number.quiet", el("div.count", countText(count, "block")),
        count > 1 && el("div", `max ${durationText(worst.longest)}`))));
  item.ontoggle = () => {
    openFindings[item.open ? "add" : "delete"](finding);
    if (item.open && item.children.length === 1) {
      item.append(findingBody(tally));
    }
  };
  item.ontoggle();
  return item;
}

export function findingsSection() {
  const scope = el("p", { ariaLive: "polite" });
  const content = el("div");
  on("settle", () => {
    const ranked = rankFindings(blocksInView());
    const largest = ranked.reduce((most, { total }) => Math.max(most, total), 0);
    const lastOpen = ranked.findLastIndex(({ finding }) => openFindings.has(finding));
    const list = el("div");
    const firstCount = Math.max(FIRST_FINDINGS, lastOpen + 1);
    const more = paged(list, ranked, (tally, i) => findingItem(tally, i, largest), firstCount);
    const nothing = report.findings.length > 0 ? "No block passes the filters." : "Nothing blocked.";
    fill(content, ranked.length > 0 ? [list, more] : el("p.empty", nothing));
    fill(scope, ranked.length < report.findings.length && `${countText(ranked.length)} of `,
      countText(report.findings.length, "finding"), isZoomed() && " in the time shown",
      report.omittedFindings > 0 && `; --top left out ${countText(report.omittedFindings)} more`);
  });
  on("reveal", (finding) => {
    if (!blocksInView().some((block) => block.finding === finding)) {
      zoomOut();
    }
    openFindings.add(finding);
    settle();
    const item = document.getElementById(`finding-${finding.id}`);
    item.firstChild.focus({ preventScroll: true });
    item.scrollIntoView({ block: "start" });
  });
  return section("findings", "Findings", scope, content);
}
