// Writes the names of switches and tiers, so that none covers another.
import { colours } from "./paint.js";
import { clamp } from "./plan.js";
import { shortNames } from "./shorten.js";

/** @import { Looks } from "./looks.js" */
/** @import { Plan } from "./plan.js" */
/** @typedef {Rectangle & {node: Switch, text: string, upright: boolean}} Label */

const lineHeight = 12;
const mostLitNamed = 12;
// In a row that is denser than this, nobody could tell which switch a name belongs to.
const leastSpacing = 7.5;

/** @type {(a: Rectangle, b: Rectangle) => boolean} */
const overlap = (a, b) => a.left < b.left + b.width && b.left < a.left + a.width && a.top < b.top + b.height && b.top < a.top + a.height;

/**
 * The switches that are named even in closed boxes: the marked ones, and the lit ones if they are few, or else those at the lit hosts.
 * @param {Looks} looks
 */
function chosenSwitches(looks) {
  const lit = looks.layout.switches.filter((node) => looks.lit.has(node));
  const atHosts = lit.filter((node) => looks.litAtHosts.has(node));
  const marked = looks.marked.flatMap(({ src, dst }) => [src, dst].flatMap((node) => node ?? []));
  return new Set([...marked, ...([lit, atHosts].find((some) => some.length <= mostLitNamed) ?? [])]);
}

/**
 * The top left corners that a name may have, the best first.
 * @param {Plan} plan
 * @param {Plan["rows"][number]} row
 * @param {Switch} node
 * @param {Point} size
 * @returns {Point[]}
 */
function cornersFor(plan, row, node, [width, height]) {
  const { size, layout } = plan.frame;
  const [[x, y], box] = [plan.pointOf(node), plan.boxOf.get(node)];
  const gap = box ? 12 : row.radius + 6;
  if (layout.tiered && row.all.length === 1) return [[x + gap, y - height / 2]];
  const [above, below] = [y - gap - height, y + gap];
  const tops = box
    ? [below, above, box.top + box.height + 3, box.top - height - 3]
    : !layout.tiered
      ? [below, above]
      : row === plan.rows.at(-1)
        ? [below]
        : [above];
  return tops.map((top) => [clamp(x - width / 2, 1, size.width - width - 1), top]);
}

/**
 * Where not all names fit, those of what is chosen go first, and then those of full, troubled or silent switches.
 * @param {CanvasRenderingContext2D} context
 * @param {Plan} plan
 * @param {Looks} looks
 * @param {Rectangle[]} titles The groups' titles, which no name may lie under.
 * @returns {Label[]}
 */
export function placeLabels(context, plan, looks, titles) {
  const chosen = chosenSwitches(looks);
  const wishes = plan.rows.flatMap((row) => {
    const { names, upright: looseUpright } = plan.frame.namesOf(row, row.spacing);
    const inBoxes = row.all.some((node) => chosen.has(node)) ? shortNames(row.all, 24) : undefined;
    return row.all.flatMap((node) => {
      const [x] = plan.pointOf(node);
      const text = names.get(node) ?? (chosen.has(node) ? inBoxes?.get(node) : "");
      const cell = looks.ofCell.get(node);
      const isNotable = looks.lit.size > 0 ? looks.lit.has(node) : cell?.dashed || (cell?.rank ?? 0) >= 0.9;
      const order = chosen.has(node) ? 0 : isNotable ? 1 : 2;
      if (!text || x < 0 || x > plan.frame.size.width || (order === 2 && row.spacing < leastSpacing)) return [];
      const [length, upright] = [context.measureText(text).width + 2, looseUpright && names.has(node)];
      const [width, height] = upright ? [lineHeight - 1, length] : [length, lineHeight];
      return [
        { x, order, places: cornersFor(plan, row, node, [width, height]).map(([left, top]) => ({ node, text, upright, left, top, width, height })) },
      ];
    });
  });
  /** @type {Label[]} */
  const labels = [];
  const taken = [...titles];
  for (const { places } of wishes.sort((a, b) => a.order - b.order || a.x - b.x)) {
    const free = places.find((place) => !taken.some((other) => overlap(place, other)));
    if (!free) continue;
    labels.push(free);
    taken.push(free);
  }
  return labels;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Plan} plan
 * @param {Looks} looks
 * @param {Label[]} labels
 */
export function paintLabels(context, plan, looks, labels) {
  Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 4, strokeStyle: colours.back });
  for (const { node, text, upright, left, top, width, height } of labels) {
    context.save();
    context.translate(left + width / 2, top + height / 2);
    context.rotate(upright ? -Math.PI / 2 : 0);
    context.fillStyle = looks.isFaded(node) ? colours.dim : colours.text;
    context.strokeText(text, 0, 0);
    context.fillText(text, 0, 0);
    context.restore();
  }
  context.fillStyle = colours.dim;
  // A zoomed drawing reaches into the margin.
  for (const { tier, y } of plan.frame.showsTiers && plan.k === 1 ? plan.rows : []) context.fillText(`tier ${tier}`, 26, y);
}
