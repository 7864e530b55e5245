// What the API sends, as far as the panel uses it. A time is in RFC 3339, unless it is a number of Unix seconds.
type Figure = number | null;
type Span = { from: string; until: string };
type Fabric = { name: string; newest: number };
type Cabled = Ends & { src_name: string; src_port: number; dst_name: string; dst_port: number };
type Link = Cabled & { capacity_bps: Figure; utilization: Figure };
type Ranking = { rows: (Link & { over_capacity: boolean })[]; link_directions: number; unmeasured_link_directions: number };

type Between = { guid: string; port: number; name: string; peer_guid: string; peer_port: number; peer_name: string };
type Finding = Between & {
  severity: string;
  finding: string;
  kinds: string[];
  since: string | null;
  evidence: string;
  next_step: string;
  muted: boolean;
  muted_until: string | null;
  mute_reason: string;
};
type Episode = Finding & { opened: string; closed: string | null; seconds: number; returns: number };
type Repair = Between & { time: string; source: string; note: string; author: string };
type Placed = { guid: string; rack: string; unit: string };
type Unwatched = { guid: string; peer_guid: string };
type HealthReport = { status: string; findings: (Finding | Episode)[]; unwatched: Unwatched[]; not_seen: { what: string }[]; locations: Placed[] };
type Recalled = Span & { status: string; episodes: Episode[]; not_recorded: Span[]; repairs: Repair[]; locations: Placed[] };
/** The findings at the time shown: those of now, or those that were recorded in a past minute. */
type Health = HealthReport & { not_recorded: Span[] };

type Named = { job: string; cluster: string };
type Owned = Named & { user: string };
type Part = { share: number; margin: Figure };
type User = Owned & Part & { from_host: string; to_host: string; method: string; small: boolean; bps: number };
type Direction = {
  from: string;
  to: string;
  minutes: number;
  seconds: number;
  bps: number;
  utilization: Figure;
  jobs: User[];
  pairs: User[];
  gaps: { src_name: string; src_guid: string; src_port: number }[];
  unmeasured: Span[];
  unattributed: Span[];
};
type Moment = { time: number; outwards: boolean; utilization: Figure; wait_share: Figure };
type Links = { links: Link[]; history: Moment[]; users: Span & { directions: Direction[] } };

type Hop = Link & { hop: number; share: number; state: string; health: string; findings: string[] };
type Path = {
  routing: string;
  planes: number;
  other_ports: number;
  hops: Hop[];
  links: Hop[];
  bottleneck: Hop | null;
  broken: boolean;
  room_bps: Figure;
  mtu: Figure;
  warnings: string[];
};

type Root = Cabled & { cause: string; inferred: boolean };
type Jam = Root & {
  found: boolean;
  utilization: Figure;
  wait_share: Figure;
  unread_links: number;
  loaded_by: (Owned & Part)[];
  waiting_jobs: (Owned & { waited_seconds: number })[];
  waiting_links: (Cabled & { wait_share: number })[];
};
type Congestion = { time: string | null; roots: Jam[] };

type Run = Owned & { name: string; account: string; state: string; start: string; end: string | null; hosts: string[] };
type JobLink = Cabled & Part & { bytes: number; bps: number; method: string; wait_share: Figure; seconds: number; unseen_seconds: number };
type JobOnFabric = {
  minutes: number;
  unattributed: Span[];
  jobless_share: number;
  links: JobLink[];
  troubles: { kind: string; link: Cabled; evidence: string }[];
  findings: Episode[];
  fabric_findings: Episode[];
  not_recorded: Span[];
  neighbours: (Owned & { links: number })[];
  slowed_by: (Root & Span & { waited_seconds: number; loaded_by: (Owned & Part & { own: boolean })[] })[];
  slowed: (Root & Owned & Part & { waited_seconds: number })[];
  untraced: Span[];
  roots_with_unread_links: Root[];
};
type Job = Span & { id: string; job: Run; runs: Run[]; runs_left_out: number; namesakes: Run[]; unknown_hosts: string[]; fabrics: JobOnFabric[] };

type FabricNode = Placed & { kind: string; name: string; host: string; tier: number; role: string };
type Cable = {
  serial: string;
  present: boolean;
  last_seen: string;
  medium: string;
  vendor: string;
  part: string;
  length_m: Figure;
  temperature_c: Figure;
  rx_power_mw: number[] | null;
};
type End = {
  node: FabricNode;
  port: number;
  label: string;
  lid: Figure;
  status: { first_seen: string | null; last_seen: string | null; state: string; since: string | null; mtu: Figure; speed_bps: Figure };
  sent: { seconds: number; bps: number; utilization: Figure; peak_utilization: Figure; wait_share: Figure } | null;
  waits_behind: (Root & { waited_seconds: number; last: string; job: string; user: string })[];
  errors: { counter: string; last_hour: number; last_day: number; full: boolean }[] | null;
  error_total: Figure;
  errors_are_partial: boolean;
  sends_errors: boolean | null;
  raw_ber: Figure;
  cable: Cable | null;
};
type ShownLink = {
  near: End;
  far: End | null;
  state: string;
  rate: string | null;
  capacity_bps: Figure;
  missing_since: string | null;
  findings: string[];
  commands: { line: string; purpose: string }[];
};
type Shown = {
  kind: string;
  name: string;
  nodes: FabricNode[];
  stays: { guid: string; port: number; name: string; present: boolean; first_seen: string; last_seen: string; replaced: string | null }[];
  links: ShownLink[];
  recent: Span;
  jobs: { running: Run[] | null };
  findings: Finding[];
  fabric_findings: Finding[];
  history: { recorded_since: string | null; not_recorded: Span[]; findings: Episode[]; repairs: Repair[] } | null;
};

type PeerPort = {
  guid: string;
  port: number;
  device: string;
  state: string;
  unknown_minutes: number;
  silent_minutes: number;
  problems: string[] | null;
};
type Peer = {
  peer_host: string;
  peer_address: string;
  pairing: string;
  connections: number;
  job: string;
  process: string;
  module: string;
  active: boolean | null;
};
type Peers = { ports: (PeerPort & { lists_queue_pairs: boolean })[] | null; peers: Peer[] | null };
type Match = { kind: string; name: string; subjects: string[]; exact: boolean };

type Routes = {
  fabrics: Fabric[];
  layout: Layout;
  usage: Usage[];
  top: Ranking;
  health: HealthReport;
  history: Recalled;
  unwatched: Unwatched[];
  kinds: Record<string, string>;
  show: Shown;
  links: Links;
  peers: Peers;
  path: Path;
  job: Job;
  congestion: Congestion;
  search: Match[];
};

// What the panel's pages are given, and what they give.
type Content = string | Node;
type Question = Record<string, string | number | undefined>;
type Context = {
  fabric: string;
  /** The minute that is drawn. While the map is live, that is a little behind now. */
  minute: number;
  isLive: boolean;
  layout: Layout;
  usage: Usage[];
  health: Promise<Health>;
  /** It adds the fabric and the chosen time to a question. */
  ask: <Route extends keyof Routes>(route: Route, question?: Question) => Promise<Routes[Route]>;
  /** It holds a place for a slower part of the page. */
  later: <T>(title: string, answer: Promise<T>, render: (answer: T) => Content[]) => Node;
};
type Page = { title: string; content: Content[]; lit?: Ends[]; marked?: Sight["marked"]; command?: string[] };
