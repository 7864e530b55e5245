// The roots of congestion, and the links and jobs that wait behind each.
import { selecting } from "../address.js";
import { joined, marginNote, note, section, table } from "../blocks.js";
import { anchor, element, percent } from "../dom.js";
import { jobName, linkName } from "../names.js";
import { age, count, minuteOf, shareOf, spaced } from "../words.js";

/** @type {Record<string, string>} */
const meanings = {
  incast: "It leads to a host, and is full.",
  oversubscribed: "It leads to a switch, and is full.",
  slow_receiver: "It leads to a host that takes data more slowly than the link could bring it.",
  unmeasured: "No root was found. This is the last link that was seen to wait, and what lies beyond it is not measured.",
  unexplained: "No root was found. This is the last link that was seen to wait. Short bursts beyond it look like this.",
};

/** @param {Root} root */
export const causeOf = ({ cause, inferred }) => spaced(cause) + (inferred ? " (inferred)" : "");

/** @param {Root} root */
const keyOf = (root) => `${root.src_guid}:${root.src_port}`;

/**
 * @param {Root} root
 * @param {number} [minute] A minute in which it was a root, if it may not be one at the time shown.
 */
export const rootName = (root, minute) =>
  anchor(selecting({ root: keyOf(root), colour: "waits", ...(minute ? { at: `${minute}` } : {}) }), causeOf(root));

/**
 * @param {(Owned & Part & {own?: boolean})[]} loads
 * @param {Named[]} [among]
 */
export function loadersOf(loads, among = loads) {
  const named = loads.slice(0, 3).map((load) => element("span", jobName(load, among), `${load.user && ` of ${load.user}`} ${shareOf(load)}`));
  return named.length > 0 ? joined([...named, ...(loads.length > 3 ? [`${loads.length - 3} more`] : [])]) : "unknown";
}

/**
 * @param {Congestion} congestion
 * @param {number} [first]
 * @returns {Content[]}
 */
export function rootTable({ time, roots }, first) {
  const title = "Roots of congestion";
  if (!time) return [section(title, element("p.caveat", 'Unknown: none of the last five minutes is attributed. "ibscope doctor" says why.'))];
  const cellsOf = (/** @type {Jam} */ root) => [linkName(root), rootName(root), `${root.waiting_links.length}`];
  return [
    table(title, ["Link", "Cause", "Links behind"], roots, cellsOf, first) ||
      section(title, note("None in the waits that were read. Only the poller reads them.")),
    note(`In the minute from ${minuteOf(time)} UTC.`),
  ];
}

/** @param {Jam} root */
function detailsOf(root) {
  const jobs = [...root.loaded_by, ...root.waiting_jobs];
  const rest = 1 - d3.sum(root.loaded_by, (load) => load.share);
  return [
    element("p", linkName(root), `: ${causeOf(root)}, at ${percent(root.utilization)}.`),
    note(meanings[root.cause] ?? "", root.inferred ? " No poll saw it full, but it is the only next link that was busy enough." : ""),
    table("Jobs that load it", ["Job", "User", "Share"], root.loaded_by, (load) => [jobName(load, jobs), load.user, shareOf(load)]),
    root.found && rest >= 0.02 ? element("p.caveat", `${percent(rest)} of its traffic is unexplained, of no job, or of jobs under 1%.`) : "",
    root.loaded_by.length > 0 ? marginNote() : "",
    table("Jobs that wait behind it", ["Job", "User", "Waited"], root.waiting_jobs, (job) => [jobName(job, jobs), job.user, age(job.waited_seconds)]),
    table("Links that wait behind it", ["Link", "Waiting"], root.waiting_links, (link) => [linkName(link), percent(link.wait_share)]),
    root.unread_links > 0 ? element("p.caveat", `More may wait: nobody read the waits of ${count(root.unread_links, "link")} behind it.`) : "",
  ];
}

/**
 * @param {Context} context
 * @param {string} chosen A root's port, or "all".
 * @returns {Promise<Page>}
 */
export async function congestionPage(context, chosen) {
  const congestion = await context.ask("congestion", { at: context.minute });
  const root = congestion.roots.find((r) => keyOf(r) === chosen);
  const shown = root ? [root] : congestion.roots;
  const gone = root || chosen === "all" || !congestion.time ? "" : element("p", "The chosen link is not a root in this minute.");
  const details = shown.slice(0, 1).flatMap(detailsOf);
  return {
    title: root ? "Root of congestion" : "Congestion",
    content: root
      ? [...details, ...rootTable(congestion)]
      : [gone, ...rootTable(congestion), shown.length > 1 ? section("The one with the most waiting") : "", ...details],
    lit: shown.flatMap((r) => [r, ...r.waiting_links]),
    marked: shown,
  };
}
