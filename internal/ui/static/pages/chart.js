// An hour of some links' load and waits.
import { note, section } from "../blocks.js";
import { element } from "../dom.js";

/**
 * A minute that was not measured is a gap in the line.
 * @param {Moment[]} moments
 * @param {number} last The last minute.
 */
export function chart(moments, last) {
  const title = "The hour before";
  if (moments.length === 0) return section(title, note("Nothing was measured."));
  const minutes = d3.range(last - 3540, last + 1, 60);
  const x = d3.scaleLinear([last - 3540, last], [38, 396]);
  const y = d3.scaleLinear([0, Math.max(1, d3.max(moments, (m) => m.utilization) ?? 0)], [86, 6]);
  const picture = d3.create("svg").attr("viewBox", "0 0 412 106").attr("class", "chart");
  picture.append("g").attr("transform", "translate(38)").call(d3.axisLeft(y).ticks(2, "%"));
  const times = d3.scaleUtc([(last - 3540) * 1000, last * 1000], x.range());
  picture.append("g").attr("transform", "translate(0 86)").call(d3.axisBottom(times).ticks(4, "%H:%M"));
  /** @type {[string, (ofMinute: Moment[]) => Figure | undefined][]} */
  const series = [
    ["waiting", (ofMinute) => d3.max(ofMinute, (m) => m.wait_share)],
    ["in", (ofMinute) => ofMinute.find((m) => !m.outwards)?.utilization],
    ["out", (ofMinute) => ofMinute.find((m) => m.outwards)?.utilization],
  ];
  const byMinute = d3.group(moments, (m) => m.time);
  for (const [name, figureOf] of series) {
    const at = (/** @type {number} */ time) => figureOf(byMinute.get(time) ?? []);
    const line = d3.line(x, (/** @type {number} */ time) => y(at(time) ?? 0)).defined((time) => typeof at(time) === "number");
    picture.append("path").attr("class", name).attr("d", line(minutes));
  }
  const keys = element("p.keys", element("span.out", "out"), element("span.in", "in"), element("span.waiting", "the longest wait of a link"));
  return section(title, picture.node() ?? "", keys);
}
