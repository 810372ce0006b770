// The list of participants: its filter, and the data quality, which takes longer to read than the list.
import { runExclusively, showToast } from "../dom.js";
import { postJson } from "../requests.js";
import { createNotice, formatNumber, formatShare } from "./tables.js";

const rows = [...document.querySelectorAll("#participants tbody tr")];

document.getElementById("filter")?.addEventListener("input", ({ target }) => {
  const text = target.value.trim().toLowerCase();
  for (const row of rows) row.hidden = ![...row.cells].some((cell) => cell.textContent.toLowerCase().includes(text));
  document.getElementById("no-match").textContent = rows.every((row) => row.hidden) ? "No participant matches." : "";
});

document.getElementById("lift-erasure").addEventListener("submit", (event) => {
  event.preventDefault();
  const code = event.target.elements.code.value;
  runExclusively(event.submitter, async () => {
    await postJson("/results/lift-erasure", { code });
    showToast(`Recordings and tracks of ${code} are accepted again.`);
  });
});

async function loadQuality() {
  const status = await postJson("/results/quality").finally(() => document.getElementById("quality-status")?.remove());
  const rowsByCode = new Map(rows.map((row) => [row.dataset.code, row]));
  for (const { participant, late_frames, tracking_loss } of status.rows) {
    const row = rowsByCode.get(participant);
    row?.querySelector(".late-frames").append(formatShare(late_frames));
    row?.querySelector(".tracking-loss").append(formatNumber(tracking_loss, " s"));
  }
  document.getElementById("warnings").append(...status.warnings.map((text) => createNotice("warning", text)));
}

loadQuality();
