// Every name reaches the page as a text node, never as markup.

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

/** @param {Figure | undefined} share */
export const percent = (share) => (typeof share === "number" ? `${(100 * share).toFixed(1)}%` : "unknown");

/** @param {Figure | undefined} bps */
export const rate = (bps) =>
  typeof bps === "number"
    ? d3
        .format(".3~s")(Math.round(bps))
        .replace(/(\d)([a-zA-Z]?)$/, "$1 $2b/s")
    : "unknown";
