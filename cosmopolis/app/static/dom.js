// Element construction, messages and dialogs. Strings become text nodes, so users' text is never parsed as HTML.

function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

/** Create an HTML element. An attribute such as `onclick` adds a listener; false and null omit the attribute. */
export function createElement(tag, attributes = {}, ...children) {
  return populateElement(document.createElement(tag), attributes, children);
}

export function createSvgElement(tag, attributes = {}, ...children) {
  return populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Show a message. `tone` is "success", "warning" or "error"; only a success disappears by itself. */
export function showToast(text, tone = "success") {
  const container = document.getElementById("toasts");
  for (const previous of [...container.children]) if (previous.firstChild.textContent === text) previous.remove();
  const attributes = { type: "button", class: "quiet small", "aria-label": "Dismiss", onclick: () => toast.remove() };
  const content = [createElement("span", {}, text), createElement("button", attributes, "×")];
  const toast = createElement("div", { class: `notice ${tone}` }, content);
  container.append(toast);
  if (tone === "success") setTimeout(() => toast.remove(), 5000);
}

/** Show a modal dialog with `content` (text or nodes), and resolve to whether the user confirmed. */
export function confirmAction({ title, content, confirmLabel, isDangerous = false, isWide = false }) {
  const buttons = createElement(
    "div",
    { class: "row end" },
    createElement("button", { type: "button", autofocus: isDangerous, onclick: () => dialog.close() }, "Cancel"),
    createElement("button", { value: "confirm", class: isDangerous ? "primary danger" : "primary" }, confirmLabel),
  );
  const body = typeof content === "string" ? createElement("p", {}, content) : content;
  const heading = createElement("h2", {}, title);
  const form = createElement("form", { method: "dialog", class: "stack" }, heading, body, buttons);
  const dialog = createElement("dialog", { "aria-label": title, class: isWide && "wide" }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "confirm");
    });
  });
}

/** Await `action` with `button` marked as busy. A call during that time, such as a double click, is ignored. */
export async function runExclusively(button, action) {
  if (button.ariaBusy === "true") return undefined;
  button.ariaBusy = "true";
  try {
    return await action();
  } finally {
    button.ariaBusy = null;
  }
}
