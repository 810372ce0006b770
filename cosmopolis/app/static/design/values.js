// Reading TOML values that may be invalid, and converting between them and the text of a field.

export const normalizeKey = (key) => String(key).trim().toLowerCase().replace(/[- ]/g, "_");
export const isTable = (value) => value !== null && typeof value === "object" && !Array.isArray(value);
export const asTable = (value) => (isTable(value) ? value : {});
export const asList = (value) => (Array.isArray(value) ? value : []);

/** Return the value at `path`. As in the study's files, the letter case of a key does not matter. */
export function getValue(values, path) {
  return path.reduce((value, part) => {
    if (typeof part === "number") return asList(value)[part];
    const table = asTable(value);
    if (Object.hasOwn(table, part)) return table[part];
    return Object.entries(table).find(([key]) => normalizeKey(key) === normalizeKey(part))?.[1];
  }, values);
}

/** Return `path` as the key of a problem, such as "blocks[1].name". */
export function formatKey(path) {
  return normalizeKey(path.map((part) => (typeof part === "number" ? `[${part + 1}]` : `.${part}`)).join("").slice(1));
}

export const formatLabel = (key) => key.charAt(0).toUpperCase() + key.slice(1).replaceAll("_", " ");
export const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Return the first of `stem1`, `stem2` and so on that is not in `names`. */
export function chooseName(stem, names) {
  const usedNames = new Set(names.map(normalizeKey));
  let number = 1;
  while (usedNames.has(`${stem}${number}`)) number += 1;
  return `${stem}${number}`;
}

const findVariant = (schema, ...types) => (schema.anyOf ?? [schema]).find((variant) => types.includes(variant.type));
const isUntyped = (schema) => !schema.type && !schema.anyOf;

function parseJson(text) {
  try {
    const value = JSON.parse(text);
    return typeof value === "number" && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER) ? undefined : value;
  } catch {
    return undefined;
  }
}

/** Split at the commas that are outside quotes and brackets. */
function splitList(text) {
  const items = [""];
  let depth = 0;
  for (const token of text.match(/"(?:\\.|[^"\\])*"|[^]/g) ?? []) {
    depth += (token === "[") - (token === "]");
    if (token === "," && !depth) items.push("");
    else items[items.length - 1] += token;
  }
  return items.map((item) => item.trim()).filter(Boolean);
}

/** Return the value that `text` denotes under `schema`. Text that fits no type stays text, for the server to report. */
export function parseValue(text, schema = {}) {
  const trimmed = text.trim();
  const parsed = parseJson(trimmed);
  const listSchema = isUntyped(schema) ? {} : findVariant(schema, "array");
  const isBracketed = /^\[.*\]$/s.test(trimmed) && splitList(trimmed).length === 1;
  if (/^\$[\w -]+$/.test(trimmed)) return trimmed;
  if (schema.type === "array" || (listSchema && isBracketed)) {
    const hasOuterBrackets = isBracketed && !(schema.type === "array" && findVariant(schema.items ?? {}, "array"));
    const items = splitList(hasOuterBrackets ? trimmed.slice(1, -1) : trimmed);
    return items.map((item, index) => parseValue(item, listSchema.prefixItems?.[index] ?? listSchema.items));
  }
  if (typeof parsed === "string") return parsed;
  if (typeof parsed === "number" && (isUntyped(schema) || findVariant(schema, "number", "integer"))) return parsed;
  if (/^(true|false)$/i.test(trimmed) && (isUntyped(schema) || findVariant(schema, "boolean"))) return /t/i.test(trimmed);
  return isTable(parsed) && (isUntyped(schema) || findVariant(schema, "object")) ? parsed : text;
}

/** Return the text that `parseValue` reads as `value`. */
export function formatValue(value, schema = {}, isListItem = false) {
  if (value == null) return "";
  if (Array.isArray(value)) {
    const { items, prefixItems } = findVariant(schema, "array") ?? {};
    const text = value.map((item, index) => formatValue(item, prefixItems?.[index] ?? items, true)).join(", ");
    return schema.type === "array" && !isListItem ? text : `[${text}]`;
  }
  if (typeof value !== "string") return JSON.stringify(value);
  const isAmbiguous = !value || parseValue(value, schema) !== value || (isListItem && /[,"[\]]/.test(value));
  return isAmbiguous ? JSON.stringify(value) : value;
}
