// One participant: the table of attempts, the selected attempt's track, and the decisions.
import { CityMap, createMarker, createPolyline } from "../city-map.js";
import { createElement, createSvgElement, runExclusively } from "../dom.js";
import { makeUrl, postJson, RequestError } from "../requests.js";
import { createTableSections, formatNumber, formatShare } from "./tables.js";

const person = JSON.parse(document.getElementById("person").textContent);
const SYMBOLS = {
  Track: ["path", { class: "map-track", d: "M-9 0H9" }],
  Route: ["path", { class: "map-route", d: "M-10 0H10" }],
  Start: ["circle", { class: "track-start", r: 5 }],
  End: ["rect", { class: "track-end", x: -4, y: -4, width: 8, height: 8 }],
  Goal: ["path", { class: "track-goal", d: "M0-11 3-4 10-3.5 4.5 1.5 6.5 9 0 5-6.5 9-4.5 1.5-10-3.5-3-4Z" }],
};
let selectedAttempt = null;
let trialToExclude = null;
let isDecisionSent = false;

function createOutcome({ exclusion, status, success }) {
  const createBadge = (tone, text) => createElement("span", { class: `badge ${tone}` }, text);
  if (exclusion === "excluded_trial") return createBadge("warning", "excluded");
  if (exclusion === "practice") return createBadge("neutral", exclusion);
  if (status !== "completed") return createBadge("warning", status);
  if (exclusion && exclusion !== "excluded_participant") return createBadge("warning", `excluded: ${exclusion.replace("_", " ")}`);
  if (success === null) return createBadge("neutral", status);
  return success ? createBadge("success", "reached") : createBadge("error", "not reached");
}

function nameAttempt({ trial, attempt }) {
  return `Trial ${trial}${attempt > 1 ? `, attempt ${attempt}` : ""}`;
}

function describeTrial({ block, route, condition }) {
  return [...new Set([route || block, condition])].filter(Boolean).join(" · ");
}

function showAttempts() {
  const table = document.getElementById("attempts");
  const createButton = (attempt) => {
    const attributes = { type: "button", class: "quiet small", "aria-label": nameAttempt(attempt) };
    return createElement("button", attributes, nameAttempt(attempt).replace("Trial ", ""));
  };
  const qualityColumns = [
    ["Late frames", (row) => formatShare(row.late_share), "number"],
    ["Tracking loss", (row) => formatNumber(row.tracking_loss, " s"), "number"],
    ["Pauses", (row) => row.pauses, "number"],
  ];
  const columns = [
    ["Trial", createButton],
    ["Design", describeTrial],
    ["Outcome", createOutcome],
    ["Time", (row) => formatNumber(row.latency, " s"), "number"],
    ["Path", (row) => formatNumber(row.path_length, " m"), "number"],
    ...(person.source === "imported" ? [] : qualityColumns),
  ];
  table.append(...createTableSections(columns, person.attempts));
  const rows = [...table.tBodies[0].rows];
  const map = new CityMap(document.getElementById("map"), { label: "The trial’s track", showsNames: false });
  const layer = map.addLayer();

  function selectAttempt(index) {
    selectedAttempt = person.attempts[index];
    rows.forEach((row, other) => (row.ariaCurrent = other === index ? "true" : null));
    history.replaceState(null, "", `#${index}`);
    if (map.geometry !== person.maps[selectedAttempt.map]) map.setGeometry(person.maps[selectedAttempt.map]);
    drawAttempt(map, layer, selectedAttempt);
  }

  rows.forEach((row, index) => {
    row.addEventListener("click", () => selectAttempt(index));
    row.addEventListener("keydown", (event) => {
      const button = rows[index + { ArrowDown: 1, ArrowUp: -1 }[event.key]]?.querySelector("button");
      if (!button) return;
      event.preventDefault();
      button.focus();
      button.click();
    });
  });
  const index = Number(location.hash.slice(1));
  selectAttempt(index in rows ? index : 0);
}

function drawAttempt(map, layer, attempt) {
  const { track, route_points: route, goal_point: goal } = attempt;
  const points = { Goal: goal, Start: track[0]?.[0], End: track.at(-1)?.at(-1) };
  const markers = Object.entries(points).filter(([, point]) => point);
  layer.replaceChildren(
    ...track.map((line) => createPolyline(line, "map-track")),
    createPolyline(route, "map-route"),
    ...markers.map(([name, point]) => createMarker(point, {}, createSvgElement(...SYMBOLS[name]))),
  );
  fitPoints(map, [...track.flat(), ...route, ...(goal ? [goal] : [])]);
  const createEntry = (name) => {
    const attributes = { viewBox: "-11 -11 22 22", width: 20, height: 20, "aria-hidden": "true" };
    return createElement("span", {}, createSvgElement("svg", attributes, createSvgElement(...SYMBOLS[name])), name);
  };
  const isShown = { ...points, Track: track.length, Route: route.length };
  const entries = Object.keys(SYMBOLS).filter((name) => isShown[name]).map(createEntry);
  document.getElementById("legend").replaceChildren(...entries, track.length ? "" : "This attempt has no scored walk to draw.");
  document.getElementById("track-title").textContent = nameAttempt(attempt);
  const isExcluded = person.decisions.some(({ action, trial }) => action === "exclude" && trial === attempt.trial);
  document.getElementById("exclude-trial").disabled = isExcluded;
}

/** Show the whole city, unless `points` cover only a small part of it. */
function fitPoints(map, points) {
  const findExtreme = (choose, axis) => points.reduce((value, point) => choose(value, point[axis]), points[0]?.[axis]);
  const [west, south, east, north] = [Math.min, Math.max].flatMap((choose) => [0, 1].map((axis) => findExtreme(choose, axis)));
  const size = Math.max(east - west, north - south, 60);
  const { bounds } = map.geometry;
  const isSmall = 3 * size < Math.max(bounds[2] - bounds[0], bounds[3] - bounds[1]);
  map.fitBounds(isSmall ? [west - size / 4, south - size / 4, east + size / 4, north + size / 4] : undefined);
}

/** Send a decision, and load the page that shows its result. */
function sendDecision(button, decision) {
  return runExclusively(button, async () => {
    if (isDecisionSent) return;
    const code = await postJson("/results/decision", { code: person.participant, revision: person.revision, ...decision });
    isDecisionSent = true;
    if (code === person.participant) location.reload();
    else location.replace(code === null ? makeUrl("/results") : makeUrl("/results/participant", { code }));
  });
}

for (const button of document.querySelectorAll("[data-open]")) {
  button.addEventListener("click", () => {
    const dialog = document.getElementById(button.dataset.open);
    trialToExclude = button.id === "exclude-trial" ? selectedAttempt.trial : null;
    const subject = `${trialToExclude ? `trial ${trialToExclude} of ` : ""}${person.participant}`;
    document.getElementById("exclude-title").textContent = `Exclude ${subject}`;
    dialog.querySelector("form").reset();
    dialog.querySelector(".field-error").textContent = "";
    dialog.showModal();
  });
}

for (const dialog of document.querySelectorAll("main dialog")) {
  dialog.querySelector("[data-close]").addEventListener("click", () => dialog.close());
  dialog.addEventListener("submit", async (event) => {
    event.preventDefault();
    const { reason, confirmation } = Object.fromEntries(new FormData(event.target));
    const changedFields = [...dialog.querySelectorAll("[data-original]")].filter((field) => field.value !== field.dataset.original);
    const changes = Object.fromEntries(changedFields.map((field) => [field.name, field.value]));
    try {
      await sendDecision(event.submitter, { action: dialog.id, trial: trialToExclude, reason, confirmation, changes });
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      dialog.querySelector(".field-error").textContent = error.message;
    }
  });
}

for (const button of document.querySelectorAll("[data-undo]")) {
  const decision = { action: button.dataset.undo, trial: Number(button.dataset.trial) || null, undo: true };
  button.addEventListener("click", () => sendDecision(button, decision));
}

if (person.attempts.length) showAttempts();
