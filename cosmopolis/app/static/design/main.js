// The Design page: it connects the draft to the forms, the map and the commands.
import { confirmAction, createElement, runExclusively } from "../dom.js";
import { RequestError } from "../requests.js";
import { Draft } from "./draft.js";
import { findSlot, showFieldProblems, showFindings, showSummary } from "./findings.js";
import { MapEditor } from "./map-editor.js";
import { openCardKeys } from "./schema-form.js";
import { createSectionContent, getSection, SECTIONS, showRouteMetrics } from "./sections.js";
import { formatCount, formatValue, getValue } from "./values.js";

const getElement = (id) => document.getElementById(id);
const [main, form] = [getElement("main"), getElement("form")];
const draft = new Draft();
const editor = new MapEditor(draft, () => showRouteMetrics(form, draft.state.map?.routes ?? [], editor.routeName));
const suggestionLists = main.appendChild(createElement("div", { hidden: true }));
let context = null;
let section = null;

function showForm() {
  const { id, selectionStart, selectionEnd } = document.activeElement;
  const listControls = () => [...form.querySelectorAll("summary, :is(input, select, textarea, button):enabled")];
  const [focusIndex, scrollTop] = [listControls().indexOf(document.activeElement), form.scrollTop];
  const title = createElement("h2", { id: "form-title" }, section.title);
  form.replaceChildren(title, ...[createSectionContent(section, draft, context.schemas)].flat());
  form.scrollTop = scrollTop;
  if (focusIndex < 0) return;
  // A control that was renamed or removed has no successor with its id.
  const controls = listControls();
  const control = controls.find((candidate) => id && candidate.id === id) ?? controls[focusIndex] ?? controls.at(-1);
  control?.focus({ preventScroll: true });
  if (selectionStart != null && control?.selectionStart != null) control.setSelectionRange(selectionStart, selectionEnd);
}

function showSection() {
  const isReadable = draft.state.values.study && draft.state.values.city;
  const nextSection = getSection(location.hash.slice(1)) ?? section ?? getSection(isReadable ? "streets" : "files");
  if (nextSection === section) return;
  section = nextSection;
  for (const link of getElement("sections").children) link.ariaCurrent = link.hash === `#${section.id}` ? "true" : null;
  main.classList.toggle("wide-form", !!section.isWide);
  showForm();
  showFieldProblems(form, draft.state);
  form.scrollTop = 0;
  if (draft.pendingCount) draft.applyEdits([]);
  editor.selectTool(section.tool ?? "view");
}

/** Open the section and the cards that hold the field of `problem`, and focus it. */
function revealProblem(problem) {
  const path = problem.key.match(/\[\d+\]|[^.[]+/g)?.map((part) => (part[0] === "[" ? part.slice(1, -1) - 1 : part)) ?? [];
  path.forEach((_, index) => openCardKeys.add(encodeURIComponent(`study:${JSON.stringify(path.slice(0, index + 1))}`)));
  location.hash = problem.section.id;
  section = null;
  showSection();
  const slot = findSlot(form, problem.slotKey);
  (slot?.querySelector("[aria-invalid]") ?? slot?.querySelector("input, select, textarea, button"))?.focus();
  slot?.scrollIntoView({ block: "center" });
}

function showNotices() {
  const { unapproved_plugin } = draft.state;
  const key = `${context.participant_count} ${unapproved_plugin}`;
  if (getElement("notices").dataset.key === key) return;
  const reviewPlugin = ({ target }) => runExclusively(target, () => draft.post("plugins").finally(() => draft.applyEdits([])));
  const notices = [
    context.participant_count > 0 && createElement(
      "p", { class: "notice" }, createElement("b", {}, `This study has ${formatCount(context.participant_count, "participant")}.`),
      "They keep the version that they began with, in later sittings too. Edits apply to new participants, whose data may then not be comparable.",
    ),
    unapproved_plugin && createElement(
      "p", { class: "notice warning" }, `The plugin ${unapproved_plugin} is a program, and has not been run. Its tasks get their forms once you allow it.`,
      createElement("button", { type: "button", class: "small", onclick: reviewPlugin }, "Review the plugin"),
    ),
  ];
  getElement("notices").dataset.key = key;
  getElement("notices").replaceChildren(...notices.filter(Boolean));
}

function showSuggestions() {
  const names = {
    landmark: context.schemas.landmarks,
    route: Object.keys(editor.getStudyTable("routes")),
    condition: Object.keys(editor.getStudyTable("conditions")),
    location: (editor.geometry?.intersections ?? []).map(({ name }) => name),
  };
  const createList = ([kind, values]) => createElement("datalist", { id: `${kind}-names` }, values.map((value) => createElement("option", { value })));
  suggestionLists.replaceChildren(...Object.entries(names).map(createList));
}

function showCommands() {
  main.dataset.state = draft.pendingCount ? "pending" : "idle";
  getElement("undo").disabled = !draft.undoStack.length;
  getElement("redo").disabled = !draft.redoStack.length;
  getElement("save").disabled = getElement("discard").disabled = !draft.isModified;
  getElement("save-state").textContent = draft.isModified ? "Unsaved changes" : "Saved";
}

function showState({ detail: rebuildsForms }) {
  if (!section) showSection();
  else if (rebuildsForms) showForm();
  else for (const summary of form.querySelectorAll("summary")) summary.dispatchEvent(new Event("draft-change"));
  if (rebuildsForms) showSuggestions();
  getElement("study-title").textContent = formatValue(getValue(draft.state.values.study, ["name"]), { type: "string" }) || "Study";
  showFieldProblems(form, draft.state);
  showSummary(draft.state);
  showFindings(draft.state, revealProblem);
  showNotices();
  showCommands();
  editor.update();
}

async function confirmSave() {
  const problemCount = draft.state.problems.length;
  const { participant_count, changes } = await draft.post("review", { is_valid: !problemCount });
  context.participant_count = participant_count;
  const paragraphs = [
    ...changes,
    changes.length > 0 && "The tables tell the versions apart in the column study_version. To keep the data apart, edit a copy of the study instead.",
    problemCount > 0 && `The study has ${formatCount(problemCount, "problem")}. No new participant can be run until that is corrected.`,
  ].filter(Boolean);
  const title = changes.length ? "Change a study that has participants?" : "Save a study that has problems?";
  return !paragraphs.length || confirmAction({ title, content: paragraphs.map((text) => createElement("p", {}, text)), confirmLabel: "Save" });
}

const COMMANDS = {
  undo: () => draft.undo(),
  redo: () => draft.redo(),
  discard: () => draft.discard(),
  save: () => runExclusively(getElement("save"), () => draft.save(confirmSave)),
};

function handleShortcut(event) {
  const command = { z: event.shiftKey ? "redo" : "undo", y: "redo", s: "save" }[event.key.toLowerCase()];
  if (!command || !(event.ctrlKey || event.metaKey) || event.altKey || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  COMMANDS[command]();
}

async function openStudy() {
  try {
    context = await draft.post("context");
    await draft.open();
  } catch (error) {
    if (draft.state.values || !(error instanceof RequestError)) throw error;
    const title = createElement("h2", { id: "form-title" }, "The study cannot be opened");
    form.replaceChildren(title, createElement("p", { class: "notice error" }, error.message));
    getElement("summary").replaceChildren();
  } finally {
    if (draft.state.values) {
      addEventListener("hashchange", showSection);
      addEventListener("keydown", handleShortcut);
      addEventListener("focus", () => draft.mergeSavedFiles());
      addEventListener("beforeunload", (event) => draft.isModified && event.preventDefault());
    }
  }
}

getElement("sections").append(...SECTIONS.map(({ id, title }) => createElement("a", { href: `#${id}` }, title)));
draft.addEventListener("request", () => (main.dataset.state = "pending"));
draft.addEventListener("change", showState);
for (const [id, command] of Object.entries(COMMANDS)) getElement(id).addEventListener("click", command);
form.addEventListener("fields-added", () => showFieldProblems(form, draft.state));
form.addEventListener("focusin", ({ target }) => {
  const name = target.closest("[data-key]")?.querySelector(":scope > .route-metrics")?.dataset.route;
  if (name) editor.selectRoute(name);
});
openStudy();
