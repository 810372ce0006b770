// Requests to the app's server. A RequestError that no caller catches is shown as a toast by shell.js.
import { confirmAction, createElement } from "./dom.js";

export class RequestError extends Error {
  /** `problems` has the `file`, `key`, `message` and whole `text` of each problem, or is a single message. */
  constructor(problems) {
    const list = typeof problems === "string" ? [{ file: "", key: "", message: problems, text: problems }] : problems;
    super(list.map((problem) => problem.text).join("\n"));
    this.problems = list;
  }
}

/** Return the URL of `path` with `query` and the open study. */
export function makeUrl(path, query = {}) {
  const url = new URL(path, location.origin);
  const study = new URLSearchParams(location.search).get("study");
  if (study && !url.searchParams.has("study")) url.searchParams.set("study", study);
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  return url.href;
}

/** Call fetch, and return the Response or throw a RequestError. The user is asked about an unapproved plugin. */
export async function sendRequest(path, options = {}) {
  const response = await fetch(makeUrl(path), options).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new RequestError("Cosmopolis is not running. Open it again with its launcher.");
  });
  if (!response.ok) throw new RequestError(`The request failed (${response.status}): ${await response.text()}`);
  if (!response.headers.has("Cosmopolis-Error")) return response;
  const { plugin, problems } = await response.json();
  if (!plugin) throw new RequestError(problems);
  await requestPluginApproval(plugin);
  return sendRequest(path, options);
}

export async function postJson(path, body = {}, options = {}) {
  return (await sendRequest(path, { method: "POST", body: JSON.stringify(body), ...options })).json();
}

/** Replace the children of `element` with the template fragment that `path` renders. */
export async function loadFragment(element, path) {
  element.innerHTML = await (await sendRequest(path)).text();
}

const pendingApprovals = new Map();

/** Concurrent requests that need the same plugin share one dialog. */
export function requestPluginApproval(plugin) {
  if (!pendingApprovals.has(plugin.digest)) {
    pendingApprovals.set(plugin.digest, showPluginDialog(plugin).finally(() => pendingApprovals.delete(plugin.digest)));
  }
  return pendingApprovals.get(plugin.digest);
}

async function showPluginDialog({ name, source, digest }) {
  const warning = `The plugin ${name} is new or has changed. It is a Python program, and can read, change and delete
    anything that you can. Allow it only if you trust its author.`;
  const listing = createElement("pre", { tabindex: 0, role: "region", "aria-label": "Source code" }, source);
  const isApproved = await confirmAction({
    title: "This study has a plugin",
    content: [createElement("p", {}, warning), listing],
    confirmLabel: "Allow this plugin",
    isDangerous: true,
    isWide: true,
  });
  if (!isApproved) throw new RequestError(`The plugin ${name} was not allowed, so it was not run.`);
  await postJson("/approve-plugin", { digest });
}
