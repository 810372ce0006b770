// The results of the last check: problems beside their fields, in a list and in the navigation, and the duration.
import { createElement } from "../dom.js";
import { findSection } from "./sections.js";
import { formatCount, getValue, normalizeKey } from "./values.js";

/** Return each problem with the `slotKey` of its field and its `section`. */
function locateProblems({ problems, city_file }) {
  return problems.map((problem) => {
    const file = { "study.toml": "study", [city_file.split(/[/\\]/).pop()]: "city" }[problem.file];
    const isPluginProblem = problem.file.endsWith(".py");
    const [slotFile, key] = isPluginProblem ? ["study", "plugins"] : [file, normalizeKey(problem.key)];
    return { ...problem, slotKey: `${slotFile}:${key}`, section: findSection(slotFile, key), isPluginProblem };
  });
}

/** Return the element whose key is the longest prefix of the problem's. */
export function findSlot(container, slotKey) {
  const isPrefix = ({ dataset: { key } }) => slotKey.startsWith(key) && (key.endsWith(":") || /^($|[.[])/.test(slotKey.slice(key.length)));
  const slots = [...container.querySelectorAll("[data-key]")].filter(isPrefix);
  return slots.sort((a, b) => b.dataset.key.length - a.dataset.key.length)[0];
}

export function showFieldProblems(container, state) {
  for (const error of container.querySelectorAll(".field-error")) error.replaceChildren();
  for (const control of container.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
  for (const { slotKey, key, message, text, isPluginProblem } of locateProblems(state)) {
    const slot = findSlot(container, slotKey);
    if (!slot) continue;
    const error = slot.querySelector(":scope > .field-error");
    const remainder = key.slice(slot.dataset.key.replace(/^\w+:/, "").length).replace(/^\./, "");
    error.append(createElement("span", {}, isPluginProblem ? text : remainder ? `${remainder}: ${message}` : message.charAt(0).toUpperCase() + message.slice(1)));
    for (const control of slot.querySelectorAll(`[aria-describedby~="${CSS.escape(error.id)}"]`)) control.ariaInvalid = "true";
    markTableCells(container, state.values.study, key, message);
  }
}

/** A task's problem "in rows 2, 5" comes from the column that its key names, so those cells show it too. */
function markTableCells(container, study, key, message) {
  const [, block, task, parameter] = key.match(/^blocks\[(\d+)\]\.tasks\[(\d+)\]\.(\w+)/) ?? [];
  const rowNumbers = message.match(/^in rows? ([\d, ]+)/)?.[1].match(/\d+/g);
  const table = block && rowNumbers && container.querySelector(`[data-key="study:blocks[${block}].trials"]`);
  if (!table) return;
  const variable = normalizeKey(getValue(study, ["blocks", block - 1, "tasks", task - 1, parameter]));
  table.querySelector(":scope > .field-error").append(createElement("span", {}, `${parameter} ${message}`));
  for (const cell of table.querySelectorAll("[data-column]")) {
    if (`$${cell.dataset.column}` === variable && rowNumbers.includes(cell.dataset.row)) cell.ariaInvalid = "true";
  }
}

const createBadge = (tone, text) => createElement("span", { class: `badge ${tone}` }, text);

export function showSummary(state) {
  const { problems, design, unapproved_plugin } = state;
  const minutes = (design?.minutes ?? []).map((value) => Math.max(Math.round(value), 1));
  const duration = minutes.length > 3 ? `${minutes.length} sittings of up to ${Math.max(...minutes)} min` : `About ${minutes.join(" + ")} min`;
  const verdict = problems.length ? ["error", formatCount(problems.length, "problem")] : unapproved_plugin ? ["warning", "Partly checked"] : ["success", "No problems"];
  const badges = [
    createBadge(...verdict),
    minutes.length > 0 && createBadge("neutral", duration),
    design?.cycle > 1 && createBadge("neutral", `Balanced every ${design.cycle} participants`),
  ].filter(Boolean);
  const summary = document.getElementById("summary");
  if (summary.textContent !== badges.map((badge) => badge.textContent).join("")) summary.replaceChildren(...badges);
}

function describeTown(map) {
  if (!map) return "";
  const { bounds: [west, south, east, north], intersections, streets } = map.geometry;
  const counts = streets.length ? { intersection: intersections, street: streets, route: map.routes } : { "named point": intersections };
  const size = `${+(east - west).toFixed(1)} × ${+(north - south).toFixed(1)} m`;
  return [size, ...Object.entries(counts).map(([noun, items]) => formatCount(items.length, noun))].join(" · ");
}

/** `onSelect` is called with the problem that the user chooses from the list. */
export function showFindings(state, onSelect) {
  const problems = locateProblems(state);
  for (const link of document.querySelectorAll("#sections a")) {
    const count = problems.filter(({ section }) => link.hash === `#${section.id}`).length;
    link.replaceChildren(link.firstChild, ...(count ? [createBadge("error", count)] : []));
  }
  const items = [
    ...problems.map((problem) => {
      const onclick = (event) => {
        event.preventDefault();
        onSelect(problem);
      };
      const link = createElement("a", { href: `#${problem.section.id}`, onclick }, problem.isPluginProblem ? `${problem.file} ${problem.key}` : problem.key || problem.file);
      return createElement("li", {}, createBadge("error", "Problem"), createElement("span", {}, link, " ", problem.message));
    }),
    ...(state.design?.warnings ?? []).map((warning) => createElement("li", {}, createBadge("warning", "Note"), createElement("span", {}, warning))),
  ];
  const emptyText = state.unapproved_plugin ? "Tasks are checked once the plugin is allowed." : "Every edit is checked as you make it. There is nothing to correct.";
  const emptyState = [describeTown(state.map), emptyText].map((text) => createElement("p", { class: "hint" }, text));
  document.getElementById("findings").replaceChildren(...(items.length ? [createElement("ul", {}, items)] : emptyState));
}
