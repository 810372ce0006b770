// The live view's map: the trial's route, the track that has been walked, and the participant.
import { CityMap, createMarker, createPolyline, formatPath, moveMarker } from "../city-map.js";
import { createSvgElement } from "../dom.js";

const STAR_PATH = "M0-12L3.2-4.2L11.4-3.7L5.1 1.7L7.1 9.7L0 5.4L-7.1 9.7L-5.1 1.7L-11.4-3.7L-3.2-4.2Z";
const MAX_WHOLE_CITY_EXTENT_M = 500;
const TRIAL_MARGIN_M = 40;

export class LiveMap {
  #map;
  #planLayer;
  #track = createPolyline([], "map-track");
  #position = createMarker([0, 0], { class: "live-position" }, createSvgElement("path", { d: "M0-13L10 11L0 6L-10 11Z" }));
  #drawnTrial;

  constructor(container) {
    this.#map = new CityMap(container, { label: "Map of the trial" });
    this.#planLayer = this.#map.addLayer();
    this.#map.addLayer().append(this.#track, this.#position);
  }

  /** `track` is a list of polylines. */
  draw(status, trial, track) {
    const geometry = status.maps[status.map ?? 0];
    const shownTrial = trial?.map === status.map ? trial : undefined;
    if (geometry !== this.#map.geometry || shownTrial !== this.#drawnTrial) {
      if (geometry !== this.#map.geometry) this.#map.setGeometry(geometry);
      this.#drawTrial((this.#drawnTrial = shownTrial));
    }
    const [x, y, heading] = status.pose;
    this.#track.setAttribute("d", formatPath(track));
    this.#position.style.display = status.map === null || !trial ? "none" : "";
    moveMarker(this.#position, [x, y], heading);
    if (status.motion && !this.#map.isInView([x, y])) this.#map.setView([x, y]);
  }

  #drawTrial(trial) {
    this.#planLayer.replaceChildren();
    if (!trial) return;
    this.#planLayer.append(createPolyline(trial.path, "map-route"), ...trial.closed.map((line) => createPolyline(line, "map-closed")));
    if (trial.start) this.#planLayer.append(createMarker(trial.start, { class: "live-start" }, createSvgElement("circle", { r: 7 })));
    if (trial.goal) this.#planLayer.append(createMarker(trial.goal, { class: "live-goal" }, createSvgElement("path", { d: STAR_PATH })));
    const [west, south, east, north] = this.#map.geometry.bounds;
    const points = [...trial.path, trial.start, trial.goal].filter(Boolean);
    if (Math.max(east - west, north - south) > MAX_WHOLE_CITY_EXTENT_M && points.length) {
      const axes = [0, 1].map((axis) => points.map((point) => point[axis]));
      this.#map.fitBounds([
        ...axes.map((values) => Math.min(...values) - TRIAL_MARGIN_M),
        ...axes.map((values) => Math.max(...values) + TRIAL_MARGIN_M),
      ]);
    }
  }
}
