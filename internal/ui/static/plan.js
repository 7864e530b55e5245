// Where the switches and the groups' boxes are on the screen.
import { shortNames } from "./shorten.js";

/** The height of a closed box's title, and the room around its cells. */
export const [titleHeight, padding] = [18, 4];
/** About how wide a letter of a name is. */
export const letterWidth = 6.6;

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** What depends on the size of the screen, and not on the zoom. */
export class Frame {
  /**
   * @param {Layout} layout
   * @param {Slot[]} slots
   * @param {Point} size
   */
  constructor(layout, slots, [width, height]) {
    this.layout = layout;
    this.slots = slots;
    this.size = { width, height };
    const isRing = !layout.tiered && slots.length > 0;
    this.showsTiers = layout.tiered && width > 600;
    this.left = layout.tiered ? (this.showsTiers ? 52 : 6) : Math.min(isRing ? 90 : 60, width / 7);
    this.width = Math.max(1, width - this.left - (layout.tiered ? (this.showsTiers ? 14 : 6) : this.left));
    /** The most that a box's cells may take, and an upright name's letters. */
    this.cellsHeight = clamp(height / 12, 14, 64);
    this.mostLetters = Math.floor(clamp(height / 6 / letterWidth, 9, 16));

    /** @type {Map<Switch, Point>} Each switch's place, from 0 to 1. */
    this.places = new Map(layout.switches.map((node) => [node, [node.x, node.y]]));
    for (const slot of slots) {
      const inset = Math.min(0.008, (slot.to - slot.from) / 8);
      const along = d3.interpolateNumber(slot.from + inset, slot.to - inset);
      for (const [i, node] of slot.members.entries()) {
        const part = along(slot.closed ? 0.5 : (i + 0.5) / slot.members.length);
        this.places.set(node, isRing ? onRing(part) : [part, node.y]);
      }
    }
    const boxed = new Set(slots.flatMap((slot) => (slot.closed ? slot.members : [])));
    /** @type {Row[]} From the top down. */
    this.rows = d3
      .sort(
        d3.groups(layout.switches, (node) => (layout.tiered ? node.tier : 0)),
        ([tier]) => -tier,
      )
      .map(([tier, all]) => ({ tier, all, loose: all.filter((node) => !boxed.has(node)), y: 0 }));

    const [first, last] = [this.rows[0], this.rows.at(-1)];
    this.top = layout.tiered && first ? this.roomBeside(first) : Math.min(60, height / 8);
    this.height = Math.max(1, height - this.top - (layout.tiered && last ? this.roomBeside(last) : this.top));
    if (layout.tiered) this.spaceRows();
  }

  /**
   * How far apart the loose switches of a row are when nothing is zoomed.
   * @param {Switch[]} loose
   */
  spacingOf(loose) {
    if (!this.layout.tiered && this.slots.length === 0) return Math.sqrt((this.width * this.size.height) / loose.length) / 2;
    const places = loose.flatMap((node) => [this.places.get(node) ?? [0, 0]]);
    const gaps = d3.pairs(
      d3.sort(places, (place) => place[0]),
      ([ax = 0, ay = 0], [bx = 0, by = 0]) => Math.hypot(bx - ax, by - ay),
    );
    return this.width * (d3.quantile(gaps, 0.25) ?? 0.2);
  }

  /**
   * Names lie flat if they fit whole or without the words that they share, and else stand upright.
   * @param {Row} row
   * @param {number} spacing
   */
  namesOf({ all, loose }, spacing) {
    const fitting = Math.floor((spacing - 4) / letterWidth);
    const within = (/** @type {number} */ most) => {
      const names = shortNames(all, most);
      return new Map(loose.map((node) => [node, names.get(node) ?? ""]));
    };
    if (!this.layout.tiered) return { names: within(clamp(fitting, 12, 30)), upright: false };
    const upright = within(this.mostLetters);
    const liesFlat = all.length === 1 || [...upright.values()].every((name) => name.length <= fitting);
    return liesFlat ? { names: within(all.length === 1 ? 24 : Math.min(fitting, 30)), upright: false } : { names: upright, upright: true };
  }

  /**
   * Half the height of a row's boxes, or of its dots.
   * @param {Row} row
   */
  halfOf({ all, loose }) {
    return loose.length < all.length ? (titleHeight + padding + Math.min(this.cellsHeight, 8 * all.length)) / 2 : 7;
  }

  /**
   * The room that the top or the bottom row needs, for its names or its boxes. A lone switch has its name at its side.
   * @param {Row} row
   */
  roomBeside(row) {
    const { names, upright } = this.namesOf(row, this.spacingOf(row.loose));
    const forNames = upright ? 26 + letterWidth * (d3.max(names.values(), (name) => name.length) ?? 0) : clamp(this.size.height / 14, 30, 60);
    return Math.max(row.loose.length > 0 && row.all.length > 1 ? forNames : 0, this.halfOf(row) + this.size.height / 40);
  }

  /** Each row gets the height that it needs. The rest is shared as in the layout, where a tier of a few odd switches gets little. */
  spaceRows() {
    const needs = d3.pairs(this.rows, (upper, lower) => this.halfOf(upper) + this.halfOf(lower));
    const spare = Math.max(0, this.height - d3.sum(needs));
    const gaps = d3
      .pairs(this.rows, (upper, lower) => (lower.all[0]?.y ?? 0) - (upper.all[0]?.y ?? 0))
      .map((share, i) => (needs[i] ?? 0) + share * spare);
    for (const [i, row] of this.rows.entries()) row.y = this.top + (this.height * d3.sum(gaps.slice(0, i))) / (d3.sum(gaps) || 1);
  }
}

/**
 * @param {number} part
 * @returns {Point}
 */
const onRing = (part) => [0.5 + Math.sin(2 * Math.PI * part) / 2, 0.5 - Math.cos(2 * Math.PI * part) / 2];

/** A frame at one zoom. Tiers keep their rows at any, so that both ends of a line stay in view. */
export class Plan {
  /** @type {Map<Switch, Point>} */
  points = new Map();
  /** @type {Map<Switch, Box>} The closed box that a switch is in. */
  boxOf = new Map();

  /**
   * @param {Frame} frame
   * @param {d3.ZoomTransform} transform
   */
  constructor(frame, transform) {
    this.frame = frame;
    this.k = transform.k;
    this.rows = frame.rows.map((row) => {
      const spacing = transform.k * frame.spacingOf(row.loose);
      return { ...row, spacing, radius: clamp(spacing * 0.36, 1.6, frame.size.height < 400 ? 6 : 8) };
    });
    for (const row of this.rows) {
      for (const node of row.all) {
        const [x = 0, y = 0] = frame.places.get(node) ?? [];
        const point = transform.apply([frame.left + x * frame.width, frame.top + y * frame.height]);
        this.points.set(node, frame.layout.tiered ? [point[0], row.y] : point);
      }
    }
    /** A switch that is alone in its slot needs no box. */
    this.boxes = d3
      .groups(
        frame.slots.filter((slot) => slot.members.length > 1),
        (slot) => slot.row,
      )
      .flatMap(([, slots]) => {
        const cell = d3.min(slots, (slot) => (slot.closed ? this.largestCell(slot) : undefined)) ?? 0;
        const down = d3.max(slots, (slot) => (slot.closed ? Math.ceil(slot.members.length / this.columnsFor(slot, cell)) : undefined)) ?? 1;
        return slots.map((slot) => (slot.closed ? this.closedBox(slot, cell, down) : this.openBox(slot)));
      });
  }

  /**
   * @param {Switch} node
   * @returns {Point}
   */
  pointOf(node) {
    return this.points.get(node) ?? [0, 0];
  }

  /** @param {Slot} slot */
  widthFor({ from, to }) {
    const { width, height, layout } = this.frame;
    const room = this.k * (to - from) * (layout.tiered ? width : 2 * Math.min(width, height));
    return clamp(room - clamp(room / 10, 2, 14), 3, layout.tiered ? 420 : 120);
  }

  /** @param {Slot} slot */
  largestCell(slot) {
    const fits = (/** @type {number} */ cell) => cell * Math.ceil(slot.members.length / this.columnsFor(slot, cell)) <= this.frame.cellsHeight;
    return d3.range(16, 3, -1).find(fits) ?? 3;
  }

  /**
   * @param {Slot} slot
   * @param {number} cell
   */
  columnsFor(slot, cell) {
    return Math.max(1, Math.floor((this.widthFor(slot) - 2 * padding) / cell));
  }

  /**
   * Lays a slot's switches out as cells, column by column.
   * @param {Slot} slot
   * @param {number} cell
   * @param {number} down How many cells a column has. It is the same for all boxes of a row.
   * @returns {Box}
   */
  closedBox(slot, cell, down) {
    const across = Math.ceil(slot.members.length / down);
    const [x, y] = this.pointOf(/** @type {Switch} */ (slot.members[0]));
    const width = Math.min(this.widthFor(slot), Math.max(across * cell + 2 * padding, 110));
    const height = titleHeight + down * cell + padding;
    const box = { ...slot, cell, left: x - width / 2, top: y - height / 2, width, height };
    for (const [i, node] of slot.members.entries()) {
      this.points.set(node, [x + (Math.floor(i / down) + 0.5 - across / 2) * cell, box.top + titleHeight + ((i % down) + 0.5) * cell]);
      this.boxOf.set(node, box);
    }
    return box;
  }

  /**
   * @param {Slot} slot
   * @returns {Box}
   */
  openBox(slot) {
    const points = slot.members.map((node) => this.pointOf(node));
    const [left = 0, right = 0] = d3.extent(points, (point) => point[0]);
    const [top = 0, bottom = 0] = d3.extent(points, (point) => point[1]);
    const around = 4 + (this.rows.find((row) => row.tier === slot.row)?.radius ?? 0);
    return { ...slot, cell: 0, left: left - around, top: top - around, width: right - left + 2 * around, height: bottom - top + 2 * around };
  }
}
