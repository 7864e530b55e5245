// The links between two nodes.
import { table } from "../blocks.js";
import { element, percent, rate } from "../dom.js";
import { briefName, linkName, nodeName } from "../names.js";
import { rangeFlags } from "../words.js";
import { chart } from "./chart.js";
import { findingCards, isAboutFabric, isAboutNode, noneIn, notSeen, openTitle } from "./finding_cards.js";
import { userTables } from "./users.js";

/**
 * @param {Finding} f
 * @param {Link[]} links Each link is there twice, once from each end.
 */
const concerns = (f, links) => !isAboutFabric(f) && links.some((link) => link.src_guid === f.guid && (isAboutNode(f) || link.src_port === f.port));

/**
 * @param {Context} context
 * @param {string} near
 * @param {string} far
 * @returns {Promise<Page>}
 */
export async function segmentPage(context, near, far) {
  const { links, history, users } = await context.ask("links", { near, far, at: context.minute });
  const cables = d3.sort(
    links.flatMap((out, i) => (i % 2 ? [] : [{ out, back: links[i + 1] }])),
    ({ out }) => out.src_name,
    ({ out }) => out.src_port,
  );
  const ends = links.slice(0, 2).map((link) => ({ guid: link.src_guid, name: briefName(link.src_guid, link.src_name) }));
  return {
    title: ends.map(({ name }) => name).join(" → "),
    content: [
      element("p.dim", "The links between ", ...ends.flatMap(({ guid, name }, i) => [nodeName(guid, name), i ? "." : " and "])),
      chart(history, context.minute),
      table("Links", ["Link", "Capacity", "Out", "In"], cables, ({ out, back }) => [
        linkName(out, " – "),
        rate(out.capacity_bps),
        percent(out.utilization),
        percent(back?.utilization),
      ]),
      ...userTables(users),
      context.later(openTitle(context), context.health, (health) => [
        findingCards(
          openTitle(context),
          health.findings.filter((f) => concerns(f, links)),
          { none: noneIn(health), locations: health.locations },
        ),
        ...notSeen(health),
      ]),
    ],
    lit: links,
    command: ["who", "--fabric", context.fabric, ...rangeFlags(users), near, far],
  };
}
