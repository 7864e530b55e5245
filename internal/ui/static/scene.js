// A fabric in one minute: what the API said, indexed for drawing.
import { byHealth, byUtilization, unknown } from "./strokes.js";

/** @param {Finding} f */
export const isAboutSwitch = (f) => ["switch_down", "switch_flapping"].includes(f.finding);

const severities = ["ok", "unknown", "warning", "critical"];

export class Scene {
  /** @type {Health | Error | undefined} */
  health;

  /**
   * @param {Layout} layout
   * @param {Usage[]} usage
   */
  constructor(layout, usage) {
    this.layout = layout;
    this.byGUID = new Map(layout.switches.map((node) => [node.guid, node]));
    this.loads = new Map(usage.map((u) => [u.src_guid + u.dst_guid, u.utilization]));
    this.pairs = layout.segments.map((segment) => ({
      segment,
      a: layout.switches[segment.a]?.guid ?? "",
      b: layout.switches[segment.b]?.guid ?? "",
    }));
  }

  /** Each measured segment direction, the busiest first. */
  busiest() {
    const all = this.pairs.flatMap(({ a, b }) => [this.direction(a, b), this.direction(b, a)].flat());
    return d3.sort(all, (s) => -s.utilization);
  }

  /**
   * @param {string} from
   * @param {string} to
   */
  direction(from, to) {
    const [near, far, utilization] = [this.byGUID.get(from), this.byGUID.get(to), this.loads.get(from + to)];
    return near && far && typeof utilization === "number" ? [{ near, far, utilization }] : [];
  }

  /**
   * Turns a segment so that it leads the busier way.
   * @param {Target} target
   * @returns {Target}
   */
  busierWay({ near, far }) {
    return far && (this.loads.get(far.guid + near.guid) ?? 0) > (this.loads.get(near.guid + far.guid) ?? 0)
      ? { near: far, far: near }
      : { near, far };
  }

  utilizationStrokes() {
    const busier = (/** @type {string} */ a, /** @type {string} */ b) => d3.max([this.loads.get(a + b), this.loads.get(b + a)], (load) => load);
    return {
      lines: this.pairs.map(({ a, b }) => byUtilization(busier(a, b))),
      dots: this.layout.switches.map((node) => (node.hosts.length ? byUtilization(this.loads.get(node.guid)) : undefined)),
    };
  }

  /**
   * A link's key is its two switches, or for a link to a host, its one.
   * @param {string[]} guids
   */
  keyOf(...guids) {
    return guids
      .filter((guid) => this.byGUID.has(guid))
      .sort()
      .join("");
  }

  healthStrokes() {
    const known = this.health && !(this.health instanceof Error) ? this.health : undefined;
    /** @type {Map<string, number>} */
    const worst = new Map(known?.unwatched.map((end) => [this.keyOf(end.guid, end.peer_guid), 1]));
    const dead = new Set(known?.findings.filter((f) => f.finding === "switch_down" && !f.muted).map((f) => f.guid));
    for (const f of known?.findings ?? []) {
      const key = this.keyOf(f.guid, f.peer_guid);
      if (!f.muted && f.finding !== "fabric_silent") worst.set(key, Math.max(worst.get(key) ?? 0, severities.indexOf(f.severity)));
    }
    const stroke = (/** @type {string[]} */ ...guids) =>
      (known && byHealth[guids.some((guid) => dead.has(guid)) ? "critical" : (severities[worst.get(this.keyOf(...guids)) ?? 0] ?? "")]) || unknown;
    return { lines: this.pairs.map(({ a, b }) => stroke(a, b)), dots: this.layout.switches.map((node) => stroke(node.guid)) };
  }

  /** @param {Target} [target] */
  findings(target) {
    if (!this.health || this.health instanceof Error) return this.health;
    const guids = [target?.near.guid, target?.far?.guid].flatMap((guid) => guid ?? []);
    return this.health.findings.filter(
      (f) => guids.every((guid) => [f.guid, f.peer_guid].includes(guid)) || (isAboutSwitch(f) && guids.includes(f.guid)),
    );
  }

  /**
   * The switches and segments that some links touch.
   * @param {{src_guid: string, dst_guid: string}[]} links
   * @returns {Set<Switch | Segment>}
   */
  touchedBy(links) {
    const keys = new Set(links.map((link) => this.keyOf(link.src_guid, link.dst_guid)));
    const nodes = links.flatMap((link) => [link.src_guid, link.dst_guid]).flatMap((guid) => this.byGUID.get(guid) ?? []);
    return new Set([...nodes, ...this.pairs.filter(({ a, b }) => keys.has(this.keyOf(a, b))).map((pair) => pair.segment)]);
  }

  /**
   * Turns what was typed into a selection.
   * @param {string} typed
   * @returns {Record<string, string>}
   */
  search(typed) {
    const text = typed.trim().toLowerCase();
    const { switches } = this.layout;
    const named = switches.find((node) => node.name.toLowerCase() === text);
    const [first = "", second, ...rest] = typed.trim().split(/\s+/);
    if (!named && second) return first.toLowerCase() === "job" ? { job: second, cluster: rest.at(-1) ?? "" } : { src: first, dst: second };
    if (!named && /^\d[\d_+]{0,14}$/.test(text)) return { job: text };
    const node =
      named ??
      switches.find((node) => node.hosts.some((host) => host.toLowerCase() === text)) ??
      switches.find((node) => node.name.toLowerCase().includes(text) || node.guid.includes(text));
    return { near: text && (node?.guid ?? typed.trim()) };
  }
}
