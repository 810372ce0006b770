// The behaviour that every page shares.
import { confirmAction, createElement, showToast } from "./dom.js";
import { postJson, RequestError } from "./requests.js";

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof RequestError)) return;
  event.preventDefault();
  showToast(event.reason.message, "error");
});

document.getElementById("quit").addEventListener("click", async () => {
  const content = "A sitting that is running continues, and you will find it when you open Cosmopolis again.";
  if (!(await confirmAction({ title: "Quit Cosmopolis?", content, confirmLabel: "Quit" }))) return;
  await postJson("/quit");
  dispatchEvent(new Event("app-quit"));
  const message = [createElement("h1", {}, "Cosmopolis has quit"), createElement("p", {}, "You can close this tab.")];
  document.body.replaceChildren(createElement("main", { class: "narrow" }, createElement("div", { class: "empty" }, message)));
});

document.getElementById("approve-plugin")?.addEventListener("click", async ({ target }) => {
  await postJson("/approve-plugin", { digest: target.dataset.digest });
  location.reload();
});
