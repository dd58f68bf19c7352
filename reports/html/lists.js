// The blocking calls and the gaps.
import { report } from "./data.js";
import { el, fill, paged, section, table } from "./dom.js";
import { matchesWords, on } from "./view.js";
import { capitalized, countText, durationText, frameNodes } from "./words.js";

const CALL_COLUMNS = [
  ["Call", ({ name, target }) => [el("code", name), target && [" ", el("code.quiet", target)]]],
  ["Sampled caller", ({ caller }) => caller && frameNodes(caller)],
  ["Count", ({ count }) => countText(count), "number"],
  ["Total", ({ total }) => durationText(total), "number"],
  ["Longest", ({ longest }) => durationText(longest), "number"],
];

export function callsSection() {
  const content = el("div");
  on("filter", () => {
    const calls = report.calls.filter(({ name, target, caller }) =>
      matchesWords(name, target, caller?.name, caller?.place));
    fill(content, calls.length > 0 ? table(CALL_COLUMNS, calls) : el("p.empty", "No call has this text."));
  });
  const cut = report.callCount > report.calls.length &&
    ` These are the ${countText(report.calls.length)} largest of ${countText(report.callCount)}.`;
  const about = el("p", "Those under the threshold too, on all loops, whatever the zoom.", cut);
  return section("calls", "Blocking calls", about, content);
}

function gapItem({ process, what, why, remedy }) {
  return el("li.note", el("b", what), process && el("span.tag", process),
    why && el("div.quiet", capitalized(why)), remedy && el("div", remedy));
}

export function gapsSection() {
  const list = el("ul");
  return section("gaps", "Not measured", null, list, paged(list, report.gaps, gapItem, 10));
}
