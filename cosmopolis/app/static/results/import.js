// The import form and its dry run. The files are uploaded for each job, so the server keeps no copy between the two.
import { createElement, runExclusively } from "../dom.js";
import { makeUrl, sendRequest } from "../requests.js";
import { refreshJobs, startJob, watchJob } from "./jobs.js";
import { createNotice, createTableSections, formatCount, formatNumber } from "./tables.js";

const MAX_LISTED_FILES = 10;
const form = document.getElementById("import-form");
const [previewButton, importButton] = form.querySelectorAll("button");
const preview = document.getElementById("preview");
/** Whether the form is unchanged since this tab requested the latest preview. */
let isPreviewCurrent = false;

function createTable(title, columns, rows, rowCount) {
  const caption = createElement("caption", {}, title, rows.length < rowCount && ` (the first ${rows.length} of ${rowCount})`);
  return createElement("div", { class: "card" }, createElement("table", {}, caption, createTableSections(columns, rows)));
}

function createPreview({ picture, files, trials, trial_count: trialCount }) {
  const alt = `The tracks of ${formatCount(trialCount, "trial")} over the city. The table below lists them.`;
  const fileColumns = [
    ...["File", "Format", "Time", "East", "North"].map((title) => [title, (row) => row[title.toLowerCase()]]),
    ["Metres per unit", (row) => row.scale, "number"],
    ["Rows", (row) => row.rows.toLocaleString("en"), "number"],
  ];
  const trialColumns = [
    ["Participant", (row) => row.participant],
    ["Trial", (row) => row.trial, "number"],
    ["Design", (row) => [row.trial_label, row.route || row.block].filter(Boolean).join(" · ")],
    ["Time", (row) => formatNumber(row.latency, " s"), "number"],
    ["Path", (row) => formatNumber(row.path_length, " m"), "number"],
    ["Sample rate", (row) => formatNumber(row.sample_rate, " Hz"), "number"],
    ["Missing positions", (row) => row.missing_positions, "number"],
  ];
  return [
    createElement("div", { class: "card stack" }, createElement("img", { src: picture, alt })),
    createTable("How each file was read", fileColumns, files.slice(0, MAX_LISTED_FILES), files.length),
    ...(trialCount ? [createTable("New trials", trialColumns, trials, trialCount)] : []),
  ];
}

function createSummary({ is_dry_run: isDryRun, trial_count: trialCount, participant_count: participantCount }) {
  if (!trialCount) return createNotice("", "There is nothing to add: every trial in these files has already been imported, or is left out.");
  const counts = `${formatCount(trialCount, "trial")} of ${formatCount(participantCount, "participant")}`;
  if (isDryRun) return createNotice("", `Preview of ${counts}. Nothing has been imported yet.`);
  return createNotice("success", `Imported ${counts}. `, createElement("a", { href: makeUrl("/results") }, "Show the participants"));
}

watchJob("import", document.getElementById("import-result"), ({ state, result }, messages) => {
  if (result) messages.prepend(createSummary(result));
  preview.replaceChildren(...(result?.is_dry_run ? createPreview(result) : []));
  document.getElementById("no-preview").hidden = state !== "none";
  previewButton.ariaDisabled = state === "running" ? "true" : null;
  importButton.disabled = !(isPreviewCurrent && result?.is_dry_run && result.trial_count);
});

form.addEventListener("input", () => {
  isPreviewCurrent = false;
  importButton.disabled = true;
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (previewButton.ariaDisabled) return;
  const body = new FormData(form);
  body.set("action", event.submitter.value);
  runExclusively(event.submitter, () =>
    startJob("import", async () => {
      isPreviewCurrent = false;
      await sendRequest("/results/upload", { method: "POST", body });
      isPreviewCurrent = event.submitter === previewButton;
      scrollTo(0, 0);
    }),
  );
});

refreshJobs();
