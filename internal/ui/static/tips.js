// What the pointer's tip says.
import { percent } from "./dom.js";
import { byHealth, unknown, worstOf } from "./strokes.js";
import { count } from "./words.js";

/** @import { Looks } from "./looks.js" */

/** @param {Stroke} stroke */
const healthOf = (stroke) => Object.keys(byHealth).find((severity) => byHealth[severity]?.rank === stroke.rank) ?? "unknown";

/** @param {Stroke | undefined} stroke */
const doubtOf = (stroke) => (stroke?.partial && !stroke.dashed ? ["Some links are down or not measured"] : []);

/**
 * @param {Looks} looks
 * @param {Switch} near
 * @param {Switch | undefined} far
 * @param {Stroke} stroke
 */
function figureOf(looks, near, far, stroke) {
  if (looks.colour === "health") return healthOf(stroke);
  return `${looks.colour === "waits" ? "worst link waits" : "busiest link"} ${percent(looks.figureOf(near, far))}`;
}

/**
 * @param {Looks} looks
 * @param {Segment[]} segments
 */
function aboutWorst(looks, segments) {
  const { near, far } = looks.worstWay(segments) ?? {};
  const stroke = worstOf(segments.map((segment) => looks.strokeOf(segment)));
  return near && far ? [`${near.name} → ${far.name}: ${figureOf(looks, near, far, stroke)}`, ...doubtOf(stroke)] : [];
}

/**
 * @param {Looks} looks
 * @param {Switch} node
 */
function aboutSwitch(looks, node) {
  const dot = looks.ofDot.get(node);
  const figure = figureOf(looks, node, undefined, dot ?? unknown);
  const own = node.host_links > 0 ? [`${count(node.host_links, "link")} to hosts: ${figure}`] : dot ? [figure] : [];
  const segments = looks.layout.segments.filter((segment) => looks.endsOf(segment).includes(node));
  return [...new Set([node.name, ...own, ...aboutWorst(looks, segments), ...doubtOf(dot)])];
}

/** @param {Slot} slot */
export const aboutSlot = ({ group, members }) => {
  const names = members.map((node) => node.name).sort(new Intl.Collator("en", { numeric: true }).compare);
  return `${group.name}: ${count(members.length, "switch")}, ${names[0]} to ${names.at(-1)}`;
};

/**
 * @param {Looks} looks
 * @param {Hit} hit
 * @returns {string[]} Its lines, the first of which is the title.
 */
export function tipFor(looks, { box, line, near, far }) {
  if (box) return [...(near ? aboutSwitch(looks, near) : [aboutSlot(box)]), `Click to open ${box.group.name}`];
  if (!line) return near ? aboutSwitch(looks, near) : [];
  const links = d3.sum(line.segments, (segment) => segment.links);
  if (line.segments.length === 1) {
    const together = `${links} links, together at ${percent(near && looks.rowOf(near, far)?.utilization)}`;
    return [...aboutWorst(looks, line.segments), ...(links > 1 ? [together] : [])];
  }
  const ends = new Set(line.ends.map((end) => ("group" in end ? end.group.name : end.name)));
  const which = looks.lit.size > 0 && !line.faded ? "lit segment" : "segment";
  return [`${[...ends].join(" – ")}: ${count(line.segments.length, which)}`, ...aboutWorst(looks, line.segments), "Click for that segment"];
}
