// Keeps the page in step with its address.
import { addressWith, filterKeys, pageKeys, view } from "./address.js";
import { ask, isMistake, Latest, messageOf, Refusal } from "./api.js";
import { chosenMinute, forgetClock, isSilent, showClock, showHistory } from "./clock.js";
import { anchor, byID, element } from "./dom.js";
import { learnNames, timeName } from "./names.js";
import { subjects } from "./pages/finding_cards.js";
import { pageFor } from "./pages/index.js";
import { beginPage, Parts, showPage } from "./panel.js";
import { stage } from "./stage.js";
import { between, minuteOf } from "./words.js";
import "./search.js";

const [notice, fabrics, colour] = [byID("notice", HTMLElement), byID("fabric", HTMLSelectElement), byID("colour", HTMLSelectElement)];

const latest = {
  fabrics: /** @type {Latest<[Fabric[], Record<string, string>]>} */ (new Latest()),
  drawing: /** @type {Latest<[Layout, Usage[]]>} */ (new Latest()),
  health: /** @type {Latest<Health>} */ (new Latest()),
  history: /** @type {Latest<Recalled>} */ (new Latest()),
  page: /** @type {Latest<{page: Page, parts: Parts}>} */ (new Latest()),
};
/** Counts the refreshes, each of which asks everything anew. */
let round = 0;
/** An answer to anything but the latest turn is dropped. */
let turn = 0;
/** What the last turn was about. */
let shown = { fabric: "", at: "", page: "", filters: "" };
/** @type {Sight | undefined} */
let sight;

/** @param {Content[]} lines */
function tell(...lines) {
  notice.replaceChildren(...lines.map((line, i) => element(i ? "p" : "h2", line)));
  notice.hidden = false;
  clearStage();
  showPage({ title: "Nothing to show", content: [] });
}

function clearStage() {
  sight = undefined;
  stage.clear();
  forgetClock();
}

/** @param {Partial<Sight> & Pick<Sight, "layout" | "usage">} changes */
function draw(changes) {
  sight = { health: undefined, lit: [], marked: [], ...sight, ...changes, colour: colour.value };
  stage.show(sight);
}

/** Takes away at once whatever the new address makes untrue, since the database may take long to answer. */
function forgetTheLastView() {
  const valuesOf = (/** @type {string[]} */ keys) => JSON.stringify(keys.map((key) => view().get(key)));
  const [last, fabric] = [shown, view().get("fabric") ?? ""];
  shown = { fabric, at: view().get("at") ?? "", page: valuesOf(["fabric", ...pageKeys]), filters: valuesOf(filterKeys) };
  colour.value = view().get("colour") ?? "utilization";
  colour.value ||= "utilization";
  if (fabric !== last.fabric) {
    fabrics.value = fabric;
    clearStage();
  }
  if (sight && shown.at !== last.at) sight.health = undefined;
  if (sight && shown.page !== last.page) Object.assign(sight, { lit: [], marked: [] });
  if (shown.at !== last.at || fabric !== last.fabric) document.body.classList.add("stage-outdated", "panel-outdated");
  beginPage(shown.page !== last.page);
  return shown.page !== last.page || shown.at !== last.at;
}

/** @param {Fabric[]} known */
function chooseFabric(known) {
  if (`${[...fabrics.options].map((option) => option.value)}` !== `${known.map(({ name }) => name)}`)
    fabrics.replaceChildren(...known.map(({ name }) => new Option(name, name)));
  // The address names its fabric from the start, so that a copy still holds when another fabric is added.
  if (!view().has("fabric") && known[0]) {
    history.replaceState(null, "", addressWith({ fabric: known[0].name }));
    forgetTheLastView();
  }
  fabrics.value = shown.fabric;
  const fabric = known.find(({ name }) => name === shown.fabric);
  if (known.length === 0)
    tell(
      "No fabric is stored yet",
      'Load one with "ibnetdiscover | ibscope topology load -", or try "ibscope demo". This page looks again each minute.',
    );
  else if (!fabric)
    tell(
      `No fabric is named "${shown.fabric}"`,
      "These are stored:",
      ...known.map(({ name }) => anchor(`#${new URLSearchParams({ fabric: name })}`, name)),
    );
  return fabric;
}

/**
 * @param {Question} question
 * @param {AbortSignal} signal
 * @returns {Promise<Health>}
 */
async function askOfHealth(question, signal) {
  if (question.at === undefined) return { ...(await ask("health", question, signal)), not_recorded: [] };
  const [past, unwatched] = await Promise.all([ask("history", question, signal), ask("unwatched", question, signal)]);
  return { ...past, findings: past.episodes, unwatched, not_seen: [] };
}

/** @param {number} minute */
const pastOf = (minute) => element("p.caveat", `As it was at ${minuteOf(minute)} UTC. `, anchor(addressWith({ at: "" }), "Show it now"));

/** @param {Fabric} fabric */
function silenceOf(fabric) {
  if (!isSilent(fabric)) return "";
  const { newest } = fabric;
  const last = newest ? ["The drawing shows its last minute, ", timeName(between(newest, newest).from, `${minuteOf(newest)} UTC`), "."] : [];
  return element("p.alarm", newest ? "This fabric has gone silent. " : "This fabric has no data yet. ", ...last, ' "ibscope doctor" says why.');
}

/**
 * @param {Fabric} fabric
 * @param {() => boolean} isCurrent
 * @param {boolean} isNewView
 */
async function showFabric(fabric, isCurrent, isNewView) {
  const { minute, first, last } = showClock(fabric);
  const [question, isLive] = [{ fabric: fabric.name, at: chosenMinute() }, chosenMinute() === undefined];
  const key = `${round} ${fabric.name} ${isLive} ${minute}`;
  const [layout, usage] = await latest.drawing.get(key, (signal) =>
    Promise.all([ask("layout", { ...question, at: minute }, signal), ask("usage", { ...question, at: minute }, signal)]),
  );
  if (!isCurrent()) return;
  notice.hidden = true;
  learnNames(layout.switches);
  draw({ layout, usage });
  document.body.classList.remove("stage-outdated");

  // All else is slower to work out, so it is asked for once the drawing stands.
  const health = latest.health.get(key, (signal) => askOfHealth(question, signal));
  const paintHealth = (/** @type {Health | undefined} */ known) =>
    isCurrent() && draw({ layout, usage, health: known?.not_recorded.length ? undefined : known });
  const painted = health.then(paintHealth, () => paintHealth(undefined));
  const { page, parts } = await latest.page.get(`${key} ${shown.page} ${shown.filters} ${colour.value}`, async (signal) => {
    const parts = new Parts();
    /** @type {Context["ask"]} */
    const askHere = (route, more) => ask(route, { ...question, ...more }, signal);
    return { parts, page: await pageFor({ fabric: fabric.name, minute, isLive, layout, usage, health, ask: askHere, later: parts.later }) };
  });
  // A refresh waits for every part, so that none blinks.
  if (!isNewView) await Promise.all(parts.pending);
  if (!isCurrent()) return;
  showPage({ ...page, content: [isLive ? silenceOf(fabric) : pastOf(minute), ...page.content] });
  draw({ layout, usage, lit: page.lit ?? [], marked: page.marked ?? [] });
  document.body.classList.remove("panel-outdated");

  const recalled = await latest.history
    .get(`${round} ${fabric.name} ${last}`, (signal) => ask("history", { fabric: fabric.name, since: first, at: last }, signal))
    .catch(() => undefined);
  if (isCurrent()) showHistory(recalled);
  await Promise.all([painted, ...parts.pending]);
}

/** @param {unknown} error */
function tellOf(error) {
  const again = "This page tries again each minute.";
  if (isMistake(error)) tell("This cannot be shown", messageOf(error));
  else if (error instanceof Refusal && error.status === 0) tell("ibscope does not answer", messageOf(error), again);
  else tell("The database does not answer", messageOf(error), `"ibscope doctor" says what to mend. ${again}`);
}

async function update() {
  const mine = ++turn;
  const isCurrent = () => mine === turn;
  const isNewView = forgetTheLastView();
  document.body.ariaBusy = "true";
  try {
    const [known, kinds] = await latest.fabrics.get(`${round}`, (signal) => Promise.all([ask("fabrics", {}, signal), ask("kinds", {}, signal)]));
    Object.assign(subjects, kinds);
    const fabric = isCurrent() && chooseFabric(known);
    if (fabric && Number.isNaN(chosenMinute()))
      tell("The address has no valid time", "Its time must be in the past, in Unix seconds.", anchor(addressWith({ at: "" }), "Show the live map"));
    else if (fabric) await showFabric(fabric, isCurrent, isNewView);
  } catch (error) {
    if (isCurrent()) tellOf(error);
  }
  if (!isCurrent()) return;
  document.body.classList.remove("stage-outdated", "panel-outdated");
  document.body.ariaBusy = "false";
}

function refresh() {
  round++;
  // An answer that is still awaited has its own time limit. Calling it off would keep a slow database from ever answering.
  return document.hidden || document.body.ariaBusy === "true" ? undefined : update();
}

fabrics.onchange = () => location.assign(`#${new URLSearchParams({ fabric: fabrics.value })}`);
colour.onchange = () => location.assign(addressWith({ colour: colour.value }));
addEventListener("hashchange", update);
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, 60000);
update();
