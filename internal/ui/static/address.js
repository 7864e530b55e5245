// The address holds the whole view, so that it can be shared.

export const view = () => new URLSearchParams(location.hash.slice(1));

/** @param {Record<string, string>} changes An empty value removes its key. */
export function addressWith(changes) {
  const next = view();
  for (const [key, value] of Object.entries(changes)) {
    if (value === "") next.delete(key);
    else next.set(key, value);
  }
  return `#${next}`;
}

/** @param {Record<string, string>} selection */
export const selecting = (selection) => addressWith({ near: "", far: "", src: "", dst: "", job: "", cluster: "", ...selection });

/** @param {Target} target */
export const addressOf = ({ near, far }) => selecting({ near: near.guid, far: far?.guid ?? "" });

/**
 * @template T
 * @param {string} route
 * @param {Record<string, string>} question
 * @returns {Promise<T>}
 */
export async function ask(route, question) {
  const response = await fetch(`api/${route}?${new URLSearchParams(question)}`);
  if (response.ok) return response.json();
  const isJSON = response.headers.get("Content-Type") === "application/json";
  throw new Error(isJSON ? (await response.json()).error : await response.text());
}
