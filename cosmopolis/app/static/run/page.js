// The page Run. The server's event stream alone decides what is shown, so every tab shows the same.
import { createElement, runExclusively } from "../dom.js";
import { loadFragment, makeUrl, postJson, requestPluginApproval } from "../requests.js";
import { LiveView } from "./live-view.js";
import { createFindingList, createOutcomeNotice } from "./outcomes.js";

const getElement = (id) => document.getElementById(id);
const liveView = new LiveView();
let activity = null;
/** The activity that this tab started: its id, a function that repeats the request, and the form that it came from. */
let ownRequest = null;
let handledResultId = null;

async function startActivity(path, body, button) {
  await runExclusively(button, async () => {
    const id = await postJson(path, body);
    ownRequest = { id, form: button.form, repeat: () => startActivity(path, body, button) };
    // The button stays busy until the page shows the activity, so that a second click cannot start another.
    for (let count = 0; activity?.id !== id && count < 40; count += 1) await new Promise((resolve) => setTimeout(resolve, 50));
  });
}

async function submitEnrolment(form, button) {
  const values = [...new FormData(form)];
  const intake = values.filter(([name]) => name.startsWith("intake.")).map(([name, value]) => [name.slice("intake.".length), value]);
  for (const field of form.querySelectorAll("[aria-invalid]")) showFieldProblem(field, "");
  try {
    await startActivity("/run/start", { ...Object.fromEntries(values), intake: Object.fromEntries(intake) }, button);
  } catch (error) {
    const fields = error.problems?.map(({ file, key }) => !file && key && form.elements[key]);
    if (!fields?.every(Boolean)) throw error;
    fields.forEach((field, index) => showFieldProblem(field, error.problems[index].message));
    fields[0].focus();
  }
}

function showFieldProblem(field, message) {
  field.ariaInvalid = message ? "true" : null;
  getElement(`${field.id}-error`).textContent = message;
}

/** Render the forms again. With `keepsValues`, what the operator has entered is restored. */
async function loadEnrolment(keepsValues) {
  const container = getElement("enrolment");
  const fragment = createElement("div");
  await loadFragment(fragment, "/run/enrolment");
  for (const field of container.querySelectorAll("input, select")) {
    const replacement = fragment.querySelector(`#${field.id}`);
    const isEdited = field.value !== field.defaultValue;
    const isKept = keepsValues || field.name === "display";
    if (isEdited && isKept && replacement?.name === field.name) replacement.value = field.value;
  }
  container.replaceChildren(...fragment.children);
}

function drawDeviceCheck(updates = []) {
  const isChecking = activity?.kind === "devices" && !activity.result;
  if (!getElement("findings")) return;
  getElement("check-form").querySelector("button").disabled = isChecking;
  const reading = updates.findLast((update) => update.reading)?.reading ?? (getElement("device-reading").textContent || "Checking…");
  getElement("device-reading").textContent = isChecking ? reading : "";
  getElement("findings").replaceChildren(...(activity?.result?.findings ? createFindingList(activity) : []));
}

function drawOutcome(elsewhere) {
  let notice = null;
  if (elsewhere) {
    const link = elsewhere.study && createElement("a", { href: makeUrl("/run", { study: elsewhere.study }) }, "Show it");
    notice = createElement("p", { class: "notice warning" }, "Another study is using this PC's display and devices. ", link);
  } else if (activity?.result && !activity.result.findings) {
    const { id } = activity;
    notice = createOutcomeNotice(activity, () => postJson("/run/dismiss", { id }));
  }
  getElement("outcome").replaceChildren(...(notice ? [notice] : []));
}

async function handleResult({ id, kind, result }) {
  const request = ownRequest?.id === id ? ownRequest : null;
  if (result.plugin && request) {
    await requestPluginApproval(result.plugin);
    await request.repeat();
  } else if (kind === "sitting") {
    // A start that failed leaves the form filled in. After a sitting, the next person gets an empty one.
    const hasRecording = result.has_recording ?? result.reason !== "cancelled";
    await loadEnrolment(!hasRecording || request?.form?.id !== "start-form");
  }
}

function handleEvent(event, isFirst) {
  const isNew = isFirst || event.activity?.id !== activity?.id;
  // A hidden tab misses the result of a sitting if another tab dismisses it.
  const hasMissedResult = activity?.kind === "sitting" && !activity.result && event.activity?.id !== activity.id;
  if (hasMissedResult) loadEnrolment(false);
  activity = event.activity;
  const isLive = Boolean(activity) && activity.kind !== "devices" && !activity.result;
  if (getElement("live").hidden === isLive) {
    getElement("live").hidden = !isLive;
    getElement("setup").hidden = isLive;
    document.querySelector(isLive ? "#live h1" : "#setup h1").focus();
  }
  if (isLive) {
    if (isNew) liveView.reset(activity);
    liveView.applyUpdates(event.updates);
  }
  drawOutcome(event.elsewhere);
  drawDeviceCheck(event.updates);
  if (activity?.result && activity.id !== handledResultId) {
    handledResultId = activity.id;
    handleResult(activity);
  }
}

let stream = null;

/** A hidden tab has no stream, because a browser allows only six connections to one server. */
function updateStream() {
  stream?.close();
  if (document.hidden) return;
  let isFirst = true;
  stream = new EventSource(makeUrl("/run/events"));
  stream.addEventListener("open", () => (isFirst = true));
  stream.addEventListener("error", () => (getElement("connection-notice").hidden = false));
  stream.addEventListener("message", ({ data }) => {
    getElement("connection-notice").hidden = true;
    handleEvent(JSON.parse(data), isFirst);
    isFirst = false;
  });
}

getElement("enrolment").addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  const button = form.querySelector("button");
  if (form.id === "start-form") submitEnrolment(form, button);
  else startActivity(form.id === "check-form" ? "/run/check" : "/run/rehearse", Object.fromEntries(new FormData(form)), button);
});
getElement("enrolment").addEventListener("click", ({ target }) => {
  const { participant, sitting, display } = target.dataset;
  if (participant) startActivity("/run/resume", { participant, sitting: Number(sitting), display }, target);
});
document.addEventListener("visibilitychange", updateStream);
addEventListener("app-quit", () => {
  document.removeEventListener("visibilitychange", updateStream);
  stream?.close();
});
updateStream();
loadEnrolment(false).then(() => drawDeviceCheck());
