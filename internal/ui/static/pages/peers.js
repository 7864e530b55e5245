// Whom a host has RDMA connections with, as "ibscope peers" says.
import { note, section, table } from "../blocks.js";
import { element } from "../dom.js";
import { jobName, subjectName } from "../names.js";
import { count } from "../words.js";

/** @param {PeerPort} port */
function doubtsOf({ guid, device, port, state, unknown_minutes, silent_minutes, problems }) {
  const doubts = [
    state === "no agent" && "it did not report",
    state === "peers unknown" && "it may have been busy, but no connection in use is visible",
    state !== "peers unknown" && unknown_minutes > 0 && `they are unknown for ${count(unknown_minutes, "minute")}`,
    state !== "no agent" && silent_minutes > 0 && `it did not report for ${count(silent_minutes, "minute")}`,
    ...(problems ?? []),
  ].filter(Boolean);
  return doubts.length > 0 ? element("p.caveat", `Peers of ${device || guid}/${port} may be missing: ${doubts.join("; ")}.`) : "";
}

/** @param {Peer} peer */
const cellsOf = ({ peer_host, peer_address, pairing, connections, job, process, module, active }) => [
  peer_host ? subjectName(peer_host) : `${peer_address || "unknown"} (${pairing})`,
  job ? jobName({ job, cluster: "" }) : "",
  element("span.wraps", module ? `kernel: ${module}` : process || "a hidden process", pairing === "reported by the peer" ? ", on the peer" : ""),
  `${connections}`,
  active === null ? "unknown" : active ? "active" : "idle",
];

/** @param {Peers} answer */
export function peerTables(answer) {
  const ports = answer.ports ?? [];
  const peers = table("Peers", ["Peer", "Job", "Owner", "Count", "Activity"], answer.peers ?? [], cellsOf, 6);
  if (ports.every((port) => port.state === "no agent")) {
    const rest = peers ? " Those above report a connection to it." : "";
    return [peers || section("Peers"), element("p.caveat", `Unknown: no "ibscope poll --host --peers" on it reported.${rest}`)];
  }
  const nccl = ports.some((port) => port.lists_queue_pairs) ? "" : " Nor does NCCL, without --queue-pairs.";
  return [
    peers || section("Peers", note("None is visible.")),
    ...ports.map(doubtsOf),
    note(`UCX, and so most MPI, does not show by default.${nccl}`),
  ];
}
