// The map's tools. Each says which kinds of target it takes, and turns an activated target into an edit of the draft.
import { createElement } from "../dom.js";
import { findStreet, measureDistance } from "./map-geometry.js";
import { chooseName } from "./values.js";

/** Round to a power of ten that is a few pixels long, so that the file gets short numbers. */
function roundPoint(point, unit) {
  const step = 10 ** Math.round(Math.log10(4 * unit));
  return point.map((value) => +(Math.round(value / step) * step).toFixed(2));
}

function createSelect(label, entries, selectedValue, onSelect) {
  const options = entries.map(([value, text]) => createElement("option", { selected: value === selectedValue }, text));
  return createElement("select", { "aria-label": label, onchange: ({ target }) => onSelect(entries[target.selectedIndex][0]) }, options);
}

function createRouteSelect(editor, label, extraEntries) {
  const entries = [...Object.keys(editor.getStudyTable("routes")).map((name) => [name, name]), ...extraEntries];
  return entries.length ? createSelect(label, entries, editor.routeName, (name) => editor.selectRoute(name)) : null;
}

const hasStarted = (editor) => !!editor.getStudyTable("routes")[editor.routeName];
const getClosures = (editor) => editor.draft.state.map?.closures ?? [];

const move = {
  label: "Move",
  getKinds: ({ anchor }) => [anchor ? "point" : "intersection"],
  getHint: ({ anchor }) => (anchor ? `Choose where ${anchor.intersection.name} goes. Escape cancels.` : "Drag an intersection to move it, or the background to pan."),
  activate(editor, target) {
    const { anchor } = editor;
    editor.anchor = anchor ? null : target;
    if (!anchor) return;
    // A coordinate that has hardly changed is kept, so that a street can be moved along one axis only.
    const point = roundPoint(target.point, editor.map.unit).map((value, axis) =>
      Math.abs(target.point[axis] - anchor.point[axis]) < 1.5 * editor.map.unit ? anchor.point[axis] : value,
    );
    editor.draft.applyEdits([{ action: "move_intersection", name: anchor.intersection.name, point }]);
  },
  listSketchLines({ anchor, geometry }, [x, y]) {
    const [west, south, east, north] = geometry.bounds;
    if (geometry.is_grid) return [[[x, south], [x, north]], [[west, y], [east, y]]];
    const { name } = anchor.intersection;
    const streets = geometry.streets.filter((street) => street.from === name || street.to === name);
    return streets.map((street) => [street.points.at(street.from === name ? 1 : -2), [x, y]]);
  },
};

const draw = {
  label: "Draw",
  getKinds: () => ["intersection", "street", "point"],
  getHint: ({ anchor }) => (anchor ? "Click where the street ends. Escape cancels." : "Click where a new street begins: at an intersection, on a street or in the open."),
  activate(editor, target) {
    const { anchor } = editor;
    editor.anchor = anchor ? null : target;
    if (!anchor || !measureDistance(anchor.point, target.point)) return;
    const [start, end] = [anchor, target].map(({ intersection, street, point }) => intersection?.name ?? (street ? point : roundPoint(point, editor.map.unit)));
    editor.draft.applyEdits([{ action: "add_street", start, end }]);
  },
  listSketchLines({ anchor: { point: start }, geometry }, [x, y]) {
    const isHorizontal = Math.abs(x - start[0]) > Math.abs(y - start[1]);
    return [[start, !geometry.is_grid ? [x, y] : isHorizontal ? [x, start[1]] : [start[0], y]]];
  },
};

const erase = {
  label: "Erase",
  getKinds: () => ["street"],
  getHint: () => "Click a street to remove it from the town.",
  activate: (editor, { street }) => editor.draft.applyEdits([{ action: "remove_street", source: street.from, target: street.to }]),
};

const route = {
  label: "Route",
  getKinds: () => ["intersection"],
  createControl: (editor) => createRouteSelect(editor, "Route to edit", [["", "New route"]]),
  getHint: (editor) => (hasStarted(editor) || editor.anchor ? "Click where the route goes next. A click on its goal takes back a move." : "Click the start of the route."),
  activate(editor, target) {
    if (!hasStarted(editor) && !editor.anchor && !editor.draft.pendingCount) return void (editor.anchor = target);
    const start = editor.anchor?.intersection.name;
    editor.anchor = null;
    let { routeName } = editor;
    editor.draft.applyEdits(() => {
      routeName ||= start ? chooseName("r", Object.keys(editor.getStudyTable("routes"))) : editor.routeName;
      if (!start && !editor.getStudyTable("routes")[routeName]) {
        editor.anchor = target;
        return [];
      }
      editor.routeName = routeName;
      return [{ action: "extend_route", name: routeName, start, end: target.intersection.name }];
    });
  },
};

const landmark = {
  label: "Landmark",
  getKinds: () => ["intersection", "street"],
  createControl(editor) {
    const oninput = ({ target }) => (editor.landmarkName = target.value.trim() || target.placeholder);
    // The name is a placeholder, because the browser lists only those suggestions that match an input's value.
    return createElement("input", { type: "text", list: "landmark-names", "aria-label": "Landmark to place", placeholder: editor.landmarkName, oninput });
  },
  getHint: () => "Choose a landmark, and click an intersection or a street. A second click removes it.",
  activate(editor, { intersection, street }) {
    const { landmarkName } = editor;
    editor.draft.applyEdits(() => {
      const placed = editor.getStudyTable("landmarks", "place");
      const isTarget = (key) => (street ? findStreet({ streets: [street] }, key.split(/\s+/)) : key.toLowerCase() === intersection.name.toLowerCase());
      const targetKey = Object.keys(placed).find(isTarget) ?? intersection?.name ?? `${street.from} ${street.to}`;
      const createEdit = (key, value) => ({ action: "set", path: ["landmarks", "place", key], value });
      const removals = Object.keys(placed).filter((key) => placed[key] === landmarkName).map((key) => createEdit(key, null));
      return placed[targetKey] === landmarkName ? removals : [createEdit(targetKey, landmarkName), ...removals];
    });
  },
};

const close = {
  label: "Close",
  getKinds: (editor) => (getClosures(editor).length ? ["street"] : []),
  createControl(editor) {
    const entries = getClosures(editor).map(({ label }, index) => [index, label]);
    if (editor.closureIndex >= entries.length) editor.closureIndex = 0;
    const selectClosure = (index) => {
      editor.closureIndex = index;
      editor.update();
    };
    return entries.length ? createSelect("Trials in which to close streets", entries, editor.closureIndex, selectClosure) : null;
  },
  getHint: (editor) =>
    getClosures(editor).length
      ? "Click a street to close it in these trials, or to open it again."
      : "Streets are closed in a task such as go_to. Add one to a block; if its closures are in a table file, copy the rows into the study.",
  activate(editor, { street }) {
    const { path } = getClosures(editor)[editor.closureIndex];
    editor.draft.applyEdits([{ action: "toggle_closure", path, source: street.from, target: street.to }]);
  },
};

const view = {
  label: "View",
  getKinds: ({ geometry }) => (geometry.streets.length ? ["intersection", "street"] : ["intersection", "point"]),
  createControl: (editor) => createRouteSelect(editor, "Route whose landmarks are shown", []),
  getHint: () => "Click any spot to see what a participant sees there.",
  activate: (editor, { point, heading }) => editor.viewPanel.show(point, heading),
};

export const TOOLS = { move, draw, erase, route, landmark, close, view };
