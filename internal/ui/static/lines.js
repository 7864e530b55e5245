// The course of each line: a segment's own, or that of a bundle at a closed box.
import { clamp } from "./plan.js";

/** @import { Looks } from "./looks.js" */
/** @import { Plan } from "./plan.js" */

// Up to this many lit segments are drawn from switch to switch, also into closed boxes.
const mostLitApart = 60;

/** @param {Box | Switch} end */
const isBox = (end) => "members" in end;

/**
 * A curve that leaves and arrives upright. Within one row it is an arch, which does not run through the switches between.
 * @param {Point} from
 * @param {Point} to
 * @param {boolean} isLevel
 * @returns {Point[]}
 */
function curve([ax, ay], [bx, by], isLevel) {
  const arch = Math.min(ay, by) - Math.min(36, 8 + Math.abs(bx - ax) / 6);
  const [first, second] = isLevel ? [arch, arch] : [ay + 0.4 * (by - ay), by - 0.4 * (by - ay)];
  return d3.range(25).map((step) => {
    const [t, s] = [step / 24, 1 - step / 24];
    return [ax + (bx - ax) * t * t * (3 - 2 * t), s ** 3 * ay + 3 * s * s * t * first + 3 * s * t * t * second + t ** 3 * by];
  });
}

/**
 * @param {Plan} plan
 * @param {Switch} from
 * @param {Switch} to
 */
export function courseOf(plan, from, to) {
  const [a, b] = [plan.pointOf(from), plan.pointOf(to)];
  return plan.frame.layout.tiered && from.tier === to.tier ? curve(a, b, true) : [a, b];
}

/**
 * @param {Plan} plan
 * @param {Looks} looks
 * @returns {Line[]}
 */
export function linesOf(plan, looks) {
  const { segments } = looks.layout;
  const litApart = d3.sum(segments, (segment) => Number(looks.lit.has(segment))) <= mostLitApart;
  /** @type {Line[]} */
  const single = [];
  /** @type {Map<string, Line>} */
  const bundles = new Map();
  for (const segment of segments) {
    const switches = looks.endsOf(segment);
    const [a, b] = switches.map((node) => plan.boxOf.get(node));
    if ((!a && !b) || (litApart && looks.lit.has(segment))) {
      single.push({ segments: [segment], ends: switches, points: courseOf(plan, ...switches), width: 0, faded: looks.isFaded(segment) });
    } else if (a !== b) {
      const ends = [a ?? switches[0], b ?? switches[1]];
      const key = `${ends.map((end) => firstOf(end).guid).sort()}`;
      const bundle = bundles.get(key) ?? { segments: [], ends, points: [], width: 0, faded: false };
      bundle.segments.push(segment);
      bundles.set(key, bundle);
    }
  }
  for (const bundle of bundles.values()) {
    const lit = bundle.segments.filter((segment) => !looks.isFaded(segment));
    Object.assign(bundle, lit.length > 0 ? { segments: lit } : { faded: true });
  }
  route(plan, [...bundles.values()]);
  return [...bundles.values(), ...single];
}

/** @param {Box | Switch} end */
const firstOf = (end) => (isBox(end) ? /** @type {Switch} */ (end.members[0]) : end);

/**
 * Spreads the bundles along the edges of their boxes, and makes each as wide as its segments and that room allow.
 * @param {Plan} plan
 * @param {Line[]} bundles
 */
function route(plan, bundles) {
  /** @type {(end: Box | Switch) => Point} */
  const middleOf = (end) => (isBox(end) ? [end.left + end.width / 2, end.top + end.height / 2] : plan.pointOf(end));
  const { tiered } = plan.frame.layout;
  const byRows = d3.groups(bundles, ({ ends }) => `${ends.map((end) => firstOf(end).tier).sort()}`);
  const landings = byRows.flatMap(([, between]) =>
    between.flatMap((bundle) => {
      const [a, b] = /** @type {[Box | Switch, Box | Switch]} */ (bundle.ends);
      // Many wide bands that cross would be one blot.
      const widest = Math.min(tiered && isBox(a) && isBox(b) ? 60 : 6, (plan.k * plan.frame.width) / 4 / between.length);
      Object.assign(bundle, { points: [middleOf(a), middleOf(b)], width: Math.max(1.5, Math.min(2.4 * Math.sqrt(bundle.segments.length), widest)) });
      return [a, b].map((end, side) => ({ bundle, side, end, other: side ? a : b }));
    }),
  );
  if (!tiered) return;
  const byEdge = d3.groups(
    landings,
    ({ end }) => end,
    ({ end, other }) => firstOf(other).tier < firstOf(end).tier,
  );
  for (const [box, edges] of byEdge) {
    if (!isBox(box)) continue;
    for (const [isBelow, atEdge] of edges) {
      const scale = Math.max(1, box.width - 8) / d3.sum(atEdge, ({ bundle }) => bundle.segments.length + 1);
      let x = box.left + 4;
      for (const { bundle, side } of d3.sort(atEdge, ({ other }) => middleOf(other)[0])) {
        const room = scale * (bundle.segments.length + 1);
        bundle.width = Math.min(bundle.width, Math.max(1.5, 0.8 * room));
        bundle.points[side] = [x + room / 2, isBelow ? box.top + box.height : box.top];
        x += room;
      }
    }
  }
  for (const bundle of bundles) {
    const [a, b] = /** @type {[Point, Point]} */ (bundle.points);
    bundle.points = curve(a, b, new Set(bundle.ends.map((end) => firstOf(end).tier)).size === 1);
  }
}

/**
 * @param {Point[]} points
 * @param {Point} point
 */
export function distanceTo(points, [x, y]) {
  const distances = d3.pairs(points, ([ax, ay], [bx, by]) => {
    const along = clamp(((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2), 0, 1);
    return Math.hypot(ax + along * (bx - ax) - x, ay + along * (by - ay) - y);
  });
  return d3.min(distances) ?? Infinity;
}

/**
 * The same course, some way to its side.
 * @param {Point[]} points
 * @param {number} distance
 * @returns {Point[]}
 */
export function beside(points, distance) {
  return points.map(([x, y], i) => {
    const [[ax, ay], [bx, by]] = [points[i - 1] ?? [x, y], points[i + 1] ?? [x, y]];
    const scale = distance / (Math.hypot(bx - ax, by - ay) || 1);
    return [x - (by - ay) * scale, y + (bx - ax) * scale];
  });
}
