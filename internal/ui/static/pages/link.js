// A link's two ends, side by side.
import { badge, note, table } from "../blocks.js";
import { element, percent, rate } from "../dom.js";
import { portName, subjectName } from "../names.js";
import { age, minuteOf, placeOf } from "../words.js";

/** @param {ShownLink} link */
export const endsOf = ({ near, far }) => (far ? [near, far] : [near]);

/**
 * @param {ShownLink} link
 * @returns {Cabled[]} It is empty for a port with no link.
 */
export const cabledOf = ({ near, far }) =>
  far
    ? [
        {
          src_guid: near.node.guid,
          src_name: near.node.name,
          src_port: near.port,
          dst_guid: far.node.guid,
          dst_name: far.node.name,
          dst_port: far.port,
        },
      ]
    : [];

/** @param {string} state */
export const stateOf = (state) => (state === "Active" || state === "unknown" ? state : badge("critical", state));

/** @param {End | null} end */
export const errorsOf = (end) => (typeof end?.error_total === "number" ? `${end.error_total}${end.errors_are_partial ? "+" : ""}` : "unknown");

/**
 * Says for how long a load was measured, if that is clearly less than its ten minutes. The newest of them are often not stored yet.
 * @param {End | null} end
 */
export const loadOf = (end) =>
  element("span", percent(end?.sent?.utilization), end?.sent && end.sent.seconds < 420 ? element("div.dim", `in ${age(end.sent.seconds)}`) : "");

/** @param {End} end */
function dayOfErrors(end) {
  const first = end.status.first_seen;
  const isYoung = end.error_total !== null && first && Date.now() - Date.parse(first) < 86400000;
  return element("span", errorsOf(end), isYoung ? element("div.dim", `since ${minuteOf(first)}`) : "");
}

/** @param {End[]} ends */
export const doubtOfErrors = (ends) =>
  ends.some((end) => end.sends_errors === null && end.error_total === 0)
    ? element("p.caveat", "0 errors may also mean that a port's source sends no error counters.")
    : "";

/** @param {Cable | null} cable */
function serialOf(cable) {
  const serial = cable?.serial ? subjectName(cable.serial) : "no serial number";
  return cable?.present ? serial : cable && element("span", "unknown; was ", serial, ` until ${minuteOf(cable.last_seen)}`);
}

/** @param {(cable: Cable) => string | null | undefined} figureOf */
const ofCable = (figureOf) => (/** @type {End} */ end) => (end.cable?.present ? figureOf(end.cable) : null);

/** @typedef {[string, (end: End) => Content | null | undefined]} Fact What a fact gives nothing for is unknown. */

/** @type {Fact[]} */
const portFacts = [
  ["Place", ({ node, label }) => [placeOf(node), label && `panel ${label}`].filter(Boolean).join(", ") || "not labelled"],
  ["State", ({ status }) => element("span", stateOf(status.state), status.since ? element("div.dim", `since ${minuteOf(status.since)}`) : "")],
  ["Heard from", ({ status }) => status.last_seen && minuteOf(status.last_seen)],
  ["Rate", ({ status }) => (status.state === "Down" ? "none" : rate(status.speed_bps))],
  ["MTU", ({ status }) => status.mtu?.toString()],
  ["LID", ({ lid }) => lid?.toString()],
  ["Sent", ({ sent }) => sent && `${rate(sent.bps)}, over ${age(sent.seconds)}`],
  ["Load", ({ sent }) => sent && `${percent(sent.utilization)}, peak ${percent(sent.peak_utilization)}`],
  ["Waiting", ({ sent }) => percent(sent?.wait_share)],
  ["Errors, 24 h", dayOfErrors],
  ["Raw BER, 1 h", ({ raw_ber }) => raw_ber?.toExponential(1)],
];

/** @type {Fact[]} */
const cableFacts = [
  ["Serial number", ({ cable }) => serialOf(cable)],
  ["Kind", ofCable(({ medium, length_m }) => [medium, length_m && `${length_m} m`].filter(Boolean).join(", "))],
  ["Make", ofCable(({ vendor, part }) => `${vendor} ${part}`.trim())],
  ["Heat", ofCable(({ temperature_c, medium }) => temperature_c?.toFixed(0).concat(" °C") ?? (medium === "passive copper" ? "no sensor" : ""))],
  [
    "Weakest lane",
    ofCable(
      ({ rx_power_mw, medium }) =>
        d3
          .min(rx_power_mw ?? [])
          ?.toPrecision(2)
          .concat(" mW") ?? (medium === "passive copper" ? "no sensor" : ""),
    ),
  ],
  ["Read", ({ cable }) => cable && minuteOf(cable.last_seen)],
];

/**
 * @param {string} title
 * @param {End[]} ends
 * @param {Fact[]} facts
 */
function sideBySide(title, ends, facts) {
  const header = ["", ...ends.map((end) => portName(end.node.guid, end.node.name, end.port))];
  const made = table(title, header, facts, ([name, factOf]) => [name, ...ends.map((end) => factOf(end) || "unknown")], facts.length);
  if (made) made.classList.add("side-by-side");
  return made;
}

/** @param {ShownLink} link */
function snapshotNote({ far, missing_since, rate: named, capacity_bps }) {
  if (!far) return note("The snapshot has no link at this port.");
  if (missing_since) return element("p.alarm", `Sweeps have not found the link since ${minuteOf(missing_since)} UTC.`);
  return named ? note(`The snapshot has the link at ${named}, ${rate(capacity_bps)}.`) : "";
}

/**
 * @param {ShownLink} link
 * @param {boolean} isLive
 */
export function linkDetails(link, isLive) {
  const ends = endsOf(link);
  const errors = ends.flatMap((end) => end.errors?.map((counted) => ({ end, ...counted })) ?? []);
  const cableTitle = isLive ? "Cable" : "Cable, as it was last read";
  return [
    sideBySide("Ends", ends, portFacts),
    snapshotNote(link),
    table("Errors", ["Counter", "1 h", "24 h"], errors, ({ end, counter, full, last_hour, last_day }) => [
      element("span", `${counter} at `, portName(end.node.guid, end.node.name, end.port), full ? ". It is full, and hides new errors" : ""),
      `${last_hour}`,
      `${last_day}`,
    ]),
    doubtOfErrors(ends),
    ends.some((end) => end.cable) ? sideBySide(cableTitle, ends, cableFacts) : note('The cable is unknown. "ibscope poll --physical" reads cables.'),
  ];
}
