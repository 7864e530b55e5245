// Draws the map, and finds what is under the pointer.
import { paintLabels, placeLabels } from "./labels.js";
import { distanceTo, linesOf } from "./lines.js";
import { paintBoxes, paintDots, paintLines, paintMarks } from "./paint.js";

/** @import { Looks } from "./looks.js" */
/** @import { Plan } from "./plan.js" */

/** What is on the canvas now. */
export class Picture {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Plan} plan
   * @param {Looks} looks
   * @param {Rectangle[]} titles
   */
  constructor(context, plan, looks, titles) {
    this.plan = plan;
    this.looks = looks;
    const { width, height } = plan.frame.size;
    Object.assign(context.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "11px system-ui, sans-serif";
    this.lines = linesOf(plan, looks);
    this.labels = placeLabels(context, plan, looks, titles);

    // A lit segment runs on to its switch's cell, so it lies over the boxes.
    const isOnTop = (/** @type {Line} */ line) => line.width === 0 && line.ends.some((end) => "guid" in end && plan.boxOf.has(end));
    const layers = d3.group(this.lines, isOnTop);
    paintLines(context, plan, looks, layers.get(false) ?? []);
    paintBoxes(context, plan, looks);
    paintLines(context, plan, looks, layers.get(true) ?? []);
    paintMarks(context, plan, looks);
    paintDots(context, plan, looks);
    paintLabels(context, plan, looks, this.labels);
  }

  /**
   * Of lines that are about as near, the worst is what the eye sees.
   * @param {Point} point
   * @param {number} reach How far off the pointer may be. A finger needs more than a mouse.
   * @returns {Hit}
   */
  hitAt([x, y], reach = 6) {
    const { plan, looks } = this;
    const away = (/** @type {Switch} */ node) => Math.hypot(plan.pointOf(node)[0] - x, plan.pointOf(node)[1] - y);
    const box = plan.boxes.find((b) => b.closed && x >= b.left && x <= b.left + b.width && y >= b.top && y <= b.top + b.height);
    const near = d3.least(box?.members ?? plan.rows.flatMap((row) => row.loose), away);
    if (box) return { box, near: near && away(near) < 0.75 * box.cell ? near : undefined };
    if (near && away(near) < reach + 3) return { near };
    const hits = this.lines.flatMap((line) => {
      const distance = distanceTo(line.points, [x, y]) - line.width / 2;
      if (distance >= reach) return [];
      const rank = d3.max(line.segments, (segment) => looks.strokeOf(segment).rank) ?? 0;
      return [{ line, cost: Math.max(0, distance) - 6 * rank + (line.faded ? 12 : 0) }];
    });
    const line = d3.least(hits, (hit) => hit.cost)?.line;
    return line ? { ...looks.worstWay(line.segments), line } : {};
  }
}
