// Every name reaches the page as a text node, never as markup.

/** @typedef {string | Node} Content */

/**
 * @param {string} tag A name, with any classes after dots.
 * @param {Content[]} content
 */
export function element(tag, ...content) {
  const [name = "", ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  made.append(...content);
  return made;
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 */
export function byID(id, kind) {
  const found = document.getElementById(id);
  if (found instanceof kind) return found;
  throw new Error(`the page has no ${id}`);
}

/**
 * @param {string} address
 * @param {string} text
 */
export function anchor(address, text) {
  const made = element("a", text);
  made.setAttribute("href", address);
  return made;
}

/**
 * @param {string} title
 * @param {string[]} header
 * @param {Content[][]} rows
 */
export function table(title, header, rows) {
  if (rows.length === 0) return "";
  const head = element("tr", ...header.map((cell) => element("th", cell)));
  const body = rows.map((row) => element("tr", ...row.map((cell) => element("td", cell))));
  return element("section", element("h3", title), element("table", head, ...body));
}

/** @param {Figure | undefined} share */
export const percent = (share) => (typeof share === "number" ? `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%` : "unknown");

/** @param {Figure} bps */
export const rate = (bps) =>
  bps === null
    ? "unknown"
    : d3
        .format(".3~s")(Math.round(bps))
        .replace(/(\d)([a-zA-Z]?)$/, "$1 $2b/s");
