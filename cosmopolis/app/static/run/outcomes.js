// The results of activities that have ended.
import { confirmAction, createElement, showToast } from "../dom.js";
import { postJson } from "../requests.js";

const FINDING_TONES = { ok: "success", warning: "warning", failed: "error", absent: "neutral" };

export function createFindingList({ result: { findings, headset_settings: headsetSettings }, end_time: endTime }) {
  const createItem = ({ device, status, message, remedy }) =>
    createElement(
      "li",
      {},
      createElement("span", { class: `badge ${FINDING_TONES[status]}` }, status),
      createElement(
        "div",
        {},
        createElement("p", {}, createElement("b", {}, `${device[0].toUpperCase()}${device.slice(1)}. `), message),
        remedy && createElement("p", { class: "remedy" }, remedy),
      ),
    );
  const time = new Date(endTime * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const list = createElement("ul", { class: "findings" }, findings.map(createItem));
  const saveSettings = async () => {
    const content = "They change what participants see, so ask the study's owner if data collection has begun.";
    if (!(await confirmAction({ title: "Change the headset's settings?", content, confirmLabel: "Save in rig.toml" }))) return;
    await postJson("/run/headset-settings", headsetSettings);
    showToast("The settings are saved in rig.toml. Check the devices again.");
  };
  const buttons = headsetSettings ? [createElement("button", { type: "button", onclick: saveSettings }, "Use these headset settings")] : [];
  return [list, ...buttons, createElement("p", { class: "hint" }, `Checked on ${time}.`)];
}

/** Return the tone, the headline and the further sentences of an activity's result. */
function describeResult({ kind, result }) {
  const name = kind === "devices" ? "device check" : kind;
  const isSitting = kind === "sitting";
  const problems = result.plugin ? [`The plugin ${result.plugin.name} has not been allowed.`] : result.problems?.map(({ text }) => text);
  switch (result.reason) {
    case "finished":
      return ["success", `The ${name} is finished.`, isSitting ? "Everything is saved." : "Nothing was kept."];
    case "cancelled":
      return ["", `The ${name} was cancelled before it began.`];
    case "error":
      return ["error", result.has_recording ? `The ${name} stopped with an error.` : `The ${name} could not start.`, ...problems];
    case "crash":
      return ["error", `The ${name} ended unexpectedly.`, isSitting && "What was recorded can be resumed below.", `Details are in ${result.log}.`];
    default:
      return ["warning", `The ${name} stopped early (${result.reason}).`, isSitting ? "Everything is saved, and you can resume it below." : "Nothing was kept."];
  }
}

export function createOutcomeNotice(activity, onDismiss) {
  const [tone, headline, ...sentences] = describeResult(activity);
  return createElement(
    "div",
    { class: `notice outcome ${tone}` },
    createElement("p", {}, createElement("b", {}, headline), " ", sentences.filter(Boolean).join(" ")),
    createElement("button", { type: "button", class: "small", onclick: onDismiss }, "Dismiss"),
  );
}
