// The bar that filters by text, process and cause.
import { report } from "./data.js";
import { button, el } from "./dom.js";
import { filter, isZoomed, on, view, zoomOut } from "./view.js";
import { causeText, processText } from "./words.js";

// Choices are [label, processes]: all, then each name or host that several have, then each process.
function processChoices() {
  const all = report.processes;
  const sharing = (key, label) => [...Map.groupBy(all, (process) => process[key])]
    .filter(([, group]) => group.length > 1 && group.length < all.length)
    .map(([value, group]) => [label(value), group]);
  return [
    ["All processes", all],
    ...sharing("name", (name) => `Every ${name}`),
    ...sharing("host", (host) => `All on ${host}`),
    ...all.map((process) => [processText(process), [process]]),
  ];
}

function menu(name, choices, onchange) {
  const options = choices.map(([label]) => el("option", label));
  return el("select", { name, ariaLabel: `Filter by ${name}`, onchange }, options);
}

export function filterBar() {
  const processes = processChoices();
  const present = [...new Set(report.blocks.map(({ cause }) => cause))];
  const causes = [["All causes", ""], ...present.map((cause) => [causeText(cause), cause])];
  const apply = () => filter({
    words: search.value.toLowerCase().split(/\s+/).filter(Boolean),
    processes: new Set(processes[processMenu.selectedIndex][1]),
    cause: causes[causeMenu.selectedIndex][1],
  });
  const search = el("input", {
    type: "search", placeholder: "Filter by function, file or path", ariaLabel: "Filter by text", oninput: apply,
  });
  const processMenu = menu("process", processes, apply);
  const causeMenu = menu("cause", causes, apply);
  const clear = button("Clear", () => {
    [search.value, processMenu.selectedIndex, causeMenu.selectedIndex] = ["", 0, 0];
    zoomOut();
    apply();
  }, { id: "clear" });

  const isFiltered = () => view.words.length > 0 || processMenu.selectedIndex > 0 || view.cause || isZoomed();
  on("settle", () => { clear.disabled = !isFiltered(); });
  on("reveal select", (subject) => {
    if (!view.blocks.some((block) => block === subject || block.finding === subject)) {
      clear.click();
    }
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  return el("div.tools", { id: "filters", role: "search" }, search, processMenu, causeMenu, clear);
}
