// The progress, cancel button and messages of jobs. The server holds their state, so every tab shows the same.
import { runExclusively } from "../dom.js";
import { postJson } from "../requests.js";
import { createNotice } from "./tables.js";

const POLL_INTERVAL_MS = 400;
const views = new Map();
let pollTimer = 0;
let latestRequestNumber = 0;

/** Show the job `name` in `container`, which holds job.html. `onChange(status, messages)` follows each new state. */
export function watchJob(name, container, onChange) {
  views.set(name, { container, onChange, state: undefined });
  const button = container.querySelector(".job-cancel");
  button.addEventListener("click", () => runExclusively(button, () => postJson("/results/cancel", { name }).then(refreshJobs)));
}

/** Await `sendStart`, which requests the job `name`, and then follow the job. */
export async function startJob(name, sendStart) {
  try {
    await sendStart();
    showStatus(views.get(name), { state: "running" });
  } finally {
    await refreshJobs();
  }
}

export async function refreshJobs() {
  clearTimeout(pollTimer);
  const requestNumber = ++latestRequestNumber;
  const statuses = await postJson("/results/jobs");
  if (requestNumber !== latestRequestNumber) return;
  for (const [name, view] of views) showStatus(view, statuses[name] ?? { state: "none" });
  if ([...views.values()].some(({ state }) => state === "running")) pollTimer = setTimeout(refreshJobs, POLL_INTERVAL_MS);
}

function showStatus(view, status) {
  const { container } = view;
  const { description = "Working", completed, total } = status.progress ?? {};
  container.querySelector(".job-step").textContent = total ? `${description}: ${completed} of ${total}` : description;
  container.querySelector("progress").value = total ? completed / total : 0;
  if (status.state === view.state) return;
  view.state = status.state;
  const progressPanel = container.querySelector(".job-progress");
  const hadFocus = progressPanel.contains(document.activeElement);
  progressPanel.hidden = status.state !== "running";
  const warnings = [...(status.warnings ?? []), ...(status.result?.warnings ?? [])];
  const messages = container.querySelector(".job-messages");
  messages.replaceChildren(
    ...(status.state === "cancelled" ? [createNotice("", "Cancelled. No partial output was kept.")] : []),
    ...(status.problems ?? []).map((problem) => createNotice("error", problem.text)),
    ...warnings.map((text) => createNotice("warning", text)),
  );
  view.onChange(status, messages);
  if (hadFocus && progressPanel.hidden) Object.assign(messages, { tabIndex: -1 }).focus();
}

addEventListener("app-quit", () => {
  clearTimeout(pollTimer);
  views.clear();
});
