// Which groups the address asks for, and how they share the rows.
import { view } from "./address.js";

// From about this many lines on, a drawing is a haze.
const mostSegments = 1000;

/**
 * A large fabric starts with its simplest grouping. Racks come last, since labels may cover few of its switches.
 * @param {Layout} layout
 */
export function chosenGrouping({ groupings, segments }) {
  const by = view().get("group");
  const named = groupings.find((grouping) => grouping.by === by);
  if (named || by === "none" || segments.length <= mostSegments) return named;
  return d3.least(groupings, (grouping) => (grouping.by === "rack" ? Infinity : grouping.groups.length));
}

/**
 * The address parts the opened groups with a star, which it can hold unescaped.
 * @param {Group} group
 */
const keyOf = (group) => group.name.replaceAll("*", "%2A");

/** @param {Grouping | undefined} grouping */
export function openedGroups(grouping) {
  const keys = view().get("open")?.split("*") ?? [];
  return new Set(grouping?.groups.filter((group) => keys.includes(keyOf(group))));
}

/** @param {Set<Group>} groups */
export const openedText = (groups) => [...groups].map(keyOf).join("*");

/**
 * A tree has a row for each tier. Any other fabric has one, which is drawn as a ring.
 * @param {Layout} layout
 * @param {Grouping | undefined} grouping
 * @param {Set<Group>} opened
 * @returns {Slot[]}
 */
export function slotsOf(layout, grouping, opened) {
  const slots = (grouping?.groups ?? []).flatMap((group) => {
    const switches = group.switches.flatMap((place) => layout.switches[place] ?? []);
    const rows = d3.groups(layout.tiered ? d3.sort(switches, (node) => node.x) : switches, (node) => (layout.tiered ? node.tier : 0));
    // A group is as wide in all its rows, so that a pod's spines stand above its leaves.
    const size = d3.max(rows, ([, members]) => members.length) ?? 1;
    const weight = opened.has(group) ? 8 + 2 * size : 4 + Math.sqrt(size);
    return rows.map(([row, members]) => ({ group, row, members, closed: !opened.has(group) && members.length > 1, from: 0, to: weight }));
  });
  for (const row of d3.group(slots, (slot) => slot.row).values()) {
    const total = d3.sum(row, (slot) => slot.to);
    let used = 0;
    for (const slot of row) {
      slot.from = used;
      used += slot.to / total;
      slot.to = used;
    }
  }
  return slots;
}
