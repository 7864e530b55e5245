// The zoom, kept in the address as a scale and a middle, so that it means the same in a window of any size.
import { addressWith, view } from "./address.js";
import { clamp } from "./plan.js";

/** @import { Frame } from "./plan.js" */

/** @type {Focus} */
export const whole = { k: 1, x: 0.5, y: 0.5 };
const mostScale = 100;

/** @param {Focus} focus */
export const zoomText = ({ k, x, y }) => (k < 1.005 ? "" : `${+k.toFixed(2)}x_${+x.toFixed(4)}_${+y.toFixed(4)}`);

export class Viewport {
  focus = whole;
  transform = d3.zoomIdentity;
  /** @type {Frame | undefined} */
  frame;
  /** What the address said when it was last read or written. */
  text = "";
  zoom = /** @type {d3.ZoomBehavior<HTMLElement, unknown>} */ (d3.zoom()).scaleExtent([1, mostScale]).clickDistance(4);

  /**
   * @param {HTMLElement} surface
   * @param {() => void} draw
   */
  constructor(surface, draw) {
    this.surface = d3.select(surface);
    this.draw = draw;
    this.zoom.on("zoom", (/** @type {d3.D3ZoomEvent<HTMLElement, unknown>} */ { transform, sourceEvent }) => {
      if (!sourceEvent || transform === this.transform) return;
      this.transform = transform;
      this.focus = this.focusOf(transform);
      draw();
    });
    // Browsers limit how often a page may rewrite its address.
    this.zoom.on("end", ({ sourceEvent }) => sourceEvent && this.write());
    this.surface.call(this.zoom).on("dblclick.zoom", null);
  }

  /**
   * @param {d3.ZoomTransform} transform
   * @returns {Focus}
   */
  focusOf(transform) {
    if (!this.frame) return whole;
    const { left, top, width, height, layout } = this.frame;
    const [x, y] = transform.invert([left + width / 2, top + height / 2]);
    return { k: transform.k, x: (x - left) / width, y: layout.tiered ? 0.5 : (y - top) / height };
  }

  /**
   * Takes a new frame, and follows the address if that has changed. A gesture that is under way is left alone.
   * @param {Frame} frame
   */
  follow(frame) {
    this.frame = frame;
    const text = view().get("zoom") ?? "";
    if (text !== this.text) {
      const [k = 1, x = 0, y = 0] = text.split("_").map(Number.parseFloat).filter(Number.isFinite);
      // The first release's addresses have no x, and give a shift in pixels.
      this.focus = text.includes("x") ? { k, x, y } : this.focusOf(d3.zoomIdentity.translate(x, y).scale(k || 1));
      this.text = text;
    }
    this.apply(this.focus);
  }

  /** @param {Focus} focus */
  apply(focus) {
    if (!this.frame) return;
    const { left, top, width, height } = this.frame;
    const k = clamp(focus.k, 1, mostScale);
    const [x = 0.5, y = 0.5] = [focus.x, focus.y].map((middle) => clamp(middle, 0.5 / k, 1 - 0.5 / k));
    /** @type {[Point, Point]} */
    const extent = [
      [left, top],
      [left + width, top + height],
    ];
    this.focus = { k, x, y };
    this.transform = d3.zoomIdentity.translate(left + width / 2 - k * (left + x * width), top + height / 2 - k * (top + y * height)).scale(k);
    this.surface.call(this.zoom.extent(extent).translateExtent(extent).transform, this.transform);
  }

  /** @param {Focus} focus */
  moveTo(focus) {
    this.apply(focus);
    this.write();
    this.draw();
  }

  /** The step in the history is replaced, so that zooming adds none. */
  write() {
    if (zoomText(this.focus) === this.text) return;
    this.text = zoomText(this.focus);
    history.replaceState(history.state, "", addressWith({ zoom: this.text }));
  }

  /**
   * The focus that has some places in view. It is the present one if that has, and never a closer one.
   * @param {Point[]} places From 0 to 1.
   * @returns {Focus}
   */
  around(places) {
    const { k, x, y } = this.focus;
    const [left = x, right = x] = d3.extent(places, (place) => place[0]);
    const [top = y, bottom = y] = this.frame?.layout.tiered ? [] : d3.extent(places, (place) => place[1]);
    if (Math.max(x - left, right - x, y - top, bottom - y) <= 0.5 / k) return this.focus;
    return { k: Math.min(k, 0.8 / Math.max(right - left, bottom - top)), x: (left + right) / 2, y: (top + bottom) / 2 };
  }
}
