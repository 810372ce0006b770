// Gestures on the map. A click and the Enter key both activate the target under the cursor, with the current tool.
import { CityMap, createMarker, createPolyline, formatPath, moveMarker } from "../city-map.js";
import { createElement, createSvgElement } from "../dom.js";
import { findMidpoint, findNextPoint, findStreet, findTarget, measureDistance } from "./map-geometry.js";
import { TOOLS } from "./map-tools.js";
import { asTable, getValue } from "./values.js";
import { ViewPanel } from "./view-panel.js";

const HIT_RADIUS_PX = 12;
const DRAG_THRESHOLD_PX = 4;
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const createCircle = (radius) => createSvgElement("circle", { r: radius });
const createText = (text, y) => createSvgElement("text", { y }, text);

export class MapEditor {
  tool = TOOLS.move;
  /** The target at which a gesture of two steps began. */
  anchor = null;
  routeName = null;
  landmarkName = "fountain";
  closureIndex = 0;
  #cursor = null;
  #cityText = null;
  #routeNames = [];

  /** `onUpdate` is called after each redraw. */
  constructor(draft, onUpdate) {
    Object.assign(this, { draft, onUpdate });
    this.map = new CityMap(document.getElementById("map"));
    this.map.container.ariaLabel = `Map. Arrow keys move the cursor to the next target, and with Shift in small steps.
      Enter uses the tool, Escape cancels, and plus and minus zoom.`;
    this.features = this.map.addLayer("features");
    this.overlay = this.map.addLayer("overlay");
    this.viewPanel = new ViewPanel(this);
    const createToolButton = ([id, tool]) =>
      createElement("button", { type: "button", class: "small", "data-tool": id, onclick: () => this.selectTool(id) }, tool.label);
    document.getElementById("tools").append(...Object.entries(TOOLS).map(createToolButton));
    const { svg, container } = this.map;
    svg.addEventListener("pointermove", (event) => event.buttons || this.#moveCursor(this.map.getPoint(event)));
    svg.addEventListener("pointerleave", () => this.anchor || this.#moveCursor(null));
    // Capturing listeners run before those of the map, which would pan.
    container.addEventListener("pointerdown", (event) => svg.contains(event.target) && this.#startDrag(event), true);
    container.addEventListener("keydown", (event) => event.target === container && this.#handleKey(event), true);
    this.map.addEventListener("map-click", ({ detail }) => this.#activateTarget(detail.point));
  }

  get geometry() {
    return this.draft.state.map?.geometry;
  }

  getStudyTable(...path) {
    return asTable(getValue(this.draft.state.values.study, path));
  }

  selectTool(id) {
    Object.assign(this, { tool: TOOLS[id], anchor: null });
    for (const button of document.querySelectorAll("[data-tool]")) button.ariaPressed = String(button.dataset.tool === id);
    this.update();
  }

  selectRoute(name) {
    Object.assign(this, { routeName: name, anchor: null });
    this.update();
  }

  /** Draw the draft's current state. */
  update() {
    if (!this.draft.state.values) return;
    const { texts, city_file } = this.draft.state;
    document.getElementById("map-message").hidden = !!this.geometry;
    this.map.container.classList.toggle("stale", !this.geometry);
    if (this.geometry && texts[city_file] !== this.#cityText) {
      this.map.setGeometry(this.geometry, { keepsView: this.#cityText !== null });
      this.#cityText = texts[city_file];
    }
    const routeNames = Object.keys(this.getStudyTable("routes"));
    const newName = routeNames.find((name) => !this.#routeNames.includes(name));
    this.#routeNames = routeNames;
    if (newName !== undefined) this.routeName = newName;
    else if (this.routeName !== "" && !routeNames.includes(this.routeName)) this.routeName = routeNames[0] ?? "";
    this.#showToolOptions();
    if (this.geometry) this.features.replaceChildren(...this.#createRoutes(), ...this.#createClosures(), ...this.#createLandmarks());
    this.#drawOverlay();
    this.viewPanel.update();
    this.onUpdate();
  }

  #showToolOptions() {
    const container = document.getElementById("tool-options");
    const hadFocus = container.contains(document.activeElement);
    if (hadFocus && document.activeElement.matches("input")) return;
    const control = this.tool.createControl?.(this);
    container.replaceChildren(...[control, createElement("p", { class: "hint" }, this.tool.getHint(this))].filter(Boolean));
    if (hadFocus) control?.focus();
  }

  #createRoutes() {
    const { routes } = this.draft.state.map;
    const selected = routes.find(({ route }) => route === this.routeName);
    if (![TOOLS.route, TOOLS.view].includes(this.tool)) return [];
    const others = createSvgElement("path", { class: "map-route other", d: formatPath(routes.map(({ points }) => points)) });
    if (!selected) return [others];
    const createEnd = (point, label, className) => createMarker(point, { class: `route-end ${className}` }, createCircle(12), createText(label, -21));
    const { points } = selected;
    return [others, createPolyline(points, "map-route selected"), createEnd(points[0], "Start", "start"), createEnd(points.at(-1), "Goal", "goal")];
  }

  #createClosures() {
    const closure = this.tool === TOOLS.close ? this.draft.state.map.closures[this.closureIndex] : null;
    const streets = (closure?.streets ?? []).map((names) => findStreet(this.geometry, names));
    return streets.flatMap((street) => [
      createPolyline(street.points, "map-route closed"),
      createMarker(findMidpoint(street), { class: "barrier" }, createCircle(9), createSvgElement("path", { d: "M-5 0H5" })),
    ]);
  }

  #createLandmarks() {
    return Object.entries(this.getStudyTable("landmarks", "place")).flatMap(([key, value]) => {
      const names = key.trim().split(/\s+/);
      const street = names.length === 2 && findStreet(this.geometry, names);
      const point = street ? findMidpoint(street) : this.geometry.intersections.find(({ name }) => name.toLowerCase() === key.toLowerCase())?.point;
      const symbol = createSvgElement("path", { d: "M0 8l5 5l-5 5l-5-5z" });
      return point ? [createMarker(point, { class: "landmark" }, symbol, createText([value].flat().join(", "), 26))] : [];
    });
  }

  #findTarget(point) {
    return point && this.geometry ? findTarget(this.geometry, point, this.tool.getKinds(this), HIT_RADIUS_PX * this.map.unit) : null;
  }

  #drawOverlay() {
    const target = this.#findTarget(this.#cursor);
    const elements = [
      target?.street && !this.tool.getKinds(this).includes("point") && createPolyline(target.street.points, "map-route highlight"),
      this.anchor && createMarker(this.anchor.point, { class: "cursor anchor" }, createCircle(13)),
      this.anchor && target && createSvgElement("path", { class: "map-route sketch", d: formatPath(this.tool.listSketchLines?.(this, target.point) ?? []) }),
      target && createMarker(target.point, { class: "cursor" }, createCircle(target.intersection ? 13 : 5)),
      !target && this.#cursor && this.map.container.matches(":focus-visible") && createMarker(this.#cursor, { class: "cursor" }, createCircle(3)),
    ];
    if (this.viewPanel.view) {
      const camera = createMarker([0, 0], { class: "camera" }, createSvgElement("path", { d: "M0 0L-28-28A40 40 0 0 1 28-28Z" }), createCircle(5));
      moveMarker(camera, this.viewPanel.view.point, this.viewPanel.view.heading);
      elements.push(camera);
    }
    this.overlay.replaceChildren(...elements.filter(Boolean));
    this.map.container.classList.toggle("has-target", !!target);
  }

  #moveCursor(point) {
    this.#cursor = point;
    this.#drawOverlay();
  }

  #activateTarget(point) {
    const target = this.#findTarget(point);
    if (!target) return;
    this.#cursor = point;
    this.tool.activate(this, target);
    this.update();
  }

  /** With the Move tool, dragging an intersection is the same as activating it and then its destination. */
  #startDrag(start) {
    const target = this.tool === TOOLS.move && !this.anchor && start.button === 0 && this.#findTarget(this.map.getPoint(start));
    if (!target) return;
    start.preventDefault();
    this.map.container.focus({ focusVisible: false });
    this.#activateTarget(target.point);
    const listeners = new AbortController();
    addEventListener("pointermove", (event) => this.#moveCursor(this.map.getPoint(event)), listeners);
    addEventListener("pointercancel", () => listeners.abort(), listeners);
    addEventListener("pointerup", (event) => {
      listeners.abort();
      const distance = measureDistance([start.clientX, start.clientY], [event.clientX, event.clientY]);
      if (this.anchor && distance > DRAG_THRESHOLD_PX) this.#activateTarget(this.map.getPoint(event));
    }, listeners);
  }

  #handleKey(event) {
    if (!this.geometry || event.ctrlKey || event.metaKey || event.altKey) return;
    const direction = DIRECTIONS[event.key];
    if (direction) this.#stepCursor(direction, event.shiftKey);
    else if (event.key === "Enter" || event.key === " ") this.#activateTarget(this.#cursor);
    else if (event.key === "Escape") {
      this.anchor = null;
      this.update();
    } else return;
    event.preventDefault();
  }

  #stepCursor(direction, isFineStep) {
    const kinds = this.tool.getKinds(this);
    const points = [
      ...(kinds.includes("intersection") ? this.geometry.intersections.map(({ point }) => point) : []),
      ...(kinds.includes("street") ? this.geometry.streets.map(findMidpoint) : []),
    ];
    const step = 10 ** Math.round(Math.log10(5 * this.map.unit)) * (isFineStep || !points.length ? 1 : 10);
    let point = this.geometry.intersections[0].point;
    if (this.#cursor) {
      const freePoint = this.#cursor.map((value, axis) => value + step * direction[axis]);
      const nextPoint = isFineStep ? freePoint : findNextPoint(points, this.#cursor, direction);
      point = nextPoint ?? (kinds.includes("point") ? freePoint : this.#cursor);
    }
    if (!this.map.isInView(point, 0.95)) this.map.setView(point);
    this.#moveCursor(point);
    const { intersection, street } = this.#findTarget(point) ?? {};
    const coordinates = point.map((value) => +value.toFixed(2)).join(", ");
    document.getElementById("cursor-status").textContent = intersection?.name ?? (street ? `Street ${street.from} to ${street.to}` : coordinates);
  }
}
