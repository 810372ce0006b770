// The live view of a sitting or rehearsal, and the operator's commands.
import { confirmAction, createElement, runExclusively, showToast } from "../dom.js";
import { postJson } from "../requests.js";
import { LiveMap } from "./live-map.js";

const TRACKING_LABELS = { ok: "Good", lost: "Lost", unfocused: "No focus", absent: "Headset off" };
const RATE_WINDOW_S = 5;
const CONFIRMATIONS = {
  redo: ["Redo this trial?", "It starts again. If the walk had begun, the new attempt counts as a second try.", "Redo the trial"],
  skip: ["Skip?", "The trial, break or question ends now, and is not run again.", "Skip it"],
  stop: ["Stop the sitting?", "Everything so far is saved, and you can resume later.", "Stop the sitting"],
};

const getElement = (id) => document.getElementById(id);

/** Change only text that differs, so that a screen reader announces no repetition. */
function setText(id, text) {
  if (getElement(id).textContent !== text) getElement(id).textContent = text;
}

export class LiveView {
  #activity = null;
  #status = {};
  #track = [];
  #frameHistory = [];
  #warnings = new Set();
  #lastTrial;
  #shownAlerts = "";
  #map = new LiveMap(getElement("live-map"));

  constructor() {
    getElement("pause").addEventListener("click", (event) => {
      // The second click of a double click would undo the first.
      if (event.detail < 2) this.#sendCommand({ name: this.#status.operator_paused ? "continue" : "pause" });
    });
    getElement("realign").addEventListener("click", () => this.#sendCommand({ name: "realign" }));
    for (const [name, [title, content, confirmLabel]] of Object.entries(CONFIRMATIONS)) {
      getElement(name).addEventListener("click", async () => {
        const command = { name, step: this.#status.step, id: this.#activity.id };
        const isHarmless = name === "stop" && (!this.#status.pose || this.#activity.kind === "rehearsal");
        if (isHarmless || (await confirmAction({ title, content, confirmLabel, isDangerous: true }))) await this.#sendCommand(command);
      });
    }
    getElement("note-form").addEventListener("submit", (event) => {
      event.preventDefault();
      runExclusively(getElement("save-note"), async () => {
        await this.#sendCommand({ name: "note", text: getElement("note").value });
        getElement("note").value = "";
        showToast("The note was sent to the recording.");
      });
    });
  }

  reset(activity) {
    this.#activity = activity;
    this.#status = {};
    this.#track = [];
    this.#frameHistory = [];
    this.#lastTrial = undefined;
    this.#warnings.clear();
  }

  /** Each update has the status fields that changed. */
  applyUpdates(updates) {
    const status = this.#status;
    for (const update of updates) {
      Object.assign(status, update);
      if (update.warning) this.#warnings.add(update.warning);
      if ("step" in update || "map" in update) this.#track = [[]];
      else if ("task" in update || "motion" in update) this.#track.push([]);
      if (update.pose && status.motion === "active") this.#track.at(-1).push(update.pose);
      if (update.trial) this.#lastTrial = status.trials.find(({ number }) => number === update.trial);
      if ("time" in update) this.#frameHistory.push([status.time, status.frame_count, status.late_frame_count]);
      while (this.#frameHistory.length > 2 && this.#frameHistory[0][0] < status.time - RATE_WINDOW_S) this.#frameHistory.shift();
    }
    const trial = status.trial ? this.#lastTrial : undefined;
    this.#drawHeading();
    this.#drawProgress(trial);
    this.#drawHealth();
    this.#drawControls();
    this.#drawAlerts();
    if (status.pose) this.#map.draw(status, trial, this.#track);
  }

  #sendCommand(command) {
    return postJson("/run/command", { id: this.#activity.id, ...command });
  }

  #drawHeading() {
    const { participant, sitting, paused, pose, time = 0 } = this.#status;
    const isRehearsal = this.#activity.kind === "rehearsal";
    setText("live-title", isRehearsal ? "Rehearsal" : participant ? `${participant}, sitting ${sitting}` : "New sitting");
    getElement("rehearsal-badge").hidden = !isRehearsal;
    const [state, tone] = !pose ? ["Starting", "neutral"] : paused ? [`Paused: ${paused}`, "warning"] : ["Running", "success"];
    setText("live-state", state);
    getElement("live-state").className = `badge ${tone}`;
    setText("live-clock", `${Math.floor(time / 60)}:${String(Math.floor(time % 60)).padStart(2, "0")}`);
    getElement("live-waiting").hidden = Boolean(pose);
  }

  #drawProgress(trial) {
    const { trials = [], attempt, task, phase = "" } = this.#status;
    const betweenTitle = this.#lastTrial ? `After trial ${this.#lastTrial.number}` : "Before the trials";
    setText("live-trial", trial ? `Trial ${trial.number} of ${trials.at(-1).number}` : betweenTitle);
    const doneCount = trials.indexOf(this.#lastTrial) + (trial ? 0 : 1);
    Object.assign(getElement("live-progress"), { max: trials.length || 1, value: doneCount });
    const names = !trial ? [] : trial.practice ? ["practice"] : [trial.block, trial.route, trial.condition];
    const lines = [[...names, trial && attempt > 1 && `attempt ${attempt}`], [task, phase].map((name) => name?.replaceAll("_", " "))];
    setText("live-details", lines.map((parts) => [...new Set(parts)].filter(Boolean).join(" · ")).filter(Boolean).join("\n"));
  }

  #drawHealth() {
    const { tracking, time, frame_count: frameCount, late_frame_count: droppedCount } = this.#status;
    const [firstTime, firstFrameCount, firstDroppedCount] = this.#frameHistory[0] ?? [];
    setText("live-tracking", TRACKING_LABELS[tracking] ?? "–");
    getElement("live-tracking").classList.toggle("bad", Boolean(tracking) && tracking !== "ok");
    setText("live-rate", time > firstTime + 0.9 ? `${Math.round((frameCount - firstFrameCount) / (time - firstTime))} Hz` : "–");
    setText("live-dropped", `${droppedCount ?? "–"}`);
    getElement("live-dropped").classList.toggle("bad", droppedCount > firstDroppedCount);
  }

  #drawControls() {
    const { pose, interruptions = [], operator_paused: isPaused } = this.#status;
    const isDesktop = this.#activity.display === "desktop";
    setText("pause", isPaused ? "Continue" : "Pause");
    setText("stop", pose ? "Stop" : "Cancel");
    for (const id of ["pause", "realign"]) getElement(id).disabled = !pose;
    for (const id of ["redo", "skip"]) getElement(id).disabled = !interruptions.includes(id);
    // On the desktop, the keys of a note would go to the participant's window unless the sitting is paused.
    for (const id of ["note", "save-note"]) getElement(id).disabled = !pose || (isDesktop && !isPaused);
    getElement("note").placeholder = isDesktop && !isPaused ? "Pause to write a note" : "";
    getElement("desktop-hint").hidden = !isDesktop || isPaused;
  }

  #drawAlerts() {
    const { alert, tracking, paused, operator_paused: isPaused } = this.#status;
    const needsClick = this.#activity.display === "desktop" && tracking === "unfocused" && paused && !isPaused;
    const alerts = [needsClick && "Click the participant's window to continue.", alert, ...this.#warnings].filter(Boolean);
    if (alerts.join() === this.#shownAlerts) return;
    this.#shownAlerts = alerts.join();
    getElement("live-alerts").replaceChildren(...alerts.map((text) => createElement("p", { class: "notice warning" }, text)));
  }
}
