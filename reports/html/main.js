// Puts the page together.
import { forgetColours } from "./canvas.js";
import { report } from "./data.js";
import { button, el, fill, tooltip } from "./dom.js";
import { filterBar } from "./filters.js";
import { findingsSection } from "./findings.js";
import { flameSection } from "./flame.js";
import { histogramSection } from "./histogram.js";
import { callsSection, gapsSection } from "./lists.js";
import { poolsSection } from "./pools.js";
import { timelineSection } from "./timeline.js";
import { verdictSection } from "./verdict.js";
import { emit, filter, on, settle } from "./view.js";
import { clock, durationText, timeText, zoneOffset, zoneText } from "./words.js";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function repaint() {
  forgetColours();
  emit("paint");
}

function themeButton() {
  const { dataset } = document.documentElement;
  const isDark = () => (dataset.theme ? dataset.theme === "dark" : prefersDark.matches);
  const toggle = button("", () => { dataset.theme = isDark() ? "light" : "dark"; repaint(); }, { id: "theme" });
  on("paint", () => fill(toggle, isDark() ? "Light" : "Dark"));
  return toggle;
}

function clockButton() {
  const toggle = button("UTC", () => {
    clock.utc = !clock.utc;
    toggle.ariaPressed = clock.utc;
    repaint();
    settle();
  }, { id: "utc", ariaPressed: false });
  return zoneOffset(report.start) !== 0 && toggle;
}

function pageHeader() {
  const when = el("span.quiet");
  const host = report.hosts.length === 1 ? ` on ${report.hosts[0]}` : "";
  const length = durationText(report.duration).replaceAll(" ", "\u00a0");
  const started = () => `${timeText(report.start, "second", "year")} ${zoneText()}`;
  on("paint", () => fill(when, [host, started(), length].join(" · ")));
  return el("header", el("b.brand", "loopspy"), el("p", report.title, when),
    el("div.tools", clockButton(), themeButton()));
}

const hasTimeline = report.loops.length + report.pools.length > 0;
const main = el("main",
  verdictSection(),
  hasTimeline && [filterBar(), timelineSection()],
  report.findings.length > 0 && [findingsSection(), flameSection()],
  report.pools.length > 0 && poolsSection(),
  report.loops.length > 0 && histogramSection(),
  report.calls.length > 0 && callsSection(),
  report.gaps.length > 0 && gapsSection());
document.getElementById("plain").replaceWith(pageHeader(), main, tooltip);
filter({});
repaint();

let paintedWidth = main.clientWidth;
new ResizeObserver(() => {
  if (paintedWidth !== main.clientWidth) {
    paintedWidth = main.clientWidth;
    requestAnimationFrame(repaint);
  }
}).observe(main);
prefersDark.addEventListener("change", repaint);
