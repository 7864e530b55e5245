// The search box, which suggests matches while one types.
import { selecting, view } from "./address.js";
import { ask, Latest } from "./api.js";
import { byID, element } from "./dom.js";

const [words, list] = [byID("words", HTMLInputElement), byID("suggestions", HTMLElement)];
/** @type {Latest<Match[]>} */
const asked = new Latest();
/** @type {Match[]} */
let suggested = [];
let chosen = -1;
let pause = 0;

/** @param {Match} match */
export function addressOfMatch({ kind, subjects: [first = "", second = ""] }) {
  if (kind === "job") return selecting({ job: first, cluster: second });
  if (kind === "path") return selecting({ src: first, dst: second });
  return selecting(kind === "links" ? { near: first, far: second } : { show: first });
}

/** A search that fails suggests nothing. The page of results then gives the reason. */
function matches() {
  const question = { fabric: view().get("fabric") ?? "", at: view().get("at") ?? undefined, text: words.value };
  return asked.get(JSON.stringify(question), (signal) => ask("search", question, signal)).catch(() => []);
}

/** @param {Match[]} found */
function suggest(found) {
  [suggested, chosen] = [found.slice(0, 10), -1];
  const options = suggested.map((match, i) =>
    Object.assign(element("li", element("span", match.name), element("span.dim", match.kind)), {
      id: `suggestion-${i}`,
      role: "option",
      onclick: () => open(addressOfMatch(match)),
    }),
  );
  list.replaceChildren(...options);
  list.hidden = options.length === 0;
  words.ariaExpanded = `${!list.hidden}`;
  words.removeAttribute("aria-activedescendant");
}

/** @param {string} address */
function open(address) {
  suggest([]);
  location.assign(address);
}

words.oninput = () => {
  clearTimeout(pause);
  chosen = -1;
  const mine = setTimeout(async () => {
    const found = await matches();
    if (mine === pause && document.activeElement === words) suggest(found);
  }, 120);
  pause = mine;
};
words.onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (list.hidden || (!step && event.key !== "Escape")) return;
  event.preventDefault();
  if (!step) return suggest([]);
  chosen = (Math.max(chosen, step < 0 ? 0 : -1) + step + suggested.length) % suggested.length;
  for (const [i, option] of [...list.children].entries()) option.ariaSelected = `${i === chosen}`;
  words.setAttribute("aria-activedescendant", `suggestion-${chosen}`);
};
words.onblur = () => suggest([]);
// Without this, the box would lose its focus, and the list would close before the click.
list.onmousedown = (event) => event.preventDefault();

byID("search", HTMLFormElement).onsubmit = async (event) => {
  event.preventDefault();
  clearTimeout(pause);
  pause = 0;
  const [text, picked] = [words.value.trim(), suggested[chosen]];
  if (picked || !text) return open(picked ? addressOfMatch(picked) : selecting({}));
  const found = await matches();
  if (text !== words.value.trim()) return;
  const [best] = found;
  open(best && (best.exact || found.length === 1) ? addressOfMatch(best) : selecting({ find: text }));
};
