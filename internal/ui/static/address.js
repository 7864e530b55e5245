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

/** These choose the panel's page. */
export const pageKeys = ["show", "near", "far", "src", "dst", "job", "cluster", "findings", "root", "find"];
export const filterKeys = ["severity", "kind", "match"];

/** @param {Record<string, string>} selection */
export const selecting = (selection) => addressWith({ ...Object.fromEntries([...pageKeys, ...filterKeys].map((key) => [key, ""])), ...selection });

/** @param {Target} target */
export const addressOf = ({ near, far }) => selecting(far ? { near: near.guid, far: far.guid } : { show: near.guid });

/**
 * Changes the address without adding a step for Back.
 * @param {Record<string, string>} changes
 */
export const amend = (changes) => location.replace(addressWith(changes));
