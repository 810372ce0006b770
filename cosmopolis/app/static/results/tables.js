// Formats of measures, tables of rows, and notices.
import { createElement } from "../dom.js";

export function formatNumber(value, unit = "") {
  return value == null ? "–" : `${value.toFixed(1)}${unit}`;
}

export function formatShare(share) {
  return formatNumber(share == null ? null : 100 * share, "%");
}

export function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Return a head and a body. Each column is [title, row => content, class]; the first holds the rows' headers. */
export function createTableSections(columns, rows) {
  const titles = columns.map(([title, , className]) => createElement("th", { scope: "col", class: className }, title));
  const createCell = (row, [, getContent, className], index) =>
    createElement(index ? "td" : "th", { class: className, scope: !index && "row" }, getContent(row));
  const createRow = (row) => createElement("tr", {}, columns.map((column, index) => createCell(row, column, index)));
  return [createElement("thead", {}, createElement("tr", {}, titles)), createElement("tbody", {}, rows.map(createRow))];
}

export function createNotice(tone, ...content) {
  return createElement("p", { class: `notice ${tone}` }, content);
}
