// Each name, as a link to its page.
import { addressWith, selecting } from "./address.js";
import { joined } from "./blocks.js";
import { anchor, element } from "./dom.js";
import { withoutSharedWords } from "./shorten.js";

/** @type {Map<string, string>} */
const switchNames = new Map();

/**
 * Takes the drawing's names, which have a GUID in place of a name from the factory. Long ones lose the words that they all share.
 * @param {Switch[]} switches
 */
export function learnNames(switches) {
  const long = switches.filter(({ name }) => name.length > 28);
  const shortened = withoutSharedWords(long.map(({ name }) => name));
  switchNames.clear();
  for (const { guid, name } of switches) switchNames.set(guid, name);
  for (const [i, { guid, name }] of long.entries()) switchNames.set(guid, shortened[i] ?? name);
}

/**
 * @param {string} guid
 * @param {string} name
 */
export const briefName = (guid, name) => switchNames.get(guid) ?? (name || guid);

/**
 * @param {string} what Anything that "ibscope show" takes.
 * @param {string} [text]
 */
export const subjectName = (what, text = what) => anchor(selecting({ show: what }), text);

/**
 * @param {string} guid
 * @param {string} name
 */
export const nodeName = (guid, name) => Object.assign(subjectName(guid, briefName(guid, name)), { title: name });

/**
 * @param {string} guid
 * @param {number} port
 */
export function portNumber(guid, port) {
  const number = subjectName(`${guid}:${port}`, `[${port}]`);
  return Object.assign(number, { className: "port", title: "The link at this port" });
}

/**
 * @param {string} guid
 * @param {string} name
 * @param {number} port
 */
export const portName = (guid, name, port) => element("span.end", nodeName(guid, name), ...(port ? ["\u00a0", portNumber(guid, port)] : []));

/**
 * @param {Cabled} link
 * @param {string} [joiner]
 */
export const linkName = (link, joiner = " → ") =>
  element(
    "span",
    portName(link.src_guid, link.src_name, link.src_port),
    ...(link.dst_guid ? [joiner, portName(link.dst_guid, link.dst_name, link.dst_port)] : []),
  );

/** @param {Between} at */
export const cableName = ({ guid, name, port, peer_guid, peer_name, peer_port }) =>
  linkName({ src_guid: guid, src_name: name, src_port: port, dst_guid: peer_guid, dst_name: peer_name, dst_port: peer_port }, " – ");

/**
 * Jobs that share both hosts are listed together, with one cluster for all or one for each.
 * @param {Named} listed
 * @returns {Named[]}
 */
function membersOf({ job, cluster }) {
  const clusters = cluster.split(",");
  return job.split(",").map((id, i) => ({ job: id, cluster: clusters[i] ?? cluster }));
}

/**
 * A job's cluster is named only if the jobs that it is shown among have several.
 * @param {Named} listed
 * @param {Named[]} [among]
 */
export function jobName(listed, among = []) {
  const namesClusters = new Set(among.flatMap(membersOf).flatMap((m) => m.cluster || [])).size > 1;
  return joined(
    membersOf(listed).map((m) =>
      anchor(selecting({ job: m.job, cluster: m.cluster }), namesClusters && m.cluster ? `${m.job} in ${m.cluster}` : m.job),
    ),
  );
}

/**
 * @param {string} time
 * @param {string} text
 */
export const timeName = (time, text) =>
  Object.assign(anchor(addressWith({ at: `${60 * Math.floor(Date.parse(time) / 60000)}` }), text), { title: "Show the map at that time" });
