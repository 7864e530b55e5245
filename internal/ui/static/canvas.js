// Draws the map, and finds what is under the pointer.

const margin = { left: 64, right: 56, top: 100, bottom: 125 };

export class MapCanvas {
  /** @type {Layout} */
  layout = { snapshot: 0, tiered: false, switches: [], segments: [] };
  /** @type {Stroke[]} */
  lines = [];
  /** @type {(Stroke | undefined)[]} A switch with no hosts has nothing to show. */
  dots = [];
  /** @type {Set<Switch | Segment>} While it has any, all else is faded. */
  lit = new Set();
  transform = d3.zoomIdentity;
  zoom = /** @type {d3.ZoomBehavior<HTMLCanvasElement, unknown>} */ (d3.zoom()).scaleExtent([0.5, 100]);

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.zoom.on("zoom.draw", (event) => {
      this.transform = event.transform;
      this.draw();
    });
    d3.select(canvas).call(this.zoom).on("dblclick.zoom", null);
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  /** @param {d3.ZoomTransform} transform */
  moveTo(transform) {
    d3.select(this.canvas).call(this.zoom.transform, transform);
  }

  /**
   * Tiers keep their rows at any zoom, so that both ends of a line stay in view.
   * @param {Switch} node
   * @returns {Point}
   */
  pointOf(node) {
    const x = margin.left + node.x * (this.canvas.clientWidth - margin.left - margin.right);
    const y = margin.top + node.y * (this.canvas.clientHeight - margin.top - margin.bottom);
    return this.layout.tiered ? [this.transform.applyX(x), y] : this.transform.apply([x, y]);
  }

  /**
   * @param {Segment} segment
   * @returns {[Switch, Switch]}
   */
  endsOf({ a, b }) {
    return /** @type {[Switch, Switch]} */ ([this.layout.switches[a], this.layout.switches[b]]);
  }

  /** @param {Switch} node */
  reveal(node) {
    const [x, y] = this.pointOf(node);
    if (x < 0 || y < 0 || x > this.canvas.clientWidth || y > this.canvas.clientHeight) this.moveTo(d3.zoomIdentity);
  }

  /** @param {Switch | Segment} thing */
  isFaded(thing) {
    return this.lit.size > 0 && !this.lit.has(thing);
  }

  draw() {
    const context = this.canvas.getContext("2d");
    if (!context) return;
    this.canvas.width = this.canvas.clientWidth * devicePixelRatio;
    this.canvas.height = this.canvas.clientHeight * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    this.drawLines(context);
    this.drawSwitches(context);
  }

  /**
   * Among thousands of lines, only the hottest few hundred can be read. The others recede until zoomed.
   * @param {CanvasRenderingContext2D} context
   */
  drawLines(context) {
    const crowding = Math.min(1, (300 * this.transform.k) / (this.lit.size || this.lines.length));
    const all = this.layout.segments.flatMap((segment, i) => {
      const stroke = this.lines[i];
      return stroke ? [{ segment, stroke, faded: this.isFaded(segment) }] : [];
    });
    const hot = Math.max(0.4, d3.quantile(all, 1 - Math.min(1, (40 * this.transform.k) / all.length), (line) => line.stroke.rank) ?? 0);
    const fewUnknown = all.filter((line) => line.stroke.dashed).length < 200;
    const faint = Math.max(0.03, Math.min(0.3, 40 / all.length));
    for (const { segment, stroke, faded } of d3.sort(
      all,
      (line) => !line.faded,
      (line) => line.stroke.rank,
    )) {
      const stands = stroke.rank >= hot || crowding === 1 || (stroke.dashed && fewUnknown);
      const [from, to] = this.endsOf(segment);
      context.globalAlpha = faded ? faint : stands ? 1 : Math.max(0.13, crowding / 2);
      context.strokeStyle = stroke.colour;
      context.lineWidth = faded || !stands ? 1 : crowding < 1 ? Math.max(1.5, stroke.width / 2) : stroke.width + (this.lit.size ? 1 : 0.3);
      context.setLineDash(stroke.dashed ? [4, 4] : []);
      context.beginPath();
      context.moveTo(...this.pointOf(from));
      context.lineTo(...this.pointOf(to));
      context.stroke();
    }
    context.setLineDash([]);
  }

  /** @param {CanvasRenderingContext2D} context */
  drawSwitches(context) {
    const { switches, tiered } = this.layout;
    const rows = d3.group(switches, (node) => (tiered ? node.tier : 0));
    context.font = "11px system-ui, sans-serif";
    context.textBaseline = "middle";
    const dots = new Map(switches.map((node, i) => [node, this.dots[i]]));
    // Where names do not fit, those of a small selection are shown, or else of the hottest line.
    const hottest = this.layout.segments[d3.maxIndex(this.lines, (line) => line.rank)];
    const named = this.lit.size > 0 ? new Set(this.lit.size < 12 ? this.lit : []) : new Set(hottest && this.endsOf(hottest));
    for (const [tier, row] of rows) {
      const room = (this.transform.k * (this.canvas.clientWidth - margin.left - margin.right)) / (tiered ? row.length : 2 * Math.sqrt(row.length));
      const radius = Math.max(1.6, Math.min(8, room * 0.36));
      const upright = tiered && row.some((node) => context.measureText(node.name).width > room - 8);
      for (const node of row) {
        const [x, y] = this.pointOf(node);
        const dot = dots.get(node);
        context.globalAlpha = this.isFaded(node) ? 0.45 : 1;
        context.fillStyle = dot?.dashed ? "#10131a" : (dot?.colour ?? "#aab2c3");
        context.strokeStyle = dot?.dashed ? dot.colour : "#dfe3ec";
        context.lineWidth = 1;
        context.beginPath();
        context.arc(x, y, radius, 0, 2 * Math.PI);
        context.fill();
        if (radius > 3 || dot?.dashed) context.stroke();
        if (tiered && row.length === 1 && switches.length > 20) {
          label(context, node.name, [x + 14 + context.measureText(node.name).width / 2, y], false, false);
        } else if (room > (tiered ? 13 : 55) || named.has(node)) {
          const above = tiered && node.y < 0.99;
          label(context, node.name, [x, y + (above ? -1 : 1) * (radius + (upright ? 5 : 10))], upright && room > 13, above);
        }
      }
      context.globalAlpha = 1;
      if (tiered && row[0]) label(context, `tier ${tier}`, [26, this.pointOf(row[0])[1]], false, false);
    }
  }

  /**
   * Of lines that are about as near, the hottest is what the eye sees.
   * @param {Point} point
   * @returns {Target | undefined}
   */
  targetAt([x, y]) {
    const distanceTo = (/** @type {Point} */ [px, py]) => Math.hypot(px - x, py - y);
    const near = d3.least(this.layout.switches, (node) => distanceTo(this.pointOf(node)));
    if (near && distanceTo(this.pointOf(near)) < 9) return { near };
    const hits = this.layout.segments.flatMap((segment, i) => {
      const [from, to] = this.endsOf(segment);
      const [[ax, ay], [bx, by]] = [this.pointOf(from), this.pointOf(to)];
      const along = Math.max(0, Math.min(1, ((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2)));
      const distance = distanceTo([ax + along * (bx - ax), ay + along * (by - ay)]);
      return distance < 6 ? [{ near: from, far: to, cost: distance - 6 * (this.lines[i]?.rank ?? 0) + (this.isFaded(segment) ? 12 : 0) }] : [];
    });
    return d3.least(hits, (hit) => hit.cost);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {Point} point
 * @param {boolean} upright
 * @param {boolean} above
 */
function label(context, text, point, upright, above) {
  const shown = upright && text.length > 14 ? `…${text.slice(-13)}` : text;
  context.save();
  context.translate(...point);
  context.rotate(upright ? -Math.PI / 2 : 0);
  context.textAlign = upright ? (above ? "left" : "right") : "center";
  context.strokeStyle = "#10131a";
  context.fillStyle = "#dfe3ec";
  context.lineWidth = 4;
  context.lineJoin = "round";
  context.strokeText(shown, 0, 0);
  context.fillText(shown, 0, 0);
  context.restore();
}
