// The controls that choose the minute, and the findings' history along the slider.
import { addressWith, amend, view } from "./address.js";
import { byID } from "./dom.js";
import { age, unixOf } from "./words.js";

const [slider, moment, live] = [byID("slider", HTMLInputElement), byID("moment", HTMLInputElement), byID("live", HTMLButtonElement)];
const day = 86400;
/** The newest minute is about two behind now. */
const liveSeconds = 300;
const earliest = Date.UTC(2000, 0) / 1000;

/** Gives undefined while the map is live, and NaN if the address has something else than a time. */
export function chosenMinute() {
  if (!view().has("at")) return undefined;
  const at = Number(view().get("at"));
  return at >= earliest && at <= Date.now() / 1000 + liveSeconds ? 60 * Math.floor(at / 60) : Number.NaN;
}

/** @param {Fabric} fabric */
export const isSilent = ({ newest }) => Date.now() / 1000 - newest > liveSeconds;

/**
 * @param {Fabric} fabric
 * @returns {{minute: number, first: number, last: number}} The minute to draw, and the slider's ends.
 */
export function showClock(fabric) {
  const newest = fabric.newest || 60 * Math.floor(Date.now() / 60000 - 2);
  const minute = chosenMinute() ?? newest;
  // In the past, the slider keeps its day for as long as the minute is in it, so that the thumb does not jump.
  const keepsDay = minute >= Number(slider.min) && minute <= Number(slider.max) && Number(slider.max) < newest;
  const last = minute >= newest - day ? Math.max(newest, minute) : keepsDay ? Number(slider.max) : minute + day / 2;
  Object.assign(slider, { min: last - day, max: last });
  if (!isDragged) slider.valueAsNumber = minute;
  if (document.activeElement !== moment) moment.valueAsNumber = minute * 1000;
  live.ariaPressed = `${chosenMinute() === undefined}`;
  live.classList.toggle("silent", isSilent(fabric));
  live.textContent = !fabric.newest ? "No data" : isSilent(fabric) ? `Newest: ${age(Date.now() / 1000 - newest)} old` : "Live";
  return { minute, first: last - day, last };
}

/** @param {Recalled | undefined} history It is undefined while it is not known. */
export function showHistory(history) {
  const x = d3.scaleLinear([Number(slider.min), Number(slider.max)], [0, 1000]).clamp(true);
  const unknown = history?.not_recorded.map(({ from, until }) => ({ severity: "unknown", from: unixOf(from), until: unixOf(until) }));
  const episodes = (history?.episodes ?? [])
    .filter((e) => !e.muted && ["warning", "critical"].includes(e.severity))
    .map((e) => ({ severity: e.severity, from: unixOf(e.opened), until: unixOf(e.opened) + e.seconds }));
  // Episodes come worst first, and the worst must be painted last.
  const stretches = [...(unknown ?? [{ severity: "unknown", from: Number(slider.min), until: Number(slider.max) }]), ...episodes.reverse()];
  d3.select("#episodes")
    .selectAll("rect")
    .data(stretches)
    .join("rect")
    .attr("data-severity", (s) => s.severity)
    .attr("x", (s) => Math.min(996, x(s.from)))
    .attr("width", (s) => Math.max(4, x(s.until) - x(s.from)))
    .attr("y", (s) => (s.severity === "unknown" ? 2 : 0))
    .attr("height", (s) => ({ critical: 6, warning: 4 })[s.severity] ?? 1);
}

/** Says nothing of a fabric, while none is shown. */
export function forgetClock() {
  Object.assign(live, { textContent: "…", className: "" });
  showHistory(undefined);
}

let isDragged = false;
/** The time that these controls last chose, while nothing else has been chosen since. */
let scrubbedTo = "";

/**
 * A run of changes to the time is one step for Back.
 * @param {number} minute
 */
function scrubTo(minute) {
  const isSameRun = scrubbedTo !== "";
  scrubbedTo = `${minute}`;
  if (isSameRun) amend({ at: scrubbedTo });
  else location.assign(addressWith({ at: scrubbedTo }));
}

addEventListener("hashchange", ({ oldURL, newURL }) => {
  const [before, after] = [oldURL, newURL].map((url) => new URLSearchParams(new URL(url).hash.slice(1)).get("at"));
  if (before === after || view().get("at") !== scrubbedTo) scrubbedTo = "";
});
slider.oninput = () => {
  isDragged = true;
  moment.valueAsNumber = slider.valueAsNumber * 1000;
};
slider.onchange = () => {
  isDragged = false;
  scrubTo(slider.valueAsNumber);
};
// The field reports each digit that is typed, so a year passes through 0002, 0020 and 0202.
moment.onchange = () => {
  const minute = moment.valueAsNumber / 1000;
  if (minute >= earliest && minute <= Date.now() / 1000) scrubTo(minute);
};
moment.onblur = () => Object.assign(moment, { valueAsNumber: slider.valueAsNumber * 1000 });
live.onclick = () => location.assign(addressWith({ at: "" }));
