// What the API sends, as far as the page uses it.
type Figure = number | null;
type Fabric = { name: string; newest: number };
type Link = Usage & { src_name: string; src_port: number; dst_name: string; dst_port: number; capacity_bps: Figure };
type Finding = {
  severity: string;
  finding: string;
  guid: string;
  port: number;
  name: string;
  peer_guid: string;
  peer_port: number;
  peer_name: string;
  evidence: string;
  next_step: string;
  muted: boolean;
};
type Health = { findings: Finding[]; unwatched: { guid: string; peer_guid: string }[]; not_seen: { what: string }[] };
type User = {
  job: string;
  cluster: string;
  user: string;
  from_host: string;
  to_host: string;
  method: string;
  small: boolean;
  share: number;
  bps: number;
  margin: Figure;
};
type Gap = { src_name: string; src_port: number };
type Direction = { from: string; to: string; minutes: number; jobs: User[]; pairs: User[]; gaps: Gap[] };
type Moment = { time: number; outwards: boolean; utilization: Figure };
type Links = { links: Link[]; history: Moment[]; users: { directions: Direction[] } };
type Hop = Link & { state: string };
type Path = {
  routing: string;
  planes: number;
  hops: Hop[];
  links: Hop[];
  bottleneck: Hop | null;
  broken: boolean;
  room_bps: Figure;
  warnings: string[];
};
type Named = { job: string; cluster: string };
type Run = Named & { user: string; name: string; state: string; start: string; hosts: string[] };
type JobOnFabric = {
  minutes: number;
  unattributed: object[];
  links: (Link & { bytes: number; bps: number; share: number; margin: Figure; method: string; unseen_seconds: number })[];
  troubles: { link: Link; evidence: string }[];
  neighbours: (Named & { user: string; links: number })[];
};
type Job = { id: string; job: Run; runs: Run[]; namesakes: Run[]; unknown_hosts: string[]; fabrics: JobOnFabric[] };
