// Paints the lines, boxes, switches and marks.
import { beside, courseOf } from "./lines.js";
import { clamp } from "./plan.js";
import { unknown } from "./strokes.js";

/** @import { Looks } from "./looks.js" */
/** @import { Plan } from "./plan.js" */

export const colours = { back: "#10131a", box: "#181c26", edge: "#4a5368", text: "#dfe3ec", dim: "#939bad", bare: "#aab2c3", mark: "#ffffff" };
// Up to this many lines can all be bold.
const fewLines = 80;

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Point[]} points
 * @param {Omit<Stroke, "rank">} stroke
 */
function trace(context, points, { colour, width, dashed }) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width });
  context.setLineDash(dashed ? [4, 4] : []);
  context.beginPath();
  for (const point of points) context.lineTo(...point);
  context.stroke();
  context.setLineDash([]);
}

/**
 * A bundle's stripes lie one on another, each as wide as the share of segments that are at least that bad. The worst
 * is never thinner than it would be alone, and dashes beside a line say that some of it is unknown.
 * @param {Line} line
 * @param {Looks} looks
 * @returns {(Stroke & {points: Point[]})[]}
 */
export function stripesOf({ segments, points, width }, looks) {
  const strokes = segments.map((segment) => looks.strokeOf(segment));
  const known = d3.sort(
    strokes.filter((stroke) => !stroke.dashed),
    (stroke) => stroke.rank,
  );
  const stripes = known.flatMap((stroke, i) => {
    if (stroke.rank === known[i - 1]?.rank) return [];
    const least = stroke.rank === known.at(-1)?.rank ? stroke.width * (width > 0 && stroke.rank < 0.9 ? 0.5 : 1) : 0;
    return [{ ...stroke, points, width: Math.max(least, (width * (known.length - i)) / known.length) }];
  });
  if (!strokes.some((stroke) => stroke.dashed || stroke.partial)) return stripes;
  const widest = d3.max(stripes, (stripe) => stripe.width);
  return [...stripes, { ...unknown, points: widest ? beside(points, widest / 2 + 2) : points }];
}

/**
 * Among thousands of lines, only the worst few dozen can be read. The others recede until zoomed.
 * @param {CanvasRenderingContext2D} context
 * @param {Plan} plan
 * @param {Looks} looks
 * @param {Line[]} lines
 */
export function paintLines(context, plan, looks, lines) {
  const shown = lines.filter((line) => !line.faded);
  const room = (plan.k * plan.frame.width) / 1000;
  const crowding = Math.min(1, (300 * Math.max(room, 0.6)) / shown.length);
  const inView = lines.filter(({ points }) => points.some(([x]) => x > 0) && points.some(([x]) => x < plan.frame.size.width));
  const stripes = inView.flatMap((line) => stripesOf(line, looks).map((stripe) => ({ ...stripe, line })));
  const ranks = stripes.flatMap((stripe) => (stripe.line.faded ? [] : stripe.rank));
  const hot = clamp(d3.quantile(ranks, 1 - Math.min(1, 40 / ranks.length)) ?? 0, 0.4, 0.9);
  const fewUnknown = stripes.filter((stripe) => stripe.dashed).length < 200;
  const faint = clamp(40 / lines.length, 0.03, 0.22);
  const boldness = crowding < 1 ? 0.7 : clamp(room, 0.7, 1);
  // An idle link is dark, so a few lit ones get a pale edge.
  context.globalAlpha = 0.7;
  for (const { points, width, line, dashed } of looks.lit.size > 0 && shown.length <= fewLines ? stripes : [])
    if (!line.faded && !dashed && line.width === 0) trace(context, points, { colour: colours.dim, width: width + 3.5 });
  for (const stripe of stripes.sort((a, b) => Number(b.line.faded) - Number(a.line.faded) || a.rank - b.rank)) {
    const isBand = stripe.line.width > 0;
    /** @type {(alpha: number, width: number) => void} A band's stripes keep their own widths. */
    const paint = (alpha, width) => {
      context.globalAlpha = alpha;
      trace(context, stripe.points, isBand ? stripe : { ...stripe, width });
    };
    const recedes = crowding < 1 && stripe.rank < hot && !(stripe.dashed && fewUnknown);
    if (stripe.line.faded) paint(isBand ? faint / 2 : faint * (stripe.rank < 0.3 ? 2 : 1), 1);
    else if (recedes) paint(Math.max(isBand ? 0.4 : 0.16, crowding / 2), 1);
    else if (shown.length <= fewLines) paint(1, stripe.width + (looks.lit.size > 0 ? 1.5 : 0.6));
    else paint(stripe.dashed ? 1 : Math.min(1, 0.4 + 0.7 * stripe.rank), boldness * stripe.width + 0.3);
  }
  context.globalAlpha = 1;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Plan} plan
 * @param {Looks} looks
 */
export function paintBoxes(context, plan, looks) {
  for (const box of plan.boxes) {
    if (!box.closed && !looks.layout.tiered) continue;
    Object.assign(context, { globalAlpha: 1, fillStyle: colours.box, strokeStyle: colours.edge, lineWidth: 1 });
    context.beginPath();
    context.roundRect(box.left, box.top, box.width, box.height, 4);
    context.fill();
    context.stroke();
    for (const node of box.closed ? box.members : []) {
      context.globalAlpha = looks.isFaded(node) ? 0.22 : 1;
      const [x, y] = plan.pointOf(node);
      context.strokeStyle = colours.text;
      if (looks.lit.has(node) && looks.lit.size <= fewLines) context.strokeRect(x - box.cell / 2, y - box.cell / 2, box.cell, box.cell);
      paintCell(context, [x, y], box.cell - (box.cell > 8 ? 2 : 1), looks.ofCell.get(node) ?? unknown);
    }
  }
  context.globalAlpha = 1;
}

/**
 * A cell is hollow if nothing is known of its links, and has a pale corner if only some of them are.
 * @param {CanvasRenderingContext2D} context
 * @param {Point} middle
 * @param {number} size
 * @param {Stroke} stroke
 */
function paintCell(context, [x, y], size, { colour, dashed, partial }) {
  const [left, top] = [Math.round(x - size / 2), Math.round(y - size / 2)];
  Object.assign(context, { fillStyle: colour, strokeStyle: colour });
  if (dashed) return context.strokeRect(left + 0.5, top + 0.5, size - 1, size - 1);
  context.fillRect(left, top, size, size);
  if (!partial) return;
  context.fillStyle = colours.text;
  context.beginPath();
  context.moveTo(left, top);
  context.lineTo(left + 0.45 * size, top);
  context.lineTo(left, top + 0.45 * size);
  context.fill();
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Plan} plan
 * @param {Looks} looks
 */
export function paintDots(context, plan, looks) {
  for (const { loose, radius } of plan.rows) {
    for (const node of d3.sort(loose, (node) => looks.ofDot.get(node)?.rank ?? 0)) {
      const dot = looks.ofDot.get(node);
      const isUnsure = dot?.dashed || dot?.partial;
      context.globalAlpha = looks.isFaded(node) ? 0.45 : 1;
      Object.assign(context, { fillStyle: dot?.dashed ? colours.back : (dot?.colour ?? colours.bare), strokeStyle: colours.text, lineWidth: 1 });
      context.setLineDash(isUnsure ? [2, 2] : []);
      context.beginPath();
      context.arc(...plan.pointOf(node), radius, 0, 2 * Math.PI);
      context.fill();
      if (radius > 3 || isUnsure) context.stroke();
    }
  }
  context.setLineDash([]);
  context.globalAlpha = 1;
}

/**
 * A marked link gets a white casing and an arrow. One to a host is a stub from its switch to a white square.
 * @param {CanvasRenderingContext2D} context
 * @param {Plan} plan
 * @param {Looks} looks
 */
export function paintMarks(context, plan, looks) {
  /** @type {{points: Point[], stroke: Stroke, ends: Switch[], host?: Point}[]} */
  const marks = looks.marked.flatMap(({ src, dst, segment, isOut }) => {
    if (src && dst) return [{ points: courseOf(plan, src, dst), stroke: segment && !isOut ? looks.strokeOf(segment) : unknown, ends: [src, dst] }];
    const node = src ?? dst;
    if (!node) return [];
    const [x, y] = plan.pointOf(node);
    // In a box it lies level, clear of the title.
    const stub = /** @type {Point[]} */ ([
      [x, y],
      [x + (x > plan.frame.size.width / 2 ? -56 : 56), y - (plan.boxOf.has(node) ? 0 : 20)],
    ]);
    // The drawing knows only a switch's worst link to a host, which may be another, so the stub shows no figure.
    const stroke = isOut ? unknown : { ...unknown, colour: colours.mark, dashed: false };
    return [{ points: src ? stub : stub.toReversed(), stroke, ends: [node], host: stub[1] }];
  });
  for (const { points, stroke } of marks) {
    trace(context, points, { colour: colours.mark, width: 9 });
    trace(context, points, { colour: colours.back, width: 6.5 });
    trace(context, points, { ...stroke, width: 4 });
  }
  for (const { points, ends, host } of marks) {
    paintArrow(context, points);
    context.fillStyle = colours.mark;
    if (host) context.fillRect(host[0] - 6, host[1] - 6, 12, 12);
    for (const node of ends) {
      Object.assign(context, { strokeStyle: colours.mark, lineWidth: 2 });
      context.beginPath();
      context.arc(...plan.pointOf(node), 10, 0, 2 * Math.PI);
      context.stroke();
    }
  }
}

/**
 * The arrow is past the middle, so that both directions of a link can have one.
 * @param {CanvasRenderingContext2D} context
 * @param {Point[]} points
 */
function paintArrow(context, points) {
  const along = d3.piecewise(d3.interpolateNumberArray, points);
  const [[ax = 0, ay = 0], [bx = 0, by = 0]] = [[...along(0.58)], [...along(0.6)]];
  context.save();
  context.translate(bx, by);
  context.rotate(Math.atan2(by - ay, bx - ax));
  Object.assign(context, { fillStyle: colours.mark, strokeStyle: colours.back, lineWidth: 3 });
  const head = new Path2D("M12 0L-9 10L-4 0L-9 -10Z");
  context.stroke(head);
  context.fill(head);
  context.restore();
}
