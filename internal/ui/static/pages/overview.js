// The whole fabric: where the load is, what waits, and what is wrong.
import { addressOf } from "../address.js";
import { note, table } from "../blocks.js";
import { anchor, element, percent, rate } from "../dom.js";
import { briefName, linkName } from "../names.js";
import { between, count, minuteOf, rangeFlags } from "../words.js";
import { rootTable } from "./congestion.js";
import { findingCards, noneIn, notSeen, openTitle } from "./finding_cards.js";
import { statusLine } from "./findings.js";

/** @param {Context} context */
function busiestSegments({ layout, usage }) {
  const byGUID = new Map(layout.switches.map((node) => [node.guid, node]));
  const measured = usage.flatMap((row) => {
    const [near, far] = [byGUID.get(row.src_guid), byGUID.get(row.dst_guid)];
    return near && far && row.utilization !== null ? [{ ...row, near, far }] : [];
  });
  const busiest = d3.sort(measured, (s) => -(s.utilization ?? 0)).slice(0, 50);
  return table(
    "Busiest segments",
    ["Segment", "Load", "Busiest link"],
    busiest,
    (s) => [
      anchor(addressOf(s), [s.near, s.far].map(({ guid, name }) => briefName(guid, name)).join(" → ")),
      percent(s.utilization),
      percent(s.busiest_link_utilization),
    ],
    5,
  );
}

/** @param {Ranking} ranking */
function busiestLinks({ rows, link_directions, unmeasured_link_directions }) {
  const loadOf = (/** @type {Ranking["rows"][0]} */ row) => percent(row.utilization) + (row.over_capacity ? " (above capacity)" : "");
  return [
    table("Busiest links", ["Link", "Load", "Capacity"], rows, (row) => [linkName(row), loadOf(row), rate(row.capacity_bps)], 5),
    unmeasured_link_directions > 0
      ? element("p.caveat", `Not measured in this minute: ${unmeasured_link_directions} of ${count(link_directions, "link direction")}.`)
      : "",
  ];
}

/**
 * @param {Context} context
 * @returns {Promise<Page>}
 */
export async function overviewPage(context) {
  const { counts } = context.layout;
  const noSegment = counts.switch_links > 0 ? element("p.caveat", 'No segment was measured in this minute. "ibscope doctor" says why.') : "";
  return {
    title: `Fabric ${context.fabric}`,
    content: [
      note(`${count(counts.switches, "switch")}, ${count(counts.hosts, "host")}. Loads are of the minute from ${minuteOf(context.minute)} UTC.`),
      context.later("", context.health, (health) => [statusLine(health)]),
      busiestSegments(context) || noSegment,
      context.later("Busiest links", context.ask("top", { at: context.minute }), busiestLinks),
      context.later("Roots of congestion", context.ask("congestion", { at: context.minute }), (congestion) => rootTable(congestion, 3)),
      context.later(openTitle(context), context.health, (health) => [
        findingCards(openTitle(context), health.findings, { none: noneIn(health), locations: health.locations, first: 3 }),
        ...notSeen(health),
      ]),
    ],
    command: ["top", "--fabric", context.fabric, "--segments", ...rangeFlags(between(context.minute, context.minute + 60))],
  };
}
