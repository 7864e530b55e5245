// Shortens the names of a row's switches so that they still differ.

/**
 * Leaves out the words that all names have in the same place.
 * @param {string[]} names
 */
export function withoutSharedWords(names) {
  const split = names.map((name) => name.match(/[\p{L}\p{N}]+[^\p{L}\p{N}]*|[^\p{L}\p{N}]+/gu) ?? []);
  const isShared = (split[0] ?? []).map((word, i) => split.every((words) => words[i] === word));
  return split.map((words, n) => {
    const kept = words.map((word, i) => (isShared[i] ? "…" : word)).join("");
    return kept.replace(/[^\p{L}\p{N}]*…+/gu, "…").replace(/^…|…$/g, "") || (names[n] ?? "");
  });
}

/** @type {((name: string, kept: number) => string)[]} */
const cuts = [
  (name, kept) => `…${name.slice(-kept)}`,
  (name, kept) => `${name.slice(0, kept)}…`,
  (name, kept) => `${name.slice(0, kept >> 1)}…${name.slice(-(kept - (kept >> 1)))}`,
];

/**
 * @param {Switch[]} row
 * @param {number} most The most letters that a name should have.
 * @returns {Map<Switch, string>}
 */
export function shortNames(row, most) {
  const whole = row.map((node) => node.name);
  const names = whole.every((name) => name.length <= most) ? whole : withoutSharedWords(whole);
  const ways = cuts.map((cut) => names.map((name) => (name.length > most ? cut(name, most - 1) : name)));
  const best = d3.greatest(ways, (way) => new Set(way).size) ?? names;
  const namesakes = d3.group(best, (name) => name);
  return new Map(
    row.map((node, i) => {
      const name = best[i] ?? "";
      return [node, namesakes.get(name)?.length === 1 ? name : `${name} ${node.guid.slice(-4)}`];
    }),
  );
}
