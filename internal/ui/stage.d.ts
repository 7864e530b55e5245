// What the drawing is given.
type Switch = { guid: string; name: string; tier: number; hosts: string[]; unnamed_adapters: string[]; host_links: number; x: number; y: number };
type Segment = { a: number; b: number; links: number };
type Group = { name: string; switches: number[] };
type Grouping = { by: string; groups: Group[] };
type Counts = { switches: number; adapters: number; routers: number; hosts: number; links: number; switch_links: number; switch_pairs: number };
type Layout = { snapshot: number; tiered: boolean; switches: Switch[]; segments: Segment[]; counts: Counts; groupings: Grouping[] };
type Ends = { src_guid: string; dst_guid: string };
type Usage = Ends & {
  utilization: Figure;
  busiest_link_utilization: Figure;
  wait_share: Figure;
  directions_with_utilization: number;
  directions_with_waits: number;
};
type Sight = {
  layout: Layout;
  usage: Usage[];
  colour: string;
  /** It is undefined while it is not known. */
  health: Health | undefined;
  /** The links that the panel is about, and those among them that must stand out. */
  lit: Ends[];
  marked: (Ends & { state?: string })[];
};

// What it keeps.
type Point = [number, number];
type Target = { near: Switch; far?: Switch };
/** The higher its rank, the worse. It is dashed if nothing is known, and partial if only some of its links are. */
type Stroke = { colour: string; width: number; rank: number; dashed?: boolean; partial?: boolean };
/** A group's switches in one row, and the part of the row, from 0 to 1, that they take. */
type Slot = { group: Group; row: number; members: Switch[]; closed: boolean; from: number; to: number };
/** A tier, with all its switches and those that are in no closed box. */
type Row = { tier: number; all: Switch[]; loose: Switch[]; y: number };
type Rectangle = { left: number; top: number; width: number; height: number };
/** A slot on the screen. A closed one has a square cell for each switch. */
type Box = Slot & Rectangle & { cell: number };
/** A segment on the screen, or a bundle of all those that a closed box has to one place. */
type Line = { segments: Segment[]; ends: (Box | Switch)[]; points: Point[]; width: number; faded: boolean };
/** The scale, and the point of the whole drawing, from 0 to 1, that is in the middle. */
type Focus = { k: number; x: number; y: number };
type Hit = Partial<Target> & { box?: Box; line?: Line };
