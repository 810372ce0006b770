// The first-person picture of a spot, which follows the draft as it is edited.
import { createElement } from "../dom.js";
import { RequestError } from "../requests.js";
import { createIconButton } from "./schema-form.js";

const TURN_STEP = 45;

export class ViewPanel {
  /** The `point` and `heading` that are shown, or null. */
  view = null;
  #requestKey = "";
  #isRendering = false;
  #figure = document.getElementById("view");
  #image = createElement("img", { width: 800, height: 450, hidden: true });
  #status = createElement("span", { role: "status" });

  constructor(editor) {
    this.editor = editor;
    const createButton = (symbol, label, action) =>
      createIconButton(symbol, label, () => {
        action();
        editor.update();
      });
    const turnBy = (angle) => (this.view.heading = (this.view.heading + angle + 360) % 360);
    const closePanel = () => {
      this.view = null;
      editor.map.container.focus();
    };
    const caption = createElement(
      "figcaption", {},
      createButton("↶", "Turn left", () => turnBy(-TURN_STEP)),
      createButton("↷", "Turn right", () => turnBy(TURN_STEP)),
      this.#status,
      createButton("⤢", "Change the picture's size", () => this.#figure.classList.toggle("large")),
      createButton("×", "Close the picture", closePanel),
    );
    this.#figure.append(createElement("div", { class: "picture" }, this.#image), caption);
  }

  /** Look from `point`. In a street, face whichever of its two directions is nearer to the last heading. */
  show(point, streetHeading) {
    let heading = this.view?.heading ?? 0;
    if (streetHeading !== undefined) {
      heading = (streetHeading + (Math.cos(((streetHeading - heading) * Math.PI) / 180) < -1e-6 ? 180 : 0)) % 360;
    }
    this.view = { point, heading };
    this.#requestKey = "";
  }

  /** Render the view unless it is up to date. Only one request runs at a time. */
  async update() {
    this.#figure.hidden = !this.view;
    if (!this.view || this.#isRendering) return;
    const { draft, routeName } = this.editor;
    const view = { ...this.view, route: routeName || null };
    const key = JSON.stringify([view, draft.state.texts]);
    if (key === this.#requestKey) return;
    this.#requestKey = key;
    this.#isRendering = true;
    this.#figure.ariaBusy = "true";
    this.#status.replaceChildren(createElement("span", { class: "spinner" }), " Rendering");
    try {
      this.#image.src = await draft.post("view", { view });
      this.#image.hidden = false;
      this.#status.textContent = `At ${view.point.map((value) => +value.toFixed(1)).join(", ")}, heading ${Math.round(view.heading)}°`;
      this.#image.alt = `A participant's view. ${this.#status.textContent}`;
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      this.#image.hidden = true;
      this.#status.textContent = error.problems[0].file ? "The picture returns when the problems are corrected." : error.message;
    } finally {
      this.#isRendering = false;
      this.#figure.ariaBusy = null;
    }
    this.update();
  }
}
