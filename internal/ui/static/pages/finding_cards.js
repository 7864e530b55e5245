// Findings, as every page shows them.
import { badge, gaps, note, section, someOf, table } from "../blocks.js";
import { element } from "../dom.js";
import { cableName, nodeName, timeName } from "../names.js";
import { age, minuteOf, placeOf, spaced } from "../words.js";

/** @type {Record<string, string>} What each kind of finding is about: a link, a port, a node or the fabric. */
export const subjects = {};
const nowTitle = "Findings, now";

/** @param {Finding} f */
export const isAboutNode = (f) => subjects[f.finding] === "node";

/** @param {Finding} f */
export const isAboutFabric = (f) => !f.guid || subjects[f.finding] === "fabric";

/** @param {Finding} f */
function whereOf(f) {
  if (!f.guid || f.finding === "fabric_silent") return "the whole fabric";
  return isAboutNode(f) ? nodeName(f.guid, f.name) : cableName(f);
}

/**
 * An open episode is only known to have lasted until the loop's last round.
 * @param {Finding | Episode} f
 * @returns {Content[]}
 */
function whenOf(f) {
  // These rules see only their own few minutes of traffic.
  const orEarlier = /^(congestion|uneven_)/.test(f.finding) ? " or earlier" : "";
  if (!("opened" in f)) return f.since ? ["Since ", timeName(f.since, minuteOf(f.since)), `${orEarlier}.`] : [];
  const returns = f.returns ? `, and came back ${f.returns}×` : "";
  return [
    "From ",
    timeName(f.opened, minuteOf(f.opened)),
    `, for ${age(f.seconds)}${f.closed ? "" : ", and still open when last recorded"}${returns}.`,
  ];
}

/**
 * @param {Finding | Episode} f
 * @param {Placed[]} locations
 */
function cardOf(f, locations) {
  const racks = [f.guid, isAboutNode(f) ? "" : f.peer_guid].flatMap((guid) => locations.find((l) => l.guid === guid) ?? []).map(placeOf);
  const mute = f.muted_until ? ` Muted until ${minuteOf(f.muted_until)}: ${f.mute_reason}` : "";
  const card = element(
    "div.finding",
    element("div", badge(f.muted ? "muted" : f.severity, f.muted ? `${f.severity}, muted` : f.severity), " ", element("b", spaced(f.finding))),
    element("div.where", whereOf(f), racks.length > 0 ? element("span.dim", ` (${racks.join("; ")})`) : ""),
    element("div", `${f.evidence}.`),
    element("div.dim", ...whenOf(f), mute, "closed" in f && f.closed ? "" : ` ${f.next_step}.`),
  );
  card.dataset.severity = f.muted ? "muted" : f.severity;
  return card;
}

/**
 * @param {string} title
 * @param {(Finding | Episode)[]} findings
 * @param {{none: string, locations?: Placed[], first?: number}} options
 */
export function findingCards(title, findings, { none, locations = [], first = 5 }) {
  if (findings.length === 0) return none && section(title, note(none));
  const worst = title === nowTitle ? "" : note("Each is shown as it was at its worst, which may have been at another time.");
  return section(title, worst, ...someOf(title, element("div"), findings, (f) => cardOf(f, locations), first));
}

/** @param {Context} context */
export const openTitle = ({ isLive }) => (isLive ? nowTitle : "Findings in that minute");

/** @param {{not_recorded: Span[]}} record */
export const noneIn = ({ not_recorded }) => (not_recorded.length > 0 ? "Unknown." : "None in what was measured.");

/** @param {{not_recorded: Span[]}} record */
export const notRecorded = ({ not_recorded }) => gaps("Findings were not recorded", not_recorded);

/** @param {Health} health */
export const notSeen = (health) => [notRecorded(health), ...health.not_seen.map(({ what }) => element("p.caveat", `Not seen: ${what}.`))];

/** @param {Repair[]} repairs */
export const repairTable = (repairs) =>
  table("Repairs", ["Link", "When", "Note"], repairs, (r) => [
    cableName(r),
    minuteOf(r.time),
    element("span.wraps", [r.note, r.author || r.source].filter(Boolean).join(" – ")),
  ]);
