// Builds the page's elements. Strings only ever become text nodes, so a name from the program cannot become markup.

const PAGE_LENGTH = 50;

// el("td.number", {title: "..."}, "text", child). Properties are optional, and children that are not there are skipped.
export function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const { style, ...properties } = rest[0]?.constructor === Object ? rest.shift() : {};
  Object.assign(element, properties);
  Object.assign(element.style, style);
  return fill(element, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function button(label, onclick, properties = {}) {
  return el("button", { type: "button", onclick, ...properties }, label);
}

export function section(id, title, heading, ...children) {
  return el("section", { id, ariaLabel: title }, el("div.heading", el("h2", title), heading), children);
}

export function swatch(colour) {
  return el("span.swatch", { style: { background: `var(--${colour})` } });
}

// Entries are [colour, label].
export function legend(entries) {
  return el("ul.legend", entries.map(([colour, label]) => el("li", swatch(colour), label)));
}

// Parts are [colour, share of the whole bar].
export function bar(parts) {
  return el("span.bar", parts.map(([colour, share]) =>
    el("span", { style: { background: `var(--${colour})`, width: `${100 * share}%` } })));
}

// Entries are [name, value, remark].
export function figures(entries) {
  return el("dl.figures", entries.filter(Boolean).map(([name, value, remark]) =>
    el("div", el("dt", name), el("dd", value), remark && el("dd", remark))));
}

// Appends the first items to `list`, and returns a button that appends more. A fleet can have thousands of anything.
export function paged(list, items, render, firstCount) {
  let shown = 0;
  const more = el("button.more", { type: "button", onclick: () => show(PAGE_LENGTH) });
  function show(count) {
    list.append(...items.slice(shown, shown + count).map((item, index) => render(item, shown + index)));
    shown += count;
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${(items.length - shown).toLocaleString("en")} left)`;
  }
  show(firstCount);
  return more;
}

// Columns are [title, cell(row), "number" if it is one].
export function table(columns, rows) {
  const suffix = ([, , kind]) => (kind ? `.${kind}` : "");
  const head = el("tr", columns.map((column) => el(`th${suffix(column)}`, { scope: "col" }, column[0])));
  const body = el("tbody");
  const line = (row) => el("tr", columns.map((column) => el(`td${suffix(column)}`, column[1](row))));
  return [el("div.scroller", el("table", el("thead", head), body)), paged(body, rows, line, 10)];
}

export const tooltip = el("div", { id: "tooltip", hidden: true });

export function showTooltip(event, content) {
  tooltip.hidden = !content;
  if (!content) {
    return;
  }
  fill(tooltip, content).style.left = "0";
  const below = event.clientY + 16 + tooltip.offsetHeight < window.innerHeight;
  const limit = document.documentElement.clientWidth - tooltip.offsetWidth - 8;
  tooltip.style.left = `${Math.max(8, Math.min(event.clientX + 12, limit))}px`;
  tooltip.style.top = `${event.clientY + (below ? 16 : -tooltip.offsetHeight - 10)}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}
