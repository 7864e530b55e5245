// The way between two hosts, as "ibscope path" gives it.
import { badge, note, table } from "../blocks.js";
import { element, percent, rate } from "../dom.js";
import { linkName } from "../names.js";
import { count, spaced } from "../words.js";

/** @type {Record<string, string>} */
const ways = {
  tables: "By the forwarding tables.",
  adaptive: "Spread over all shortest paths, because the fabric routes adaptively.",
  no_tables: "Spread over all shortest paths, because no forwarding tables are loaded.",
  stale_tables: "Spread over all shortest paths, because the stored forwarding tables no longer join the two.",
};

const worstFirst = ["critical", "warning", "unknown", "info", "ok"];

/** @param {Hop} hop */
const isOut = ({ state }) => state === "down" || state === "missing";

/** @param {Path} path */
function verdictOf({ broken, bottleneck, room_bps }) {
  if (broken) return element("p.alarm", "The path is broken.");
  if (!bottleneck) return element("p", "Bottleneck: unknown, as a link's capacity is.");
  if (room_bps === null) return element("p", "Bottleneck, as far as is known: ", linkName(bottleneck), ". The room left is unknown.");
  return element("p", "Bottleneck: ", linkName(bottleneck), `, with room for ${rate(room_bps)} more.`);
}

/** @param {Hop} hop */
const cellsOf = (hop) => [
  element("span", linkName(hop), hop.findings.length > 0 ? element("div.dim", [...new Set(hop.findings)].map(spaced).join(", ")) : ""),
  `${hop.hop}`,
  rate(hop.capacity_bps),
  isOut(hop) ? hop.state : percent(hop.utilization),
  badge(hop.health),
];

/**
 * @param {Context} context
 * @param {string} src
 * @param {string} dst
 * @returns {Promise<Page>}
 */
export async function pathPage(context, src, dst) {
  const path = await context.ask("path", { src, dst });
  const isOneWay = path.links.length === path.hops.length;
  const byConcern = d3.sort(
    path.links,
    (hop) => worstFirst.indexOf(hop.health),
    (hop) => -(hop.utilization ?? 0),
  );
  const nameOf = (/** @type {string} */ text, /** @type {string | undefined} */ name) => (text.startsWith("0x") && name) || text;
  return {
    title: `Path from ${nameOf(src, path.hops[0]?.src_name)} to ${nameOf(dst, path.hops.at(-1)?.dst_name)}`,
    content: [
      note(ways[path.routing] ?? "", path.planes > 1 ? ` Over ${path.planes} planes, in equal parts.` : ""),
      verdictOf(path),
      element("p", `MTU: ${path.mtu ?? "unknown"}.`),
      ...path.warnings.map((warning) => element("p.caveat", warning)),
      table(
        isOneWay ? "Hops" : "Its links, the worst first",
        ["Link", "Hop", "Capacity", "Load", "Health"],
        isOneWay ? path.hops : byConcern,
        cellsOf,
        12,
      ),
      path.other_ports > 0
        ? note(`The two have ${count(path.other_ports, "port")} more, with paths of their own. Search for two adapters to see those.`)
        : "",
    ],
    lit: path.links,
    marked: path.bottleneck ? [path.bottleneck] : path.links.filter(isOut),
    command: context.isLive ? ["path", "--fabric", context.fabric, ...(`${src} ${dst}`.match(/(^| )-/) ? ["--"] : []), src, dst] : undefined,
  };
}
