// Keeps the page in step with its address.
import { addressOf, addressWith, ask, selecting, view } from "./address.js";
import { anchor, byID, element } from "./dom.js";
import * as contents from "./panel.js";
import { isAboutSwitch, Scene } from "./scene.js";
import { stage } from "./stage.js";

const [panel, notice] = [byID("panel", HTMLElement), byID("notice", HTMLElement)];
const [fabrics, colour] = [byID("fabric", HTMLSelectElement), byID("colour", HTMLSelectElement)];
const [slider, moment, words] = [byID("slider", HTMLInputElement), byID("moment", HTMLInputElement), byID("words", HTMLInputElement)];
const day = 86400;
const liveMinutes = 5;

/** @type {Scene | undefined} */
let scene;
/** @type {{fabric: string, answer: Promise<Health | Error>} | undefined} */
let health;
let sceneKey = "";
/** @type {Usage[]} */
let usage = [];
// An answer to anything but the latest turn is dropped.
let turn = 0;

/** @param {string[]} lines */
function tell(...lines) {
  notice.replaceChildren(...lines.map((line, i) => element(i ? "p" : "h2", line)));
  notice.hidden = false;
  panel.replaceChildren();
}

/**
 * @param {Fabric[]} known
 * @param {Fabric} fabric
 */
function showControls(known, fabric) {
  const newest = fabric.newest || 60 * Math.floor(Date.now() / 60000 - 2);
  const at = 60 * Math.floor(Number(view().get("at")) / 60) || newest;
  fabrics.replaceChildren(...known.map(({ name }) => new Option(name, name, false, name === fabric.name)));
  colour.value = view().get("colour") ?? "utilization";
  const last = at >= newest - day ? newest : at + day / 2;
  Object.assign(slider, { min: last - day, max: last, value: at });
  moment.valueAsNumber = at * 1000;
  byID("live", HTMLButtonElement).ariaPressed = `${!view().has("at")}`;
  const age = Math.round((Date.now() / 1000 - newest) / 60);
  byID("live", HTMLButtonElement).textContent = age > liveMinutes ? `Newest: ${age > 120 ? `${Math.round(age / 60)} h` : `${age} min`} old` : "Live";
  return at;
}

/**
 * @param {Scene} shown
 * @param {Record<string, string>} question
 * @returns {Promise<{content: (string | Node)[], links: {src_guid: string, dst_guid: string}[], target?: Target}>}
 */
async function selection(shown, question) {
  const [near, far, src, dst, id, cluster = ""] = ["near", "far", "src", "dst", "job", "cluster"].map((key) => view().get(key) ?? "");
  if (id) {
    const job = /** @type {Job} */ (await ask("job", { ...question, id, cluster }));
    return { content: contents.job(job), links: job.fabrics[0]?.links ?? [] };
  }
  if (src && dst) {
    // The newest minute is a little behind, so a live map asks for the path as it is now.
    const isLive = !view().has("at") && Date.now() / 1000 - Number(question.at) <= 60 * liveMinutes;
    const path = /** @type {Path} */ (await ask("path", { ...(isLive ? { fabric: question.fabric ?? "" } : question), src, dst }));
    return { content: contents.path(`${src} → ${dst}`, path), links: path.links };
  }
  if (!near) return { content: contents.overview(shown.layout, shown.busiest()), links: [] };
  const answer = /** @type {Links} */ (await ask("links", { ...question, near, far: far ?? "" }));
  // An adapter is not on the map, so it is shown by its links alone.
  const adapter = { guid: answer.links[0]?.src_guid ?? "", name: near, tier: 0, hosts: [], x: 0, y: 0 };
  const target = { near: shown.byGUID.get(adapter.guid) ?? adapter, far: shown.byGUID.get(far ?? "") };
  return { content: contents.links(target, answer, Number(question.at)), links: answer.links, target };
}

/**
 * @param {number} mine
 * @param {Scene} shown
 * @param {Record<string, string> & {fabric: string}} question
 */
async function showSelection(mine, shown, question) {
  const chosen = await selection(shown, question).catch((error) => ({ content: [element("p", error.message)], links: [], target: undefined }));
  const isWhole = !["near", "src", "job"].some((key) => view().has(key));
  const addressFor = (/** @type {Finding} */ f) => {
    const [near, far] = [f.guid, isAboutSwitch(f) ? "" : f.peer_guid].flatMap((guid) => shown.byGUID.get(guid) ?? []);
    return near ? addressOf({ near, far }) : selecting({});
  };
  const show = () => {
    if (mine !== turn) return;
    const findings =
      isWhole || chosen.target ? [contents.findingList(shown.findings(chosen.target), addressFor), ...contents.notSeen(shown.health)] : [];
    panel.replaceChildren(isWhole ? "" : element("p", anchor(selecting({}), "← The whole fabric")), ...chosen.content, ...findings);
    const known = shown.health instanceof Error ? undefined : shown.health;
    stage.show({ layout: shown.layout, usage, colour: colour.value, health: known, lit: chosen.links, marked: [] });
  };
  show();
  // Health is slower to work out, so it is asked for once the map stands.
  if (health?.fabric !== question.fabric)
    health = { fabric: question.fabric, answer: ask("health", { fabric: question.fabric }).catch((error) => error) };
  const known = await health.answer;
  if (known !== shown.health) {
    shown.health = known;
    show();
  }
}

async function update() {
  const mine = ++turn;
  try {
    const known = /** @type {Fabric[]} */ (await ask("fabrics", {}));
    const fabric = known.find(({ name }) => name === view().get("fabric")) ?? known[0];
    if (mine !== turn) return;
    if (!fabric)
      return tell(
        "No fabric is stored yet",
        'Load one with "ibnetdiscover | ibscope topology load -", or try "ibscope demo". This page looks again each minute.',
      );
    const question = { fabric: fabric.name, at: `${showControls(known, fabric)}` };
    if (!scene || sceneKey !== question.fabric + question.at) {
      const [layout, loads] = /** @type {[Layout, Usage[]]} */ (await Promise.all([ask("layout", question), ask("usage", question)]));
      if (mine !== turn) return;
      [scene, usage, sceneKey] = [new Scene(layout, loads), loads, question.fabric + question.at];
      const names = new Set(layout.switches.flatMap((node) => [node.name, ...node.hosts]));
      byID("names", HTMLElement).replaceChildren(...[...names].map((name) => new Option(name)));
    }
    notice.hidden = true;
    await showSelection(mine, scene, question);
  } catch (error) {
    if (mine === turn)
      tell(
        "The database does not answer",
        error instanceof Error ? error.message : "",
        '"ibscope doctor" says what to mend. This page tries again each minute.',
      );
  }
}

/** @param {Record<string, string>} changes */
const go = (changes) => location.assign(addressWith(changes));

fabrics.onchange = () => location.assign(`#${new URLSearchParams({ fabric: fabrics.value })}`);
colour.onchange = () => go({ colour: colour.value });
slider.oninput = () => Object.assign(moment, { valueAsNumber: slider.valueAsNumber * 1000 });
slider.onchange = () => go({ at: slider.value });
moment.onchange = () => go({ at: `${moment.valueAsNumber / 1000 || ""}` });
byID("live", HTMLButtonElement).onclick = () => go({ at: "" });
byID("search", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  location.assign(selecting(scene?.search(words.value) ?? {}));
};
addEventListener("hashchange", update);
setInterval(() => {
  [health, sceneKey] = [undefined, ""];
  if (!document.hidden) update();
}, 60000);
update();
