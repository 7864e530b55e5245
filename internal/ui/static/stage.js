// The drawing, with its legend and its controls.
import { addressOf, addressWith, selecting, view } from "./address.js";
import { Picture } from "./canvas.js";
import { byID, element } from "./dom.js";
import { chosenGrouping, openedGroups, openedText, slotsOf } from "./groups.js";
import { Looks } from "./looks.js";
import { clamp, Frame, Plan } from "./plan.js";
import { legend, meaningOf } from "./strokes.js";
import { tipFor } from "./tips.js";
import { Titles } from "./titles.js";
import { Viewport, whole, zoomText } from "./viewport.js";

/**
 * @param {string} id
 * @param {string} text
 * @param {string} meaning
 * @param {() => void} onclick
 */
const button = (id, text, meaning, onclick) => Object.assign(element("button", text), { id, title: meaning, ariaLabel: meaning, onclick });

/** What the address is about, whatever the time and the way of drawing. */
const subject = () => addressWith({ zoom: "", group: "", open: "", colour: "", at: "" });

class Stage {
  canvas = Object.assign(document.createElement("canvas"), { id: "map", tabIndex: 0 });
  titles = new Titles(
    (group) => this.toggle(group),
    (box) => this.reveal(box.members),
  );
  tip = Object.assign(element("div"), { id: "tip", hidden: true });
  surface = element("div.surface", this.canvas, this.titles.element, this.tip);
  viewport = new Viewport(this.surface, () => this.draw());
  legend = Object.assign(element("div"), { id: "legend" });
  meaning = element("div.meaning.dim");
  grouping = Object.assign(document.createElement("select"), { id: "group", ariaLabel: "Group switches", hidden: true });
  closeAll = button("close-groups", "Close all", "Close all groups", () => location.assign(addressWith({ open: "", zoom: "" })));
  /** @type {Looks | undefined} */
  looks;
  /** @type {Picture | undefined} */
  picture;
  /** @type {string | undefined} */
  subject;
  /** @type {string | undefined} The zoom at which something was newly chosen that is yet to be brought into view. */
  chosenAtZoom;

  constructor() {
    const { canvas, viewport } = this;
    canvas.ariaLabel = "The fabric's switches and segments. The side panel lists the same. Arrow keys move the drawing, and plus and minus zoom.";
    const controls = element(
      "div.controls",
      this.closeAll,
      this.grouping,
      button("zoom-out", "−", "Zoom out", () => this.press("-")),
      button("zoom-in", "+", "Zoom in", () => this.press("+")),
      button("fit", "Fit", "Fit the whole fabric", () => viewport.moveTo(whole)),
    );
    byID("stage", HTMLElement).prepend(this.surface, element("footer", this.legend, controls, this.meaning));
    this.closeAll.hidden = true;
    this.grouping.onchange = () => location.assign(addressWith({ group: this.grouping.value, open: "", zoom: "" }));
    canvas.onclick = (event) => this.click(event);
    canvas.onpointermove = (event) => this.point(event);
    for (const event of ["pointerleave", "click", "wheel", "keydown"])
      canvas.addEventListener(event, () => Object.assign(this.tip, { hidden: true }), { passive: true });
    canvas.onkeydown = (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && this.press(event.key)) event.preventDefault();
    };
    new ResizeObserver(() => this.arrange()).observe(this.surface);
    // Groups and the zoom need no answer from the server, so they follow the address at once.
    addEventListener("hashchange", () => this.arrange());
  }

  /** @param {Sight} sight */
  show(sight) {
    this.looks = new Looks(sight);
    // A step that was drawn before is one that Back has returned to. That, and an address that came from elsewhere, keep their zoom.
    const zoom = view().get("zoom") ?? "";
    if (subject() !== this.subject) this.chosenAtZoom = this.subject === undefined || history.state?.drawn ? undefined : zoom;
    this.subject = subject();
    if (!history.state?.drawn) history.replaceState({ ...history.state, drawn: true }, "");
    this.arrange();
    const lit = sight.layout.switches.filter((node) => this.looks?.lit.has(node));
    if (this.chosenAtZoom === zoom && lit.length > 0) {
      this.chosenAtZoom = undefined;
      this.reveal(lit);
    }
  }

  clear() {
    [this.looks, this.picture] = [undefined, undefined];
    this.canvas.width = 0;
    this.titles.clear();
    this.legend.replaceChildren();
    this.meaning.replaceChildren();
    for (const part of [this.tip, this.grouping, this.closeAll]) part.hidden = true;
  }

  /** Fits the groups that the address asks for into the room that there is. */
  arrange() {
    if (!this.looks) return;
    const { layout, colour } = this.looks;
    const grouping = chosenGrouping(layout);
    const opened = openedGroups(grouping);
    const slots = slotsOf(layout, grouping, opened);
    const offered = ["none", ...layout.groupings.map(({ by }) => by)];
    if (`${offered}` !== `${[...this.grouping.options].map((option) => option.value)}`)
      this.grouping.replaceChildren(...offered.map((by) => new Option(by === "none" ? "No groups" : `By ${by}`, by)));
    Object.assign(this.grouping, { value: grouping?.by ?? "none", hidden: offered.length === 1 });
    this.closeAll.hidden = opened.size === 0;
    this.legend.replaceChildren(...legend(colour, grouping !== undefined));
    this.meaning.textContent = meaningOf(colour, grouping !== undefined);
    this.viewport.follow(new Frame(layout, slots, [this.surface.clientWidth, this.surface.clientHeight]));
    this.draw();
  }

  draw() {
    const context = this.canvas.getContext("2d");
    if (!context || !this.looks || !this.viewport.frame) return;
    const plan = new Plan(this.viewport.frame, this.viewport.transform);
    this.picture = new Picture(context, plan, this.looks, this.titles.show(plan));
  }

  /** @param {Switch[]} switches */
  reveal(switches) {
    const { frame, focus } = this.viewport;
    if (!frame || !this.picture) return;
    // A cell is a little way off its box's place, so the places are taken from the screen.
    const places = switches.map((node) => {
      const [x, y] = this.viewport.transform.invert(this.picture?.plan.pointOf(node) ?? [0, 0]);
      return /** @type {Point} */ ([(x - frame.left) / frame.width, (y - frame.top) / frame.height]);
    });
    const wider = this.viewport.around(places);
    if (wider !== focus) this.viewport.moveTo(wider);
  }

  /**
   * Opening or closing moves everything in the row, so a zoomed view goes with the group.
   * @param {Group} group
   */
  toggle(group) {
    if (!this.looks) return;
    const { layout } = this.looks;
    const grouping = chosenGrouping(layout);
    const opened = openedGroups(grouping);
    if (!opened.delete(group)) opened.add(group);
    const slot = slotsOf(layout, grouping, opened).find((candidate) => candidate.group === group);
    const focus =
      slot && layout.tiered ? { k: Math.min(this.viewport.focus.k, 1 / (slot.to - slot.from)), x: (slot.from + slot.to) / 2, y: 0.5 } : whole;
    location.assign(addressWith({ group: grouping?.by ?? "", open: openedText(opened), zoom: zoomText(focus) }));
  }

  /** @param {MouseEvent} event */
  click(event) {
    if (!this.picture) return;
    const isFinger = event instanceof PointerEvent && event.pointerType === "touch";
    const { box, near, far } = this.picture.hitAt([event.offsetX, event.offsetY], isFinger ? 14 : 6);
    if (box) this.toggle(box.group);
    else location.assign(near ? addressOf({ near, far }) : selecting({}));
  }

  /** @param {PointerEvent} event */
  point({ offsetX: x, offsetY: y, pointerType, buttons }) {
    const { tip, canvas, picture } = this;
    const [title, ...rest] = picture && pointerType !== "touch" && !buttons ? tipFor(picture.looks, picture.hitAt([x, y])) : [];
    tip.hidden = !title;
    canvas.style.cursor = title ? "pointer" : "grab";
    tip.replaceChildren(element("div", title ?? ""), ...rest.map((line) => element("div.dim", line)));
    tip.style.left = `${clamp(x + 14, 0, canvas.clientWidth - tip.offsetWidth)}px`;
    tip.style.top = `${y + 14 + tip.offsetHeight > canvas.clientHeight ? y - 14 - tip.offsetHeight : y + 14}px`;
  }

  /**
   * @param {string} key
   * @returns {boolean} Whether it is one that moves the drawing.
   */
  press(key) {
    const { k, x, y } = this.viewport.focus;
    const step = 0.2 / k;
    const change = {
      "+": { k: 2 * k },
      "=": { k: 2 * k },
      "-": { k: k / 2 },
      ArrowLeft: { x: x - step },
      ArrowRight: { x: x + step },
      ArrowUp: { y: y - step },
      ArrowDown: { y: y + step },
    }[key];
    if (change) this.viewport.moveTo({ k, x, y, ...change });
    return change !== undefined;
  }
}

export const stage = new Stage();
