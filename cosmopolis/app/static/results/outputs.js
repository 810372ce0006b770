// The forms of the report, export and fit.
import { confirmAction, runExclusively } from "../dom.js";
import { loadFragment, makeUrl, postJson } from "../requests.js";
import { refreshJobs, startJob, watchJob } from "./jobs.js";
import { createNotice } from "./tables.js";

for (const card of document.querySelectorAll(".output-card")) {
  const { name } = card.dataset;
  const form = card.querySelector("form");
  const files = card.querySelector(".files");
  const loadFiles = () => loadFragment(files, makeUrl("/results/files", { name }));
  let isRunning = false;

  watchJob(name, card, ({ state }, messages) => {
    if (isRunning && state === "finished") messages.prepend(createNotice("success", `The ${name} is ready.`));
    if (isRunning || state === "finished") loadFiles();
    isRunning = state === "running";
    form.querySelector("button").ariaDisabled = isRunning ? "true" : null;
  });

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    runExclusively(event.submitter, async () => {
      if (isRunning) return;
      await loadFiles();
      const overwrite = files.childElementCount > 0;
      const content = `The earlier ${name} in the study directory is replaced once the new one is complete.`;
      if (overwrite && !(await confirmAction({ title: `Replace the ${name}?`, content, confirmLabel: "Replace" }))) return;
      const values = Object.fromEntries([...new FormData(document.getElementById("selection")), ...new FormData(form)]);
      await startJob(name, () => postJson("/results/start", { ...values, name, overwrite }));
    });
  });
}

refreshJobs();
