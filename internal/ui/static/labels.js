// Writes the names of switches and tiers, so that none covers another.
import { colours } from "./paint.js";
import { clamp, titleHeight } from "./plan.js";

/** @import { Looks } from "./looks.js" */
/** @import { Plan } from "./plan.js" */
/** @typedef {Rectangle & {node: Switch, text: string, upright: boolean}} Label */

const lineHeight = 12;
// Up to this many lit switches are named, even in closed boxes.
const mostLitNamed = 12;

/** @type {(a: Rectangle, b: Rectangle) => boolean} */
const overlap = (a, b) => a.left < b.left + b.width && b.left < a.left + a.width && a.top < b.top + b.height && b.top < a.top + a.height;

/**
 * Where not all names fit, those of what is marked or lit go first, and then those of full, troubled or silent switches.
 * @param {CanvasRenderingContext2D} context
 * @param {Plan} plan
 * @param {Looks} looks
 * @param {Rectangle[]} titles The groups' titles, which no name may lie under.
 * @returns {Label[]}
 */
export function placeLabels(context, plan, looks, titles) {
  const { size, layout } = plan.frame;
  const lit = layout.switches.filter((node) => looks.lit.has(node));
  const marked = looks.marked.flatMap(({ src, dst }) => [src, dst].flatMap((node) => node ?? []));
  const chosen = new Set([...marked, ...(lit.length <= mostLitNamed ? lit : [])]);
  const wishes = plan.rows.flatMap((row) => {
    const { names, upright } = plan.frame.namesOf(row.loose, row.spacing);
    const isAbove = layout.tiered && row !== plan.rows.at(-1);
    return row.all.flatMap((node) => {
      const [x, y] = plan.pointOf(node);
      const text = names.get(node) ?? (chosen.has(node) ? node.name : "");
      if (!text || x < 0 || x > size.width) return [];
      const length = context.measureText(text).width + 2;
      const box = plan.boxOf.get(node);
      const [width, height] = upright && !box ? [lineHeight - 1, length] : [length, lineHeight];
      const gap = box ? 12 : row.radius + 6;
      const sides = box
        ? [y + gap, y - gap - height, box.top + box.height + 3, box.top - height - 3, y + gap + titleHeight]
        : [isAbove ? y - gap - height : y + gap];
      const left = clamp(x - width / 2, 1, size.width - width - 1);
      const places = sides.map((top) => ({ node, text, upright: upright && !box, left, top, width, height }));
      const cell = looks.ofCell.get(node);
      const isNotable = looks.lit.size > 0 ? looks.lit.has(node) : cell?.dashed || (cell?.rank ?? 0) >= 0.9;
      const order = chosen.has(node) ? 0 : isNotable ? 1 : 2;
      // In a row that is this dense, nobody could tell which switch a name belongs to.
      return order === 2 && row.spacing < lineHeight / 3 ? [] : [{ places, x, order }];
    });
  });
  /** @type {Label[]} */
  const labels = [];
  for (const { places } of d3.sort(
    wishes,
    (wish) => wish.order,
    (wish) => wish.x,
  )) {
    const free = places.find((place) => !labels.some((other) => overlap(place, other)) && !titles.some((title) => overlap(place, title)));
    if (free) labels.push(free);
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
