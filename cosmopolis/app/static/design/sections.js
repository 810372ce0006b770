// The parts of a study that the page lists, and the form of each.
import { confirmAction, createElement, runExclusively } from "../dom.js";
import { createBlockForm } from "./block-form.js";
import { SchemaForm } from "./schema-form.js";
import { asTable, formatCount, getValue } from "./values.js";

/** The keys of the city file that are edited on the map, or in the file's text. */
const CITY_KEYS_WITHOUT_FIELD = ["map", "intersections", "streets", "footprints"];

/** `keys` are keys of study.toml. Those that no section lists are in Settings, so a new key gets a field. */
export const SECTIONS = [
  { id: "streets", title: "Streets", file: "city", keys: [], tool: "move", createContent: createCityForm },
  { id: "routes", title: "Routes", keys: ["routes"], tool: "route", createContent: createRouteForm },
  { id: "landmarks", title: "Landmarks", keys: ["landmarks"], tool: "landmark", createContent: createTableForm },
  { id: "blocks", title: "Blocks and tasks", keys: ["blocks", "plugins"], isWide: true, createContent: createBlockSection },
  { id: "conditions", title: "Conditions", keys: ["conditions"], createContent: createConditionForm },
  { id: "schedule", title: "Schedule", keys: ["schedule", "practice", "breaks", "baseline", "pointing", "maze"], isWide: true },
  { id: "questions", title: "Questions", keys: ["questions", "questionnaires", "sickness", "intake"], isWide: true },
  { id: "wording", title: "Wording", keys: ["text"], isWide: true, createContent: createTableForm },
  { id: "analysis", title: "Analysis", keys: ["exclusions", "priors"], isWide: true },
  { id: "settings", title: "Settings", keys: [], isWide: true, createContent: createSettingsForm },
  { id: "files", title: "Files", keys: [], isWide: true },
];
/** Tables that apply whether or not the file has them. */
const IMPLICIT_TABLES = ["schedule", "comfort", "exclusions"];

export const getSection = (id) => SECTIONS.find((section) => section.id === id);
const createHint = (...content) => createElement("p", { class: "hint" }, ...content);

/** Return the section that shows the problems of `key` in `file`. */
export function findSection(file, key) {
  if (!key || !file) return getSection("files");
  if (file === "city") return getSection("streets");
  return SECTIONS.find(({ keys }) => keys.includes(key.match(/^[^.[]*/)[0])) ?? getSection("settings");
}

export function createSectionContent(section, draft, schemas) {
  if (section.id === "files") return createFileEditors(draft);
  const file = section.file ?? "study";
  if (!draft.state.values[file]) {
    const link = createElement("a", { href: "#files" }, "Correct it under Files");
    return createElement("div", { class: "empty" }, createElement("h3", {}, `The ${file} file cannot be read`), link);
  }
  return (section.createContent ?? createKeyFields)(new SchemaForm(draft, file, schemas[file]), section, schemas);
}

function createKeyFields(form, { keys, title }, _, knownKeys = null) {
  const fields = form.createFields(form.rootSchema, [], [], knownKeys);
  fields.append(...keys.map((key) => form.createField(form.rootSchema.properties[key], [key], IMPLICIT_TABLES.includes(key))));
  const legend = fields.querySelector("legend");
  if (legend?.textContent === title) legend.parentElement.classList.add("untitled");
  return fields;
}

function createSettingsForm(form) {
  const allKeys = Object.keys(form.rootSchema.properties);
  const keys = allKeys.filter((key) => key !== "city" && findSection("study", key).id === "settings");
  return createKeyFields(form, { keys }, null, allKeys);
}

function createTableForm(form, { keys: [key] }) {
  let schema = form.resolveSchema(form.rootSchema.properties[key]);
  if (key === "landmarks" && form.getValue(["blocks", 0])) {
    schema = { ...schema, properties: { ...schema.properties, deal: { ...schema.properties.deal, default: "once" } } };
  }
  const hint = createHint(schema.description.replaceAll("`", ""), key === "text" && " An empty field keeps the default, shown in grey.");
  const isSecondary = (name) => /^(font|deal)$|_(headset|desktop|seated)$/.test(name);
  const keys = Object.keys(schema.properties).sort((a, b) => isSecondary(a) - isSecondary(b));
  return [form.createSlot("div", [key], {}, hint), form.createFields(schema, [key], keys)];
}

function createConditionForm(form) {
  const schema = form.rootSchema.properties.conditions;
  const hint = createHint("A condition says when landmarks are shown, and which are changed. Without any, they stand throughout.");
  return form.createSlot("div", ["conditions"], { class: "stack tight" }, hint, form.createEntries(schema, ["conditions"]));
}

function createBlockSection(form, _, schemas) {
  const pluginField = form.createFields(form.rootSchema, [], ["plugins"], null);
  // A task's form depends on the plugins, so the forms are built again once their names have been typed.
  pluginField.addEventListener("change", () => form.draft.applyEdits([]));
  return [createBlockForm(form, schemas.tasks), pluginField];
}

function createCityForm(form) {
  const allKeys = Object.keys(form.rootSchema.properties);
  const isGrid = form.getValue(["columns"]) !== undefined || form.getValue(["rows"]) !== undefined;
  const keys = allKeys.filter((key) => !CITY_KEYS_WITHOUT_FIELD.includes(key) && (isGrid || !["columns", "rows"].includes(key)));
  const convertGrid = async () => {
    const content = `Intersections keep their names. Each can then be moved by itself, and streets can run at any angle.
      Routes are rewritten to list every intersection that they pass.`;
    if (await confirmAction({ title: "Convert to a free-form town?", content, confirmLabel: "Convert" })) {
      await form.draft.applyEdits([{ action: "convert_grid" }]);
    }
  };
  const hint = isGrid
    ? "This town is a grid: moving an intersection moves its column and row."
    : !form.getValue(["streets"])
      ? "This is an arena: it has areas and named points, and no streets."
      : "Streets can run at any angle. A street that you draw across another gets an intersection there.";
  const introduction = createElement("div", { class: "stack tight" }, createHint(hint), isGrid && form.createButton("Convert to a free-form town", [], convertGrid));
  const slots = CITY_KEYS_WITHOUT_FIELD.map((key) => form.createSlot("div", [key], {}));
  return [createElement("div", {}, introduction, slots), form.createFields(form.rootSchema, [], keys, allKeys)];
}

function createRouteForm(form) {
  const createMetrics = (name) => createElement("p", { class: "hint route-metrics", "data-route": name });
  const entries = form.createEntries(form.rootSchema.properties.routes, ["routes"], createMetrics);
  const generateButton = form.createButton("Generate matched routes…", [], () => runExclusively(generateButton, () => generateRoutes(form)));
  const hint = createHint("Click a route together on the map, or type its intersections. A detour of 1 is the shortest way.");
  const buttons = createElement("div", { class: "row" }, entries.pop(), generateButton);
  return form.createSlot("div", ["routes"], { class: "stack tight" }, hint, buttons, entries);
}

/** Fill in the lines of metrics, which change while a route is typed. */
export function showRouteMetrics(container, routes, selectedName) {
  for (const line of container.querySelectorAll(".route-metrics")) {
    line.parentElement.classList.toggle("selected-route", line.dataset.route === selectedName);
    const route = routes.find(({ route }) => route === line.dataset.route);
    const detour = typeof route?.detour === "number" ? ` · detour ${route.detour.toFixed(2)}` : "";
    line.textContent = route ? `${route.length.toFixed(0)} m · ${formatCount(route.moves, "move")} · ${formatCount(route.turns, "turn")}${detour}` : "";
  }
}

let lastRouteDesign = null;

async function generateRoutes(form) {
  const routes = form.draft.state.map?.routes ?? [];
  const design = lastRouteDesign ?? { count: 4, moves: routes[0]?.moves ?? 6, turns: routes[0]?.turns ?? 3, min_detour: 1.2, seed: 0 };
  const fields = [["count", "Routes", 1], ["moves", "Moves", 1], ["turns", "Turns", 0], ["min_detour", "Least detour", 1, "any"], ["seed", "Random seed", 0]].map(([name, label, min, step]) =>
    createElement("label", { class: "field" }, createElement("span", {}, label), createElement("input", { type: "number", name, min, step, required: true, value: design[name] })),
  );
  const replaceBox = createElement("input", { type: "checkbox" });
  const hasRoutes = Object.keys(asTable(getValue(form.draft.state.values.study, ["routes"]))).length > 0;
  const content = [
    createHint("The routes have exactly these moves and turns, and are as alike in length and detour as the town allows."),
    createElement("div", { class: "route-design" }, fields),
    hasRoutes && createElement("label", { class: "choice" }, replaceBox, "Replace the present routes"),
  ];
  if (!(await confirmAction({ title: "Generate matched routes", content, confirmLabel: "Generate" }))) return;
  lastRouteDesign = Object.fromEntries(fields.map(({ lastChild }) => [lastChild.name, lastChild.valueAsNumber]));
  await form.draft.applyEdits([{ action: "generate_routes", replace: replaceBox.checked, ...lastRouteDesign }]);
}

function createFileEditors(draft) {
  const editors = Object.entries(draft.state.texts).map(([name, text], index) => {
    const id = `file-${index}`;
    const oninput = ({ target }) => draft.applyTyping(id, { texts: { [name]: target.value } });
    const editor = createElement("textarea", { id, class: "source", spellcheck: "false", wrap: "off", oninput, "aria-describedby": `${id}-error` });
    editor.value = text;
    const attributes = { class: "field", "data-key": `${name === draft.state.city_file ? "city" : "study"}:` };
    return createElement("div", attributes, createElement("label", { for: id }, name), editor, createElement("p", { class: "field-error", id: `${id}-error` }));
  });
  return [createHint("The forms and the map edit these files. Comments and order are kept."), ...editors];
}
