// Times and counts, worded as the commands word them. Times are in UTC.
import { percent } from "./dom.js";

/** @param {string} time */
export const unixOf = (time) => Date.parse(time) / 1000;

/** @param {string | number} time RFC 3339, or Unix seconds. */
export const minuteOf = (time) =>
  new Date(typeof time === "number" ? time * 1000 : time).toISOString().slice(0, "2026-01-01T00:00".length).replace("T", " ");

/** @param {Span} span */
export function spanOf({ from, until }) {
  const [first, last] = [minuteOf(from), minuteOf(until)];
  const [day = ""] = first.split(" ");
  return `${first} to ${last.replace(`${day} `, "")}`;
}

/** @param {number} seconds */
export function age(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 48 * 3600 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

/**
 * @param {number} n
 * @param {string} noun
 */
export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;

/**
 * A margin is in percentage points, and is never shown as zero.
 * @param {Part} part
 */
export const shareOf = ({ share, margin }) => `${percent(share)} ±${margin === null ? "unknown" : Math.max(0.1, 100 * margin).toFixed(1)}`;

/** @param {Placed} node */
export const placeOf = ({ rack, unit }) => [rack && `rack ${rack}`, unit && `unit ${unit}`].filter(Boolean).join(", ");

/** @param {string} name A kind of finding, or a cause of congestion. */
export const spaced = (name) => name.replaceAll("_", " ");

/** @param {string} word */
export const shellWord = (word) => (/^[\w.:+/=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/**
 * The flags that give a command this range.
 * @param {Span} span
 */
export const rangeFlags = ({ from, until }) => ["--since", minuteOf(from), "--until", minuteOf(until)];

/**
 * @param {number} from
 * @param {number} until
 * @returns {Span}
 */
export const between = (from, until) => ({ from: new Date(from * 1000).toISOString(), until: new Date(until * 1000).toISOString() });
