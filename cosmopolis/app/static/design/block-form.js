// The form of the blocks: their tasks, whose fields come from each task's schema, and their trial tables.
import { createElement } from "../dom.js";
import { createIconButton, formatDescription, SchemaForm } from "./schema-form.js";
import { asList, asTable, chooseName, formatCount, formatValue, getValue, normalizeKey, parseValue } from "./values.js";

const ROWS_PER_PAGE = 50;
const pageIndices = new Map();

const listColumns = (rows) => [...new Map(rows.flatMap((row) => Object.keys(asTable(row))).map((name) => [normalizeKey(name), name])).values()];

export function createBlockForm(form, builtInTasks) {
  const schema = form.rootSchema.$defs.Block;
  const createBody = (path) => {
    const keys = Object.keys(schema.properties);
    const otherKeys = keys.filter((key) => !["name", "tasks", "trials"].includes(key));
    return createElement(
      "div", { class: "stack" },
      form.createFields(schema, path, ["name"], null),
      form.createGroup({ description: "They run in this order in each trial. A value such as `$goal` is taken from the trial's row." }, [...path, "tasks"], createTaskList(form, path, builtInTasks)),
      form.createGroup({ description: "One row for each trial. The column `condition` names its condition, and the others are exported as factors." }, [...path, "trials"], createTrialEditor(form, path)),
      createElement("div", { class: "group" }, form.createFields(schema, path, otherKeys, keys)),
    );
  };
  const describeBlock = (block) => [
    formatValue(getValue(block, ["name"])),
    asList(getValue(block, ["tasks"])).map((task) => formatValue(getValue(task, ["task"]))).join(" → "),
  ];
  const addBlock = () => {
    const names = asList(form.getValue(["blocks"])).map((block) => getValue(block, ["name"]));
    form.appendItem(["blocks"], { name: chooseName("block", names), tasks: [] });
  };
  const cards = form.createCards(["blocks"], "block", createBody, describeBlock);
  const emptyState = createElement(
    "div", { class: "empty" }, createElement("h3", {}, "No blocks"),
    createElement("p", {}, "Each route is watched and then reproduced, unless the study has a maze protocol. Blocks replace that with tasks of your choice."),
  );
  return form.createSlot("div", ["blocks"], { class: "stack tight" }, cards.length ? cards : emptyState, form.createButton("Add block", ["blocks"], addBlock));
}

/** Return the rows of a block. Those of a table file are known only while the study is valid. */
function getRows(form, blockPath) {
  const trials = form.getValue([...blockPath, "trials"]);
  return asList(typeof trials === "string" ? form.draft.state.design?.block_rows[blockPath[1]] : trials);
}

function createTaskList(form, blockPath, builtInTasks) {
  const path = [...blockPath, "tasks"];
  const schemas = { ...builtInTasks, ...form.draft.state.plugin_tasks };
  const createBody = (taskPath) => {
    const schema = getValue(schemas, [String(form.getValue([...taskPath, "task"]))]);
    if (!schema) return createElement("p", { class: "hint" }, "This task has no form: it is unknown, or its plugin has not been loaded.");
    const keys = Object.keys(schema.properties ?? {}).sort((a, b) => !!schema.required?.includes(b) - !!schema.required?.includes(a));
    const taskForm = new SchemaForm(form.draft, "study", schema, listColumns(getRows(form, blockPath)));
    const description = createElement("p", { class: "hint" }, formatDescription(schema.description));
    return createElement("div", { class: "stack tight" }, description, taskForm.createFields(schema, taskPath, keys, [...keys, "task"]));
  };
  const describeTask = (task) => [
    formatValue(getValue(task, ["task"])),
    Object.entries(task).filter(([key]) => normalizeKey(key) !== "task").map(([key, value]) => `${key} ${formatValue(value)}`).join(" · "),
  ];
  const select = createElement("select", { "aria-label": "Task to add", id: form.getId(path, "new") }, Object.keys(schemas).map((name) => createElement("option", {}, name)));
  const hint = createElement("p", { class: "hint" });
  select.onchange = () => hint.replaceChildren(...formatDescription(schemas[select.value].description));
  const addButton = form.createButton("Add task", path, () => form.appendItem(path, { task: select.value }));
  return [...form.createCards(path, "task", createBody, describeTask), createElement("div", { class: "row" }, select, addButton), hint];
}

function createTrialEditor(form, blockPath) {
  const path = [...blockPath, "trials"];
  const [trials, rows] = [form.getValue(path), getRows(form, blockPath)];
  const isText = typeof trials === "string";
  const source = !isText ? "rows" : normalizeKey(trials) === "counterbalanced" ? "schedule" : "file";
  const labels = { rows: "Rows in this study", file: "A table file", schedule: "The schedule of routes and conditions" };
  const options = Object.entries(labels).map(([value, label]) => createElement("option", { value, selected: value === source }, label));
  const onchange = ({ target }) => {
    const currentRows = getRows(form, blockPath);
    const value = { rows: currentRows.length ? currentRows : null, file: "trials.csv", schedule: "counterbalanced" }[target.value];
    form.applyEdit("set", path, { value });
  };
  const select = createElement("select", { "aria-label": "Source of the trials", id: form.getId(path, "source"), onchange }, options);
  const fileInput = source === "file" && form.createControl({ type: "string" }, path, { "aria-label": "Table file" }, "");
  const fileHint = "Edit this file in a spreadsheet program, or choose “Rows in this study” to copy its rows and edit them here.";
  return [
    createElement("div", { class: "row" }, select, fileInput),
    listColumns(rows).length > 0 && createTable(form, path, rows, !isText),
    source === "file" && createElement("p", { class: "hint" }, fileHint),
    source === "rows" && createTableButtons(form, path),
  ];
}

/** Apply `createEdit(rowPath)` to every row, as the rows are after all pending edits. */
function editRows(form, path, createEdit) {
  return form.draft.applyEdits(() => {
    const rows = asList(form.getValue(path));
    const edits = (rows.length ? rows : [{}]).map((_, index) => createEdit([...path, index]));
    return rows.length ? edits : [form.createEdit("set", path, { value: [{}] }), ...edits];
  });
}

function createTableButtons(form, path) {
  const getColumns = () => listColumns(asList(form.getValue(path)));
  const nameInput = createElement("input", { type: "text", "aria-label": "Name of a new column", placeholder: "New column", id: form.getId(path, "column") });
  const addColumn = () => {
    const name = nameInput.value.trim() || chooseName("column", getColumns());
    editRows(form, path, (rowPath) => form.createEdit("set", [...rowPath, name], { value: form.getValue([...rowPath, name]) ?? "" }));
  };
  nameInput.onkeydown = ({ key }) => key === "Enter" && addColumn();
  const addRow = () => {
    pageIndices.set(form.getId(path), Infinity);
    form.applyEdit("insert", path, { value: Object.fromEntries(getColumns().map((name) => [name, ""])) });
  };
  return createElement("div", { class: "row" }, getColumns().length > 0 && form.createButton("Add row", path, addRow), nameInput, form.createButton("Add column", path, addColumn));
}

/** Fill the cells from `rowIndex` and `columnIndex` on with tab-separated text, and add rows as needed. */
function pasteCells(form, path, columns, rowIndex, columnIndex, text) {
  return form.draft.applyEdits(() => {
    const rows = asList(form.getValue(path)).map((row) => Object.fromEntries(columns.map((name) => [name, getValue(row, [name]) ?? ""])));
    text.replace(/\r?\n$/, "").split(/\r?\n/).forEach((line, offset) => {
      const row = (rows[rowIndex + offset] ??= Object.fromEntries(columns.map((name) => [name, ""])));
      line.split("\t").forEach((cell, index) => (row[columns[columnIndex + index] ?? `column${columnIndex + index + 1}`] = parseValue(cell)));
    });
    return [form.createEdit("set", path, { value: rows })];
  });
}

function createTable(form, path, rows, isEditable) {
  const [columns, tableId] = [listColumns(rows), form.getId(path)];
  const pageCount = Math.ceil(rows.length / ROWS_PER_PAGE);
  const pageIndex = Math.min(pageIndices.get(tableId) ?? 0, pageCount - 1);
  const createHeader = (name) => {
    const removeColumn = () => editRows(form, path, (rowPath) => form.createEdit("set", [...rowPath, name]));
    return createElement("th", { scope: "col" }, name, isEditable && createIconButton("×", `Remove column ${name}`, removeColumn));
  };
  const createCell = (rowIndex, name, columnIndex) => {
    if (!isEditable) return createElement("td", {}, rows[rowIndex][name] === "" ? "" : formatValue(rows[rowIndex][name]));
    const onpaste = (event) => {
      const text = event.clipboardData.getData("text/plain");
      if (!/[\t\n]/.test(text.trim())) return;
      event.preventDefault();
      pasteCells(form, path, columns, rowIndex, columnIndex, text);
    };
    const attributes = {
      "aria-label": `${name}, row ${rowIndex + 1}`,
      "aria-describedby": form.getId(path, "error"),
      "data-column": normalizeKey(name),
      "data-row": rowIndex + 1,
    };
    return createElement("td", {}, form.createControl({}, [...path, rowIndex, name], { ...attributes, onpaste }, ""));
  };
  const createRow = (index) =>
    createElement(
      "tr", {}, createElement("th", { scope: "row" }, index + 1), columns.map((name, columnIndex) => createCell(index, name, columnIndex)),
      isEditable && createElement("td", {}, form.createRemoveButton(rows.length > 1 ? [...path, index] : path, `row ${index + 1}`)),
    );
  const header = createElement("tr", {}, createElement("th", { scope: "col" }, "Row"), columns.map(createHeader), isEditable && createElement("td"));
  const body = [...rows.keys()].slice(pageIndex * ROWS_PER_PAGE, (pageIndex + 1) * ROWS_PER_PAGE).map(createRow);
  const showPage = ({ target }) => {
    pageIndices.set(tableId, target.selectedIndex);
    form.draft.applyEdits([]);
  };
  const pageOptions = Array.from({ length: pageCount }, (_, index) => createElement("option", { selected: index === pageIndex }, `Rows from ${index * ROWS_PER_PAGE + 1}`));
  return createElement(
    "div", { class: "trial-table", tabindex: 0, role: "group", "aria-label": formatCount(rows.length, "trial") },
    pageCount > 1 && createElement("select", { "aria-label": "Page", id: `${tableId}page`, onchange: showPage }, pageOptions),
    createElement("table", {}, createElement("thead", {}, header), createElement("tbody", {}, body)),
  );
}
