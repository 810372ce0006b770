// An SVG map of a city, with pan and zoom by mouse and keyboard.
//
// The interface is in metres, with x east and y north. SVG user units are metres too, with y negated. During a gesture
// only a CSS transform changes, which needs no repaint; the SVG is twice the container's size, to have a margin to show.
import { createElement, createSvgElement } from "./dom.js";

const REPAINT_DELAY_MS = 120;
const DRAG_THRESHOLD_PX = 4;
const KEY_STEP_PX = 60;
const ZOOM_STEP = 1.5;
const LABEL_SPACING_PX = 34;
const MAX_LABEL_COUNT = 400;

/** Return the SVG path data of a list of polylines, each a list of [x, y]. */
export function formatPath(polylines, isClosed = false) {
  const formatPolyline = (points) => `M${points.map(([x, y]) => `${x} ${-y}`).join("L")}${isClosed ? "Z" : ""}`;
  return polylines.filter((points) => points.length).map(formatPolyline).join("");
}

export function createPolyline(points, className) {
  return createSvgElement("path", { class: className, d: formatPath([points]) });
}

/** Create a group at `point` whose children are in screen pixels, with y down, at any zoom. */
export function createMarker(point, attributes, ...children) {
  const className = `map-marker ${attributes.class ?? ""}`;
  const marker = createSvgElement("g", { ...attributes, class: className }, createSvgElement("g", {}, ...children));
  moveMarker(marker, point);
  return marker;
}

/** `heading` is in degrees clockwise from north. */
export function moveMarker(marker, [x, y], heading = 0) {
  marker.setAttribute("transform", `translate(${x} ${-y}) rotate(${heading})`);
}

/** Dispatches "map-click" (detail: point, target, source event) and "map-view" (after each repaint). */
export class CityMap extends EventTarget {
  center = [0, 0];
  /** Metres per screen pixel. */
  unit = 1;
  geometry = null;
  #painted = null;
  #repaintTimer = 0;
  #isFitted = true;
  #isDragging = false;
  #size = [1, 1];
  #base = createSvgElement("g", { class: "map-base" });
  #labels = createSvgElement("g", { class: "map-labels", "aria-hidden": "true" });
  #scaleBar = createElement("div", { class: "map-scale" });
  #attribution = createElement("div", { class: "map-attribution" });

  constructor(container, { label = "Map", showsNames = true } = {}) {
    super();
    Object.assign(this, { container, showsNames, svg: createSvgElement("svg", {}, this.#base, this.#labels) });
    container.classList.add("city-map");
    Object.assign(container, { tabIndex: 0, role: "application" });
    container.ariaLabel = `${label}. Arrow keys pan, plus and minus zoom, and 0 shows everything.`;
    const createButton = (text, name, onclick) =>
      createElement("button", { type: "button", "aria-label": name, title: name, onclick }, text);
    const controls = createElement(
      "div",
      { class: "map-controls" },
      createButton("+", "Zoom in", () => this.zoomBy(ZOOM_STEP)),
      createButton("−", "Zoom out", () => this.zoomBy(1 / ZOOM_STEP)),
      createButton("Fit", "Fit the whole city", () => this.fitBounds()),
    );
    container.append(this.svg, controls, this.#scaleBar, this.#attribution);
    this.svg.addEventListener("pointerdown", (event) => this.#startDrag(event));
    container.addEventListener("wheel", (event) => this.#handleWheel(event), { passive: false });
    container.addEventListener("keydown", (event) => this.#handleKey(event));
    new ResizeObserver(() => (this.#isFitted ? this.fitBounds() : this.#repaint())).observe(container);
  }

  /** Draw the result of `cosmopolis.describe_map`. Layers are kept. */
  setGeometry(geometry, { keepsView = false } = {}) {
    this.geometry = geometry;
    this.#base.replaceChildren(
      createSvgElement("path", { class: "map-buildings", d: formatPath(geometry.buildings, true) }),
      createSvgElement("path", { class: "map-walkable", d: formatPath(geometry.walkable, true) }),
    );
    this.#attribution.textContent = geometry.attribution;
    if (keepsView) {
      this.#isFitted = false;
      this.#repaint();
    } else this.fitBounds();
  }

  /** Return a new group above the city and the earlier layers, and below the intersections' names. */
  addLayer(className = "") {
    return this.svg.insertBefore(createSvgElement("g", { class: className }), this.#labels);
  }

  /** Show [west, south, east, north], by default the whole city. */
  fitBounds(bounds) {
    if (!this.geometry) return;
    const [west, south, east, north] = bounds ?? this.geometry.bounds;
    const { clientWidth, clientHeight } = this.container;
    this.center = [(west + east) / 2, (south + north) / 2];
    this.unit = 1.15 * Math.max((east - west) / (clientWidth || 1), (north - south) / (clientHeight || 1), 1e-4);
    this.#isFitted = !bounds;
    this.#repaint();
  }

  setView(center, unit = this.unit) {
    Object.assign(this, { center, unit });
    this.#isFitted = false;
    if (!this.#painted) return;
    const scale = this.#painted.unit / unit;
    const shift = [(this.#painted.center[0] - center[0]) / unit, (center[1] - this.#painted.center[1]) / unit];
    clearTimeout(this.#repaintTimer);
    if (shift.some((pixels, axis) => Math.abs(pixels) > (scale - 0.5) * this.#size[axis])) return this.#repaint();
    this.svg.style.transform = `translate(${shift[0]}px, ${shift[1]}px) scale(${scale})`;
    if (!this.#isDragging) this.#repaintTimer = setTimeout(() => this.#repaint(), REPAINT_DELAY_MS);
  }

  /** Zoom in by `factor`, with `anchor` fixed on the screen. */
  zoomBy(factor, anchor = this.center) {
    const unit = Math.min(Math.max(this.unit / factor, 1e-4), 100);
    this.setView(anchor.map((value, axis) => value + ((this.center[axis] - value) * unit) / this.unit), unit);
  }

  /** Return the [x, y] in metres under a pointer event. */
  getPoint({ clientX, clientY }) {
    const box = this.container.getBoundingClientRect();
    return [
      this.center[0] + (clientX - box.left - box.width / 2) * this.unit,
      this.center[1] - (clientY - box.top - box.height / 2) * this.unit,
    ];
  }

  /** Return whether `point` is within `fraction` of the container's size, around its centre. */
  isInView(point, fraction = 1) {
    return point.every((value, axis) => Math.abs(value - this.center[axis]) <= (fraction * this.#size[axis] * this.unit) / 2);
  }

  #repaint() {
    clearTimeout(this.#repaintTimer);
    if (!this.geometry) return;
    const { center, unit } = this;
    this.#size = [this.container.clientWidth, this.container.clientHeight];
    const [width, height] = this.#size.map((pixels) => pixels * unit);
    this.#painted = { center, unit };
    this.svg.setAttribute("viewBox", `${center[0] - width} ${-center[1] - height} ${2 * width} ${2 * height}`);
    this.svg.style.transform = "";
    this.svg.style.setProperty("--unit", unit);
    this.#labels.replaceChildren(...(this.showsNames ? this.#createLabels() : []));
    const power = 10 ** Math.floor(Math.log10(120 * unit));
    const length = power * [5, 2, 1].find((factor) => factor * power <= 120.001 * unit);
    this.#scaleBar.textContent = `${+length.toPrecision(1)} m`;
    this.#scaleBar.style.width = `${length / unit}px`;
    this.dispatchEvent(new Event("map-view"));
  }

  /** Label the intersections near the view, except those whose labels would overlap. */
  #createLabels() {
    const candidates = this.geometry.intersections.filter(({ point }) => this.isInView(point, 1.5));
    if (candidates.length > MAX_LABEL_COUNT) return [];
    const spacing = LABEL_SPACING_PX * this.unit;
    const labelled = [];
    for (const candidate of candidates) {
      const [x, y] = candidate.point;
      const overlaps = ({ point }) => Math.abs(point[0] - x) < spacing && Math.abs(point[1] - y) < spacing / 2;
      if (!labelled.some(overlaps)) labelled.push(candidate);
    }
    return labelled.map(({ name, point }) => createMarker(point, {}, createSvgElement("text", {}, name)));
  }

  /** An element of a layer keeps a drag for itself by calling preventDefault on its pointerdown event. */
  #startDrag(start) {
    if (start.defaultPrevented || start.button > 1) return;
    const anchor = this.getPoint(start);
    const listeners = new AbortController();
    let hasMoved = false;
    const handleMove = (event) => {
      hasMoved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > DRAG_THRESHOLD_PX;
      this.#isDragging = hasMoved;
      if (hasMoved) this.setView(this.getPoint(event).map((value, axis) => this.center[axis] + anchor[axis] - value));
    };
    const handleRelease = (event) => {
      listeners.abort();
      this.#isDragging = false;
      if (hasMoved) this.#repaint();
      if (hasMoved || event.type === "pointercancel") return;
      this.dispatchEvent(new CustomEvent("map-click", { detail: { point: anchor, target: start.target, source: event } }));
    };
    this.svg.setPointerCapture(start.pointerId);
    this.svg.addEventListener("pointermove", handleMove, listeners);
    for (const type of ["pointerup", "pointercancel"]) this.svg.addEventListener(type, handleRelease, listeners);
  }

  #handleWheel(event) {
    event.preventDefault();
    this.zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), this.getPoint(event));
  }

  #handleKey(event) {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    if (step) this.setView(this.center.map((value, axis) => value + step[axis] * KEY_STEP_PX * this.unit));
    else if (event.key === "+" || event.key === "=") this.zoomBy(ZOOM_STEP);
    else if (event.key === "-") this.zoomBy(1 / ZOOM_STEP);
    else if (event.key === "0") this.fitBounds();
    else return;
    event.preventDefault();
  }
}
