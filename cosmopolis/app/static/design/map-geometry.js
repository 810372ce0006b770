// Hit testing on the result of `describe_map`. Lengths are in metres.

export const measureDistance = ([x1, y1], [x2, y2]) => Math.hypot(x2 - x1, y2 - y1);
export const computeHeading = ([x1, y1], [x2, y2]) => ((Math.atan2(x2 - x1, y2 - y1) * 180) / Math.PI + 360) % 360;
const interpolate = (start, end, fraction) => start.map((value, axis) => value + fraction * (end[axis] - value));

export function findMinimum(items, computeCost) {
  let [best, bestCost] = [null, Infinity];
  for (const item of items) {
    const cost = computeCost(item);
    if (cost < bestCost) [best, bestCost] = [item, cost];
  }
  return best;
}

const listSegments = ({ points }) => points.slice(1).map((end, index) => [points[index], end]);

/** Return the point of a street's centre line that is nearest to `point`, and the street's heading there. */
function projectOnStreet(street, point) {
  const projections = listSegments(street).map(([start, end]) => {
    const dot = (point[0] - start[0]) * (end[0] - start[0]) + (point[1] - start[1]) * (end[1] - start[1]);
    const fraction = Math.min(Math.max(dot / measureDistance(start, end) ** 2 || 0, 0), 1);
    return { street, point: interpolate(start, end, fraction), heading: computeHeading(start, end) };
  });
  return findMinimum(projections, (projection) => measureDistance(projection.point, point));
}

export function findMidpoint(street) {
  const segments = listSegments(street);
  let remaining = segments.reduce((sum, segment) => sum + measureDistance(...segment), 0) / 2;
  for (const segment of segments) {
    const length = measureDistance(...segment);
    if (remaining <= length) return interpolate(...segment, remaining / length);
    remaining -= length;
  }
  return street.points[0];
}

export function findStreet(geometry, names) {
  const key = names.map((name) => name.toLowerCase()).sort().join(" ");
  return geometry.streets.find((street) => [street.from.toLowerCase(), street.to.toLowerCase()].sort().join(" ") === key);
}

/**
 * Return the target at `point` among `kinds`: { intersection, point }, { street, point, heading }, or { point } in the
 * open. Return null if there is none within `tolerance`.
 */
export function findTarget(geometry, point, kinds, tolerance) {
  const intersection = findMinimum(geometry.intersections, (candidate) => measureDistance(candidate.point, point));
  const projections = geometry.streets.map((street) => projectOnStreet(street, point));
  const projection = findMinimum(projections, (candidate) => measureDistance(candidate.point, point));
  const radius = Math.max(tolerance, (projection?.street.width ?? 0) / 2);
  if (kinds.includes("intersection") && measureDistance(intersection.point, point) <= radius) {
    return { intersection, point: intersection.point };
  }
  if (kinds.includes("street") && projection && measureDistance(projection.point, point) <= radius) return projection;
  return kinds.includes("point") ? { point } : null;
}

/** Return the nearest of `points` that lies from `origin` in the unit `direction`, or null. */
export function findNextPoint(points, origin, [east, north]) {
  return findMinimum(points, ([x, y]) => {
    const along = (x - origin[0]) * east + (y - origin[1]) * north;
    const across = Math.abs((x - origin[0]) * north - (y - origin[1]) * east);
    return along > 1e-3 && across <= 3 * along ? along + 2 * across : Infinity;
  });
}
