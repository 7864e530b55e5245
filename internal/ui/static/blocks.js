// What the panel's pages are built from.
import { element } from "./dom.js";
import { spanOf } from "./words.js";

/** The titles of the lists that the reader has asked to see whole. They stay so through a refresh. */
export const expanded = new Set();

/** @param {Content[]} content */
export const note = (...content) => element("p.dim", ...content);

/**
 * @param {string} title
 * @param {Content[]} content
 */
export const section = (title, ...content) => element("section", element("h3", title), ...content);

/**
 * @param {Content[]} items
 * @param {string} [joiner]
 */
export const joined = (items, joiner = ", ") => element("span", ...items.flatMap((item, i) => (i ? [joiner, item] : [item])));

/**
 * Puts the first few items into a holder, and gives a button for the rest.
 * @template T
 * @param {string} title
 * @param {HTMLElement} holder
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} render
 * @param {number} [first]
 * @returns {Content[]}
 */
export function someOf(title, holder, items, render, first = 10) {
  const shown = expanded.has(title) || items.length <= first + 1 ? items.length : first;
  holder.append(...items.slice(0, shown).map(render));
  if (shown === items.length) return [holder];
  const more = element("button.more", `Show ${items.length - shown} more`);
  more.onclick = () => {
    expanded.add(title);
    const rest = items.slice(shown).map(render);
    for (const item of rest) holder.append(item);
    rest[0]?.querySelector("a")?.focus();
    more.remove();
  };
  return [holder, more];
}

/**
 * Gives nothing if there are no items.
 * @template T
 * @param {string} title
 * @param {Content[]} header
 * @param {T[]} items
 * @param {(item: T) => Content[]} cellsOf
 * @param {number} [first]
 */
export function table(title, header, items, cellsOf, first) {
  if (items.length === 0) return "";
  const rowOf = (/** @type {T} */ item) => {
    const row = element("tr", ...cellsOf(item).map((cell) => element("td", cell)));
    // The names in a link's row lead to its nodes, and the rest of the row to the link.
    const link = row.querySelector("a.port");
    if (link instanceof HTMLElement) {
      row.classList.add("opens");
      row.onclick = ({ target }) => target instanceof HTMLAnchorElement || `${getSelection()}` || link.click();
    }
    return row;
  };
  return section(title, ...someOf(title, element("table", element("tr", ...header.map((cell) => element("th", cell)))), items, rowOf, first));
}

/**
 * Says what an answer leaves out, with the first few examples. It gives nothing if there are none.
 * @param {string} title
 * @param {Content[]} examples
 */
export function caveat(title, examples) {
  const rest = examples.length > 4 ? ` and ${examples.length - 4} more` : "";
  return examples.length > 0 ? element("p.caveat", `${title}: `, joined(examples.slice(0, 4)), `${rest}.`) : "";
}

/**
 * @param {string} title
 * @param {Span[]} spans
 */
export const gaps = (title, spans) => caveat(title, spans.map(spanOf));

/**
 * @param {string} severity
 * @param {string} [text]
 */
export function badge(severity, text = severity) {
  const made = element("span.badge", text);
  made.dataset.severity = severity;
  return made;
}

export const marginNote = () =>
  note("The true share is within ± that many points, nine times in ten. An estimate is fitted to counters: confirm it before you stop a job.");
