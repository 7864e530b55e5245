// The groups' titles. They are buttons, so that a keyboard and a screen reader can open and close groups.
import { element } from "./dom.js";
import { clamp, letterWidth, titleHeight } from "./plan.js";
import { aboutSlot } from "./tips.js";

/** @import { Plan } from "./plan.js" */

/** @param {Box} box */
function textOf({ group, members, closed, width }) {
  if (!closed) return `${group.name} ×`;
  const kind = ["switches", "leaves", "spines"][members[0]?.tier ?? 0] ?? "cores";
  const isTelling = !group.name.startsWith(kind) && members.every((node) => node.tier === members[0]?.tier);
  const own = group.name.replace(/^\S+ /, "");
  const wordings = [`${group.name} · ${members.length} ${isTelling ? kind : "switches"}`, group.name, own, own.match(/\d+$/)?.[0] ?? ""];
  return wordings.find((text) => text.length * letterWidth <= width) ?? "";
}

export class Titles {
  element = element("div.titles");
  /** @type {Map<string, HTMLElement>} A button is kept while its group is, and so keeps the focus. */
  buttons = new Map();

  /**
   * @param {(group: Group) => void} toggle
   * @param {(box: Box) => void} reveal
   */
  constructor(toggle, reveal) {
    this.toggle = toggle;
    this.reveal = reveal;
  }

  clear() {
    this.buttons.clear();
    this.element.replaceChildren();
  }

  /**
   * @param {Plan} plan
   * @returns {Rectangle[]} Where the titles are.
   */
  show(plan) {
    const boxes = new Map(plan.boxes.map((box) => [`${box.row} ${box.group.name}`, box]));
    if (`${[...boxes.keys()]}` !== `${[...this.buttons.keys()]}`) {
      this.buttons = new Map([...boxes.keys()].map((key) => [key, element("button")]));
      this.element.replaceChildren(...this.buttons.values());
    }
    return [...boxes].map(([key, box]) => {
      const text = textOf(box);
      const place = box.closed ? { left: box.left, top: box.top, width: box.width, height: titleHeight } : placeOfOpen(plan, box, text);
      const button = /** @type {HTMLElement} */ (this.buttons.get(key));
      Object.assign(button, { textContent: text, ariaExpanded: `${!box.closed}`, ariaLabel: aboutSlot(box) });
      button.onclick = () => this.toggle(box.group);
      button.onfocus = () => button.matches(":focus-visible") && this.reveal(box);
      for (const [side, pixels] of Object.entries(place)) button.style.setProperty(side, `${pixels}px`);
      return place;
    });
  }
}

/**
 * An open group's title is on the side that has no names, and stays in view while any of the group is.
 * @param {Plan} plan
 * @param {Box} box
 * @param {string} text
 */
function placeOfOpen({ frame, rows }, box, text) {
  const [width, height] = [text.length * letterWidth + 14, titleHeight + 4];
  const [from, to] = [Math.max(0, box.left), Math.min(frame.size.width, box.left + box.width)];
  const middle = from < to ? clamp((from + to) / 2, width / 2, frame.size.width - width / 2) : box.left + box.width / 2;
  const beside = box.row === rows.at(-1)?.tier ? box.top - height - 2 : box.top + box.height + 2;
  return { left: middle - width / 2, top: frame.layout.tiered ? beside : box.top + (box.height - height) / 2, width, height };
}
