// Forms that are generated from JSON Schemas. Each field has the `data-key` under which its problems are reported.
import { createElement } from "../dom.js";
import {
  asList, asTable, chooseName, formatKey, formatLabel, formatValue, getValue, isTable, normalizeKey, parseValue,
} from "./values.js";

/** Lists whose entries are sentences, and may contain commas. */
const LINE_LIST_KEYS = ["options", "items"];
const ITEM_NOUNS = { intake: "intake field", place: "landmark" };
/** The keys of the cards that the user has opened. */
export const openCardKeys = new Set();

/** Return text in which `code` is marked up. */
export const formatDescription = (text = "") =>
  text.split("`").map((part, index) => (index % 2 ? createElement("code", {}, part) : part));

function describeListSyntax(itemSchema, control) {
  if (control.matches("textarea")) return "Write one on each line.";
  return itemSchema.type === "array" ? "Write them as [a, b], [c, d]." : "Separate them with commas.";
}

export function createIconButton(symbol, label, onclick, attributes = {}) {
  const ownAttributes = { type: "button", class: "quiet small icon", "aria-label": label, title: label, onclick };
  return createElement("button", { ...ownAttributes, ...attributes }, symbol);
}

export class SchemaForm {
  /** By the id of an entry. Its fields have the old name in their paths until the form is built again. */
  #newNames = new Map();

  /** `file` is "study" or "city". `variables` are the columns that a field may name as "$column". */
  constructor(draft, file, rootSchema, variables = []) {
    Object.assign(this, { draft, file, rootSchema, variables });
  }

  getValue(path) {
    return getValue(this.draft.state.values[this.file], path);
  }

  getId(path, suffix = "") {
    return encodeURIComponent(`${this.file}:${JSON.stringify(path)}${suffix}`);
  }

  createEdit(action, path, details = {}) {
    const renamedPath = path.map((part, index) => this.#newNames.get(this.getId(path.slice(0, index + 1))) ?? part);
    return { action, file: this.file, path: renamedPath, ...details };
  }

  applyEdit(action, path, details) {
    return this.draft.applyEdits([this.createEdit(action, path, details)]);
  }

  resolveSchema(schema) {
    return schema.$ref ? { ...this.rootSchema.$defs[schema.$ref.split("/").pop()], ...schema, $ref: null } : schema;
  }

  /** Return an element that shows the problems of `path`, and those of its keys that have no field. */
  createSlot(tag, path, attributes, ...children) {
    const error = createElement("p", { class: "field-error", id: this.getId(path, "error") });
    return createElement(tag, { "data-key": `${this.file}:${formatKey(path)}`, ...attributes }, ...children, error);
  }

  createButton(label, path, onclick) {
    return createElement("button", { type: "button", class: "small", id: this.getId(path, label), onclick }, label);
  }

  createRemoveButton(path, name) {
    return createIconButton("×", `Remove ${name}`, () => this.applyEdit("set", path), { id: this.getId(path, "remove") });
  }

  /** Return the fields of a table: those in `keys`, by default all. Unless `knownKeys` is null, unknown keys follow. */
  createFields(schema, path, keys = Object.keys(schema.properties ?? {}), knownKeys = keys) {
    const fields = keys.map((key) => this.createField(schema.properties[key], [...path, key], schema.required?.includes(key)));
    const isUnknown = (key) => knownKeys && !knownKeys.some((known) => normalizeKey(known) === normalizeKey(key));
    const unknownFields = Object.keys(asTable(this.getValue(path))).filter(isUnknown).map((key) => {
      const content = [createElement("code", {}, key), this.createRemoveButton([...path, key], key)];
      return this.createSlot("div", [...path, key], { class: "wide" }, createElement("div", { class: "row" }, content));
    });
    return createElement("div", { class: "fields" }, fields, unknownFields);
  }

  createField(reference, path, isRequired = false) {
    const schema = this.resolveSchema(reference);
    const itemSchema = this.resolveSchema(schema.items ?? {});
    const usesVariable = typeof this.getValue(path) === "string";
    if (schema.properties) return this.#createOptionalTable(schema, path, isRequired);
    if (isTable(schema.additionalProperties)) return this.createGroup(schema, path, this.createEntries(schema, path));
    if (itemSchema.properties) {
      const addItem = this.createButton(`Add ${this.#getNoun(path)}`, path, () => this.appendItem(path, {}));
      const cards = this.createCards(path, this.#getNoun(path), (itemPath) => this.createFields(itemSchema, itemPath));
      return this.createGroup(schema, path, cards, addItem);
    }
    if (itemSchema.enum && !usesVariable) return this.#createChoices(schema, itemSchema.enum, path);
    const control = this.createControl(schema, path, { "aria-required": isRequired && "true" });
    const label = createElement("label", { for: control.id }, formatLabel(path.at(-1)), isRequired && createElement("span", { class: "hint" }, " required"));
    const listHint = schema.type === "array" && ` ${describeListSyntax(itemSchema, control)}`;
    const hint = createElement("p", { class: "hint", id: this.getId(path, "hint") }, formatDescription(schema.description), listHint);
    control.setAttribute("aria-describedby", `${this.getId(path, "error")} ${hint.id}`);
    const isWide = control.matches("textarea") || control.value.length > 28;
    const content = control.type === "checkbox" ? [createElement("div", { class: "choice" }, control, label)] : [label, control];
    const field = this.createSlot("div", path, { class: `field${isWide ? " wide" : ""}` }, content);
    field.append(hint);
    return field;
  }

  /** Return the input for a scalar or a list. Emptying it sets `emptyValue`, by default the key's default. */
  createControl(schema, path, attributes = {}, emptyValue = null) {
    const [value, key, id] = [this.getValue(path), String(path.at(-1)), this.getId(path)];
    const setValue = (newValue) => this.draft.applyTyping(id, { edits: [this.createEdit("set", path, { value: newValue })] });
    if (schema.type === "boolean" && !this.variables.length && typeof (value ?? schema.default) === "boolean") {
      const onchange = ({ target }) => setValue(target.checked);
      return createElement("input", { type: "checkbox", id, checked: value ?? schema.default, onchange, ...attributes });
    }
    if (schema.enum || schema.type === "boolean") return this.#createSelect(schema, value, setValue, { id, ...attributes });
    const isLineList = schema.type === "array" && LINE_LIST_KEYS.includes(key);
    const isSentence = path[0] === "text" || key.endsWith("text") || String(value).includes("\n");
    const parseText = (text) =>
      isLineList && !text.startsWith("$") ? text.split("\n").filter((line) => line.trim()) : parseValue(text, schema);
    const oninput = ({ target }) => setValue(target.value.trim() ? parseText(target.value) : emptyValue);
    const placeholder = schema.default !== "" && formatValue(schema.default, schema);
    const common = { id, oninput, placeholder, autocomplete: "off", spellcheck: "false", ...attributes };
    const control = isLineList || isSentence
      ? createElement("textarea", { rows: 1, ...common })
      : createElement("input", { type: "text", list: this.#getSuggestionListId(schema, path), ...common });
    control.value = isLineList && Array.isArray(value) ? value.join("\n") : value === emptyValue ? "" : formatValue(value, schema);
    return control;
  }

  createGroup(schema, path, ...content) {
    const legend = createElement("legend", {}, formatLabel(path.at(-1)));
    const hint = createElement("p", { class: "hint" }, formatDescription(schema.description));
    const group = this.createSlot("fieldset", path, { class: "group wide" }, legend, hint);
    group.append(...content.flat().filter(Boolean));
    return group;
  }

  /** Return the entries of a table whose keys the user names, and a button that adds one. */
  createEntries(schema, path, describeEntry = () => null) {
    const [noun, entrySchema] = [this.#getNoun(path), this.resolveSchema(schema.additionalProperties)];
    const entries = Object.keys(asTable(this.getValue(path))).map((name) => {
      const entryPath = [...path, name];
      const nameInput = createElement("input", { type: "text", value: name, id: this.getId(entryPath, "name"), "aria-label": `Name of ${noun} ${name}` });
      nameInput.onchange = () => {
        const newName = nameInput.value.trim() || name;
        this.applyEdit("rename", entryPath, { name: newName });
        if (this.getValue([...path, newName]) === undefined) this.#newNames.set(this.getId(entryPath), newName);
      };
      const attributes = { "aria-label": `${formatLabel(noun)} ${name}`, "aria-describedby": this.getId(entryPath, "error") };
      const control = !entrySchema.properties && this.createControl(entrySchema, entryPath, attributes, "");
      const header = createElement("div", { class: "entry" }, nameInput, control, this.createRemoveButton(entryPath, `${noun} ${name}`));
      const body = entrySchema.properties ? this.createFields(entrySchema, entryPath) : describeEntry(name);
      return this.createSlot("div", entryPath, { class: entrySchema.properties && "card" }, header, body);
    });
    const createEntry = () => {
      const name = chooseName(noun, Object.keys(asTable(this.getValue(path))));
      return [this.createEdit("set", [...path, name], { value: entrySchema.properties ? {} : "" })];
    };
    return [...entries, this.createButton(`Add ${noun}`, path, () => this.draft.applyEdits(createEntry))];
  }

  /** Return a collapsible card for each entry of the list at `path`. Its body is created when it is first opened. */
  createCards(path, noun, createBody, describeItem = (item) => [formatValue(item.name ?? item.scale ?? item.condition)]) {
    const items = asList(this.getValue(path));
    return items.map((_, index) => {
      const [itemPath, name] = [[...path, index], `${noun} ${index + 1}`];
      const key = this.getId(itemPath);
      const createMoveButton = (symbol, direction, step) => {
        const moveItem = () => {
          const keys = [key, this.getId([...path, index + step])];
          const wereOpen = keys.map((cardKey) => openCardKeys.delete(cardKey));
          keys.forEach((cardKey, position) => wereOpen[1 - position] && openCardKeys.add(cardKey));
          this.applyEdit("move", itemPath, { index: index + step });
        };
        const attributes = { disabled: items[index + step] === undefined, id: this.getId(itemPath, direction) };
        return createIconButton(symbol, `Move ${name} ${direction}`, moveItem, attributes);
      };
      const summary = createElement("summary", { id: this.getId(itemPath, "summary") });
      const fillSummary = () => {
        const [title, detail] = describeItem(asTable(this.getValue(itemPath)));
        const ordinal = createElement("span", { class: "ordinal" }, index + 1);
        summary.replaceChildren(ordinal, createElement("b", {}, title || `New ${noun}`), createElement("span", { class: "hint" }, detail));
      };
      fillSummary();
      summary.addEventListener("draft-change", fillSummary);
      const details = createElement("details", { open: openCardKeys.has(key) }, summary, openCardKeys.has(key) && createBody(itemPath));
      details.ontoggle = () => {
        if (!details.isConnected) return;
        openCardKeys[details.open ? "add" : "delete"](key);
        if (details.children.length === 1) details.append(createBody(itemPath));
        details.dispatchEvent(new Event("fields-added", { bubbles: true }));
      };
      const buttons = [createMoveButton("↑", "up", -1), createMoveButton("↓", "down", 1), this.createRemoveButton(itemPath, name)];
      return this.createSlot("div", itemPath, { class: "card item" }, details, createElement("div", { class: "item-buttons" }, buttons));
    });
  }

  appendItem(path, value) {
    return this.draft.applyEdits(() => {
      openCardKeys.add(this.getId([...path, asList(this.getValue(path)).length]));
      return [this.createEdit("insert", path, { value })];
    });
  }

  #getNoun(path) {
    return ITEM_NOUNS[path.at(-1)] ?? path.at(-1).replace(/s$/, "");
  }

  #getSuggestionListId(schema, path) {
    if (path[1] === "place") return "landmark-names";
    if (["route", "condition"].includes(path.at(-1))) return `${path.at(-1)}-names`;
    return schema.anyOf?.some((variant) => variant.prefixItems) && "location-names";
  }

  #createOptionalTable(schema, path, isRequired) {
    const isPresent = this.getValue(path) !== undefined;
    if (isRequired) return this.createGroup(schema, path, this.createFields(schema, path));
    const onchange = () => this.applyEdit("set", path, { value: isPresent ? null : {} });
    const toggle = createElement("input", { type: "checkbox", id: this.getId(path), checked: isPresent, onchange });
    const group = this.createGroup(schema, path, isPresent && this.createFields(schema, path));
    group.firstChild.replaceChildren(createElement("label", { class: "choice" }, toggle, formatLabel(path.at(-1))));
    return group;
  }

  #createChoices(schema, choices, path) {
    const selected = asList(this.getValue(path) ?? schema.default).map(normalizeKey);
    const onchange = () => {
      const value = choices.filter((_, index) => boxes[index].checked);
      this.draft.applyTyping(this.getId(path), { edits: [this.createEdit("set", path, { value })] });
    };
    const boxes = choices.map((choice) =>
      createElement("input", { type: "checkbox", id: this.getId(path, choice), checked: selected.includes(normalizeKey(choice)), onchange }),
    );
    const labels = boxes.map((box, index) => createElement("label", { class: "choice" }, box, choices[index]));
    const group = this.createGroup(schema, path, createElement("div", { class: "row choices" }, labels));
    group.className = "field wide";
    group.append(group.querySelector(".field-error"), group.querySelector(".hint"));
    return group;
  }

  #createSelect(schema, value, setValue, attributes) {
    const values = [null, ...(schema.enum ?? [true, false]), ...this.variables.map((name) => `$${name}`)];
    const isSelected = (choice) => normalizeKey(choice) === normalizeKey(value ?? null);
    if (!values.some(isSelected)) values.push(value);
    const formatChoice = (choice) => (typeof choice === "boolean" ? (choice ? "yes" : "no") : formatValue(choice));
    const defaultLabel = schema.default === undefined ? "Not set" : `Default (${formatChoice(schema.default)})`;
    const options = values.map((choice) =>
      createElement("option", { selected: isSelected(choice) }, choice === null ? defaultLabel : formatChoice(choice)),
    );
    return createElement("select", { onchange: ({ target }) => setValue(values[target.selectedIndex]), ...attributes }, options);
  }
}
