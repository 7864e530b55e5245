// Load and trouble show in brightness and in width, so no two hues have to be told apart.
import { element } from "./dom.js";

/** @type {Stroke} */
export const unknown = { colour: "#9aa2b4", width: 1, rank: 0.3, dashed: true };

/**
 * @param {string[]} colours
 * @param {(figure: number) => number} levelOf
 * @returns {(figure: Figure | undefined) => Stroke}
 */
function scale(colours, levelOf) {
  const ramp = d3.interpolateRgbBasis(colours);
  const steps = d3.range(21).map((step) => ({ colour: ramp(step / 20), width: 1 + 3.5 * (step / 20) ** 2, rank: step / 20 }));
  return (figure) => (typeof figure === "number" && steps[Math.round(20 * Math.min(levelOf(figure), 1))]) || unknown;
}

export const byUtilization = scale(["#2a3a63", "#2f6f9f", "#25a39a", "#8fd354", "#fdea45"], (share) => share);

// Jobs notice waits of a tenth of the time, so small shares get most of the scale.
export const byWaits = scale(["#33335f", "#7a3f9d", "#d6568c", "#fb9b5f", "#fdf0a8"], (share) => Math.sqrt(2 * share));

/** @type {Record<string, Stroke>} */
export const byHealth = {
  ok: { colour: "#2b4f78", width: 1, rank: 0 },
  unknown,
  warning: { colour: "#f0e442", width: 2.5, rank: 0.9 },
  critical: { colour: "#ff6b3d", width: 4.5, rank: 1 },
};

/**
 * The worst that is known, marked as partial if anything is not.
 * @param {Stroke[]} strokes
 * @returns {Stroke}
 */
export function worstOf(strokes) {
  const known = strokes.filter((stroke) => !stroke.dashed);
  const worst = d3.greatest(known, (stroke) => stroke.rank);
  return worst ? { ...worst, partial: strokes.some((stroke) => stroke.dashed || stroke.partial) } : unknown;
}

/**
 * @param {string} colour
 * @returns {[string, Stroke][]}
 */
function keysOf(colour) {
  if (colour === "health") return Object.entries(byHealth);
  const [strokeOf, shares] = colour === "waits" ? [byWaits, [0, 0.02, 0.1, 0.25, 0.5]] : [byUtilization, [0, 0.25, 0.5, 0.75, 1]];
  return [...shares.map((share) => /** @type {[string, Stroke]} */ ([`${100 * share}%`, strokeOf(share)])), ["unknown", unknown]];
}

/**
 * @param {string} colour
 * @param {boolean} hasBoxes
 */
export function legend(colour, hasBoxes) {
  const keys = keysOf(colour).map(([text, stroke]) => {
    const picture = d3.create("svg").attr("height", 8);
    picture
      .append("path")
      .attr("d", "M0 4H26")
      .attr("stroke", stroke.colour)
      .attr("stroke-width", stroke.width + 1)
      .attr("stroke-dasharray", stroke.dashed ? "4 3" : null);
    return element("span", picture.node() ?? "", text);
  });
  return hasBoxes ? [...keys, element("span.corner", "◤ partly")] : keys;
}

/**
 * @param {string} colour
 * @param {boolean} hasBoxes
 */
export function meaningOf(colour, hasBoxes) {
  const worst = colour === "health" ? "worst finding" : colour === "waits" ? "link that waits most" : "busiest link";
  return hasBoxes
    ? `A square is a switch, and shows its ${worst}. A band has its worst segment in the middle.`
    : `A line shows its ${worst}. A dot shows the same of its links to hosts.`;
}
