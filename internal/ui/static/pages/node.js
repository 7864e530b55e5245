// A host's adapters or a switch's chips, and their ports.
import { badge, joined, note, table } from "../blocks.js";
import { element } from "../dom.js";
import { nodeName, portName, portNumber, subjectName } from "../names.js";
import { count, placeOf, spaced } from "../words.js";
import { doubtOfErrors, endsOf, errorsOf, loadOf, stateOf } from "./link.js";

/** @param {ShownLink} link */
const isEmpty = ({ far, state, near, findings }) => !far && ["Down", "unknown"].includes(state) && !near.errors?.length && findings.length === 0;

/** @param {Shown} shown */
export function nodeDetails({ kind, nodes, links, findings: open }) {
  const severityOf = (/** @type {string} */ finding) => open.find((f) => f.finding === finding)?.severity ?? "unknown";
  const ports = links.filter((link) => !isEmpty(link));
  const host = kind === "adapter" && nodes[0]?.host;
  const nameOf = (/** @type {ShownLink} */ { near, far, findings }) =>
    element(
      "span",
      nodes.length > 1 ? portName(near.node.guid, near.node.name, near.port) : portNumber(near.node.guid, near.port),
      " – ",
      far ? portName(far.node.guid, far.node.name, far.port) : "none known",
      findings.length > 0
        ? element(
            "div",
            joined(
              findings.map((finding) => badge(severityOf(finding), spaced(finding))),
              " ",
            ),
          )
        : "",
    );
  return [
    host ? element("p", "An adapter of host ", subjectName(host), ".") : "",
    table(
      kind === "switch" ? "Chips" : "Adapters",
      ["Name", "GUID", "Place"],
      d3.sort(nodes, (node) => node.name),
      (node) => [
        nodeName(node.guid, node.name),
        node.guid,
        element("span.wraps", [placeOf(node) || "not labelled", node.role, kind === "switch" && `tier ${node.tier}`].filter(Boolean).join(", ")),
      ],
    ),
    table(
      "Ports",
      ["Link", "State", "Out", "In", "Errors"],
      // The ports that have findings must not be hidden behind the button.
      d3.sort(ports, (link) => link.findings.length === 0 && link.state === "Active"),
      (link) => [
        nameOf(link),
        stateOf(link.state),
        loadOf(link.near),
        loadOf(link.far),
        element("span.wraps", `${errorsOf(link.near)} / ${errorsOf(link.far)}`),
      ],
      12,
    ),
    ports.length > 0 ? note("Errors are given for this end, and then for the far one.") : "",
    ports.length < links.length ? note(`${count(links.length - ports.length, "more port")} with no link in the snapshot.`) : "",
    doubtOfErrors(links.flatMap(endsOf)),
  ];
}
