// What the drawing is given, and what it keeps.
type Switch = { guid: string; name: string; tier: number; hosts: string[]; x: number; y: number };
type Segment = { a: number; b: number; links: number };
type Layout = { snapshot: number; tiered: boolean; switches: Switch[]; segments: Segment[] };
type Usage = { src_guid: string; dst_guid: string; utilization: Figure };
type Stroke = { colour: string; width: number; rank: number; dashed?: boolean };
type Point = [number, number];
type Target = { near: Switch; far?: Switch };
type Ends = { src_guid: string; dst_guid: string };
type Sight = {
  layout: Layout;
  usage: Usage[];
  colour: string;
  /** It is undefined while it is not known. */
  health: Health | undefined;
  /** The links that the panel is about, and those among them that must stand out. */
  lit: Ends[];
  marked: Ends[];
};
