// What each segment and switch looks like in one colouring, and which of them are lit or marked.
import { isAboutFabric, isAboutNode } from "./pages/finding_cards.js";
import { byHealth, byUtilization, byWaits, unknown, worstOf } from "./strokes.js";

const severities = ["ok", "unknown", "warning", "critical"];

export class Looks {
  /** @param {Sight} sight */
  constructor(sight) {
    const { layout, usage, colour, health, lit, marked } = sight;
    this.sight = sight;
    this.layout = layout;
    this.colour = colour;
    this.byGUID = new Map(layout.switches.map((node) => [node.guid, node]));
    this.usage = new Map(usage.map((row) => [row.src_guid + row.dst_guid, row]));
    const segments = new Map(layout.segments.map((segment) => [this.keyOf(...this.endsOf(segment).map((node) => node.guid)), segment]));

    const judge = colour === "health" ? this.judgeOfHealth(health) : undefined;
    /** @type {Map<Segment, Stroke>} */
    this.ofSegment = new Map();
    /** @type {Map<Switch, Stroke>} Of a switch's links to hosts, and in health, of the switch too. */
    this.ofDot = new Map();
    /** @type {Map<Switch, Stroke[]>} */
    const around = new Map(layout.switches.map((node) => [node, []]));
    for (const segment of layout.segments) {
      const [a, b] = this.endsOf(segment);
      const stroke = judge?.(a.guid, b.guid) ?? worstOf([this.measured(a, b, segment.links), this.measured(b, a, segment.links)]);
      this.ofSegment.set(segment, stroke);
      for (const end of [a, b]) around.get(end)?.push(stroke);
    }
    for (const node of layout.switches) {
      const stroke = judge?.(node.guid) ?? (node.host_links > 0 ? this.measured(node, undefined, 2 * node.host_links) : undefined);
      if (!stroke) continue;
      this.ofDot.set(node, stroke);
      around.get(node)?.push(stroke);
    }
    /** Of all of a switch's links, since a closed box does not draw them one by one. */
    this.ofCell = new Map([...around].map(([node, strokes]) => [node, worstOf(strokes)]));
    // A switch with no hosts has no figure of its own, but is hollow if nothing is known of any of its links.
    for (const [node, stroke] of this.ofCell) if (stroke.dashed && !this.ofDot.has(node)) this.ofDot.set(node, unknown);

    /** @type {Set<Switch | Segment>} While it has any, all else is faded. */
    this.lit = new Set(
      [...lit, ...marked].flatMap(({ src_guid, dst_guid }) =>
        [this.byGUID.get(src_guid), this.byGUID.get(dst_guid), segments.get(this.keyOf(src_guid, dst_guid))].flatMap((thing) => thing ?? []),
      ),
    );
    this.litAtHosts = new Set(lit.flatMap(({ src_guid, dst_guid }) => this.byGUID.get(this.keyOf(src_guid, dst_guid)) ?? []));
    /** An end that is a host is undefined. */
    this.marked = marked.map(({ src_guid, dst_guid, state = "" }) => ({
      isOut: ["down", "missing"].includes(state.toLowerCase()),
      src: this.byGUID.get(src_guid),
      dst: this.byGUID.get(dst_guid),
      segment: segments.get(this.keyOf(src_guid, dst_guid)),
    }));
  }

  /** @param {Segment} segment */
  endsOf({ a, b }) {
    return /** @type {[Switch, Switch]} */ ([this.layout.switches[a], this.layout.switches[b]]);
  }

  /** @param {Segment} segment */
  strokeOf(segment) {
    return this.ofSegment.get(segment) ?? unknown;
  }

  /** @param {Switch | Segment} thing */
  isFaded(thing) {
    return this.lit.size > 0 && !this.lit.has(thing);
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

  /**
   * @param {Switch} near
   * @param {Switch} [far] Without it, the links are those to hosts.
   */
  rowOf(near, far) {
    return this.usage.get(near.guid + (far?.guid ?? ""));
  }

  /**
   * The figure that the colour goes by. In health it is the load, which tells the busier way.
   * @param {Switch} near
   * @param {Switch} [far]
   */
  figureOf(near, far) {
    return this.rowOf(near, far)?.[this.colour === "waits" ? "wait_share" : "busiest_link_utilization"];
  }

  /**
   * @param {Switch} near
   * @param {Switch | undefined} far
   * @param {number} directions How many link directions there are to measure.
   * @returns {Stroke}
   */
  measured(near, far, directions) {
    const row = this.rowOf(near, far);
    const [strokeOf, known] = this.colour === "waits" ? [byWaits, row?.directions_with_waits] : [byUtilization, row?.directions_with_utilization];
    return { ...strokeOf(this.figureOf(near, far)), partial: (known ?? 0) < directions };
  }

  /**
   * @param {Health | undefined} health
   * @returns {(...guids: string[]) => Stroke} The look of the links between two switches, or of one switch.
   */
  judgeOfHealth(health) {
    if (!health) return () => unknown;
    const worst = new Map(health.unwatched.map((end) => [this.keyOf(end.guid, end.peer_guid), 1]));
    const findings = health.findings.filter((f) => !f.muted && !isAboutFabric(f));
    const dead = new Set(findings.filter((f) => f.finding === "switch_down").map((f) => f.guid));
    for (const f of findings) {
      // A finding about a node names a link only as an example.
      const key = this.keyOf(f.guid, isAboutNode(f) ? "" : f.peer_guid);
      worst.set(key, Math.max(worst.get(key) ?? 0, severities.indexOf(f.severity)));
    }
    return (...guids) =>
      byHealth[guids.some((guid) => dead.has(guid)) ? "critical" : (severities[worst.get(this.keyOf(...guids)) ?? 0] ?? "")] ?? unknown;
  }

  /**
   * The worst of some segments, turned to lead the worse way.
   * @param {Segment[]} segments
   * @returns {Target | undefined}
   */
  worstWay(segments) {
    const ways = segments.flatMap((segment) => {
      const [a, b] = this.endsOf(segment);
      const rank = this.colour === "health" ? this.strokeOf(segment).rank : 0;
      return [
        { near: a, far: b, rank },
        { near: b, far: a, rank },
      ];
    });
    return d3.greatest(ways, (a, b) => a.rank - b.rank || (this.figureOf(a.near, a.far) ?? -1) - (this.figureOf(b.near, b.far) ?? -1));
  }
}
