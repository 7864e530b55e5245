// The list of findings, with its filters.
import { amend, view } from "../address.js";
import { badge, note } from "../blocks.js";
import { byID, element } from "../dom.js";
import { between, placeOf, rangeFlags, spaced } from "../words.js";
import { findingCards, isAboutFabric, isAboutNode, noneIn, notSeen, openTitle, repairTable, subjects } from "./finding_cards.js";

const form = byID("filters", HTMLFormElement);
const fields = /** @type {(HTMLInputElement | HTMLSelectElement)[]} */ ([...form.elements]);
form.oninput = () => amend(Object.fromEntries(fields.map(({ name, value }) => [name, value])));
form.onsubmit = (event) => event.preventDefault();

function showFilters() {
  const kinds = form.querySelector("[name=kind]");
  if (kinds?.childElementCount === 0)
    kinds.append(new Option("Any kind", ""), ...Object.keys(subjects).map((kind) => new Option(spaced(kind), kind)));
  // The address may be a few letters behind what is being typed.
  for (const field of fields) if (field !== document.activeElement || field.name !== "match") field.value = view().get(field.name) ?? "";
}

/** @param {Finding} f */
const rankOf = (f) => (f.muted ? "muted" : f.severity);

/** @param {Health} health */
export function statusLine({ status, findings, not_recorded }) {
  const none = not_recorded.length > 0 ? "health was not recorded" : "no findings in what was measured";
  const counts = d3.rollup(findings, (alike) => alike.length, rankOf);
  return element("p", badge(status), " ", [...counts].map(([severity, n]) => `${n} ${severity}`).join(", ") || none);
}

/**
 * A dead switch is a finding at all its neighbours and hosts too, although it names none of them.
 * @param {Layout} layout
 * @param {string} guid
 */
function namesAround({ switches, segments }, guid) {
  const own = switches.findIndex((node) => node.guid === guid);
  const neighbours = segments.flatMap(({ a, b }) => (a === own ? [b] : b === own ? [a] : []));
  return [...neighbours.map((i) => switches[i]?.name), ...(switches[own]?.hosts ?? [])];
}

/**
 * @param {Health} health
 * @param {Layout} layout
 */
function filtered({ findings, locations }, layout) {
  const { severity, kind, match = "" } = Object.fromEntries(view());
  const places = new Map(locations.map((location) => [location.guid, placeOf(location)]));
  /** @type {(guid: string, name: string, port: number) => string} A port is written as the pages print it, and as the commands take it. */
  const spellingsOf = (guid, name, port) => `${name} [${port}] ${name}:${port} ${guid}:${port} ${places.get(guid) ?? ""}`;
  const textOf = (/** @type {Finding} */ f) => {
    const around = ["switch_down", "switch_flapping"].includes(f.finding) ? namesAround(layout, f.guid) : [];
    const ends = [spellingsOf(f.guid, f.name, f.port), spellingsOf(f.peer_guid, f.peer_name, f.peer_port)];
    return [...ends, ...around, ...f.kinds, f.evidence].join(" ").toLowerCase();
  };
  const words = match.toLowerCase().split(/\s+/);
  return findings.filter(
    (f) => (!severity || rankOf(f) === severity) && (!kind || f.kinds.includes(kind)) && words.every((word) => textOf(f).includes(word)),
  );
}

/**
 * @param {Context} context
 * @param {number} hours
 */
async function recall(context, hours) {
  const until = 60 + (context.isLive ? 60 * Math.floor(Date.now() / 60000) : context.minute);
  const past = await context.ask("history", { since: until - 3600 * hours });
  return { ...past, findings: past.episodes, unwatched: [], not_seen: [], span: between(until - 3600 * hours, until) };
}

/**
 * @param {Context} context
 * @returns {Promise<Page>}
 */
export async function findingsPage(context) {
  showFilters();
  const hours = Number.parseInt(view().get("findings") ?? "", 10);
  const past = hours > 0 ? await recall(context, hours) : undefined;
  const health = past ?? (await context.health);
  const span = past?.span ?? (context.isLive ? undefined : between(context.minute, context.minute + 60));
  const shown = filtered(health, context.layout);
  const left = health.findings.length - shown.length;
  const none = left > 0 ? "None passes the filters." : noneIn(health);
  return {
    title: "Findings",
    content: [
      statusLine(health),
      findingCards(past ? "Recorded findings" : openTitle(context), shown, { none, locations: health.locations, first: 50 }),
      left > 0 ? note(`The filters leave out ${left}.`) : "",
      repairTable(past?.repairs ?? []),
      ...notSeen(health),
    ],
    lit:
      left > 0 || past ? shown.filter((f) => !isAboutFabric(f)).map((f) => ({ src_guid: f.guid, dst_guid: isAboutNode(f) ? "" : f.peer_guid })) : [],
    command: ["health", "--fabric", context.fabric, ...(span ? rangeFlags(span) : ["--muted"])],
  };
}
