// Load and trouble show in brightness and in width, so no two hues have to be told apart.
import { element } from "./dom.js";

/** @type {Stroke} */
export const unknown = { colour: "#8b93a5", width: 1, rank: 0.3, dashed: true };

const ramp = d3.interpolateRgbBasis(["#2a3a63", "#2f6f9f", "#25a39a", "#8fd354", "#fdea45"]);

/**
 * @param {Figure | undefined} utilization
 * @returns {Stroke}
 */
export function byUtilization(utilization) {
  if (typeof utilization !== "number") return unknown;
  const level = Math.round(20 * Math.min(utilization, 1)) / 20;
  return { colour: ramp(level), width: 1 + 3.5 * level * level, rank: level };
}

/** @type {Record<string, Stroke>} */
export const byHealth = {
  ok: { colour: "#2f5f8f", width: 1, rank: 0 },
  unknown,
  warning: { colour: "#f0e442", width: 2.5, rank: 0.9 },
  critical: { colour: "#ff6b3d", width: 4.5, rank: 1 },
};

/** @param {boolean} ofHealth */
export function legend(ofHealth) {
  /** @type {[string, Stroke][]} */
  const entries = ofHealth
    ? Object.entries(byHealth)
    : [0, 0.25, 0.5, 0.75, 1, null].map((level) => [level === null ? "unknown" : `${100 * level}%`, byUtilization(level)]);
  const keys = entries.map(([text, stroke]) => {
    const picture = d3.create("svg").attr("width", 26).attr("height", 8);
    picture
      .append("path")
      .attr("d", "M0 4H26")
      .attr("stroke", stroke.colour)
      .attr("stroke-width", stroke.width + 1)
      .attr("stroke-dasharray", stroke.dashed ? "4 4" : null);
    return element("span", picture.node() ?? "", text);
  });
  const meaning = ofHealth
    ? "Health is always of now. A switch shows its links to hosts."
    : "A line shows its busier direction; a leaf, its busiest link to a host.";
  return [...keys, element("span", meaning)];
}
