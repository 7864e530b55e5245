// The side panel. It keeps the reader's place and focus through a refresh, and starts a new page at its top.
import { addressWith, filterKeys, pageKeys, selecting, view } from "./address.js";
import { isMistake, messageOf } from "./api.js";
import { expanded, note, section } from "./blocks.js";
import { byID, element } from "./dom.js";
import { shellWord } from "./words.js";

const [panel, title, content] = [byID("panel", HTMLElement), byID("title", HTMLElement), byID("content", HTMLElement)];
const filters = byID("filters", HTMLFormElement);

/** @type {[string, Record<string, string>][]} */
const tabs = [
  ["to-fabric", { colour: "" }],
  ["to-findings", { findings: "open", colour: "health" }],
  ["to-congestion", { root: "all", colour: "waits" }],
];

function showTabs() {
  const shown = view().has("findings") ? "to-findings" : view().has("root") ? "to-congestion" : "to-fabric";
  for (const [id, selection] of tabs) Object.assign(byID(id, HTMLAnchorElement), { href: selecting(selection), ariaCurrent: `${id === shown}` });
}

// The drawing may have been moved since a link was made. Following the link must not move it back.
panel.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLAnchorElement)) return;
  const wanted = new URLSearchParams(target.hash.slice(1));
  target.href = addressWith(Object.fromEntries([...pageKeys, ...filterKeys, "at", "colour"].map((key) => [key, wanted.get(key) ?? ""])));
});

/**
 * Empties the panel for another page, so that nothing of the last stands under the new address.
 * @param {boolean} isNewPage It is false if only the time has changed.
 */
export function beginPage(isNewPage) {
  showTabs();
  filters.hidden = !view().has("findings");
  if (!isNewPage) return;
  const hadFocus = content.contains(document.activeElement);
  expanded.clear();
  title.textContent = "Loading…";
  content.replaceChildren();
  panel.scrollTop = 0;
  if (hadFocus) title.focus({ preventScroll: true });
}

/** Holds a page's slower parts. A part that fails costs only itself. */
export class Parts {
  /** @type {Promise<void>[]} */
  pending = [];

  /** @type {Context["later"]} */
  later = (name, answer, render) => {
    const titled = (/** @type {Node} */ body) => (name ? section(name, body) : body);
    const place = element("div", titled(note("Loading…")));
    const failure = (/** @type {unknown} */ error) => [titled(element("p.caveat", `${isMistake(error) ? "" : "Unknown: "}${messageOf(error)}`))];
    this.pending.push(answer.then(render, failure).then((made) => place.replaceChildren(...made)));
    return place;
  };
}

/** @param {Element} control */
const identityOf = (control) => `${control.tagName} ${control.closest("section")?.firstChild?.textContent} ${control.textContent}`;

/** @param {Page} page */
export function showPage(page) {
  const controls = () => [...content.querySelectorAll("a, button")];
  const [focused, { scrollTop }] = [controls().find((control) => control === document.activeElement), panel];
  const alike = () => controls().filter((control) => focused && identityOf(control) === identityOf(focused));
  const place = focused ? alike().indexOf(focused) : 0;
  const command = page.command && section("As a command", element("code", ["ibscope", ...page.command].map(shellWord).join(" ")));
  title.textContent = page.title;
  document.title = `${page.title} · ibscope`;
  content.replaceChildren(...page.content, command ?? "");
  panel.scrollTop = scrollTop;
  const successor = alike()[place] ?? alike()[0] ?? title;
  if (focused && successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}
