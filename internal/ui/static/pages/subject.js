// All that is known of a host, a switch, a link or a cable, as "ibscope show" gives it.
import { caveat, gaps, note, section, table } from "../blocks.js";
import { element } from "../dom.js";
import { jobName, linkName, portName, timeName } from "../names.js";
import { age, minuteOf, spanOf, unixOf } from "../words.js";
import { chart } from "./chart.js";
import { rootName } from "./congestion.js";
import { findingCards, openTitle, repairTable } from "./finding_cards.js";
import { cabledOf, endsOf, linkDetails } from "./link.js";
import { nodeDetails } from "./node.js";
import { peerTables } from "./peers.js";
import { userTables } from "./users.js";

/** @param {Shown} shown */
function staysOf({ stays, links }) {
  const fate = (/** @type {Shown["stays"][0]} */ stay) => (stay.present ? "plugged in" : stay.replaced ? "replaced" : "no longer seen");
  return [
    table("Seen in", ["Port", "First", "Now"], stays, (stay) => [portName(stay.guid, stay.name, stay.port), minuteOf(stay.first_seen), fate(stay)]),
    stays.length > 0 && links.length === 0 ? element("p.caveat", "Where it is now is unknown.") : "",
  ];
}

/** @param {Shown} shown */
function waitsOf({ links }) {
  const waits = links.flatMap(endsOf).flatMap((end) => end.waits_behind.map((wait) => ({ end, wait })));
  return table("Waited behind", ["Port, and the root", "Cause", "For", "Its job"], waits, ({ end, wait }) => [
    element("span", portName(end.node.guid, end.node.name, end.port), " behind ", linkName(wait)),
    rootName(wait, unixOf(wait.last)),
    age(wait.waited_seconds),
    wait.job ? jobName({ job: wait.job, cluster: "" }) : "unknown",
  ]);
}

/** @param {Shown} shown */
function jobsOf({ jobs: { running }, links }) {
  const title = "Jobs on a host here";
  if (!links.flatMap(endsOf).some((end) => end.node.host)) return "";
  if (!running) return section(title, element("p.caveat", "Unknown: no job is stored for this time."));
  const cellsOf = (/** @type {Run} */ run) => [
    jobName(run, running),
    run.user,
    element("span.wraps", run.name),
    minuteOf(run.start),
    `${run.hosts.length}`,
  ];
  return table(title, ["Job", "User", "Name", "Start", "Hosts"], running, cellsOf) || section(title, note("None that is stored."));
}

/**
 * @param {Context} context
 * @param {Shown} shown
 */
function findingsOf(context, { findings, fabric_findings, history, recent }) {
  const until = unixOf(recent.until);
  const wasRecorded =
    history?.recorded_since && [history.recorded_since, ...history.not_recorded.map((gap) => gap.until)].every((end) => unixOf(end) <= until - 60);
  const none = context.isLive || wasRecorded ? "None. What shows as unknown can hide more." : "Unknown: that minute was not recorded.";
  return [
    findingCards(openTitle(context), findings, { none, first: 2 }),
    caveat(
      "Open for the whole fabric",
      fabric_findings.map((f) => `${f.finding} (${f.severity})`),
    ),
  ];
}

/** @param {Shown} shown */
function pastOf({ history }) {
  const title = "Past findings";
  if (!history) return [section(title, element("p.caveat", "Unknown: this user needs GRANT SELECT on all of the database."))];
  const since = history.recorded_since;
  return [
    findingCards(title, history.findings, { none: since ? "None recorded." : "Unknown: no findings loop had run by then." }),
    since ? note("Recorded since ", timeName(since, minuteOf(since)), " UTC.") : "",
    gaps("Not recorded", history.not_recorded.toReversed()),
    repairTable(history.repairs),
  ];
}

/** @param {Shown} shown */
function commandsOf({ links }) {
  const commands = links.flatMap((link) => link.commands);
  if (commands.length === 0) return "";
  const canReset = commands.some(({ line }) => line.endsWith(" reset"));
  return section(
    "To query it, with the snapshot's LIDs",
    ...commands.map(({ line, purpose }) => element("div", element("span.dim", purpose), element("code", line))),
    canReset ? element("p.caveat", "Reset only from a host whose route to that LID avoids this link, or the port stays disabled.") : "",
  );
}

/**
 * @param {Context} context
 * @param {string} what
 * @returns {Promise<Page>}
 */
export async function subjectPage(context, what) {
  const shown = await context.ask("show", { what });
  const { kind, name, links, recent } = shown;
  const isOneLink = kind === "port" || kind === "cable";
  const cabled = links.flatMap(cabledOf);
  const near = kind === "cable" ? `${cabled[0]?.src_guid}:${cabled[0]?.src_port}` : what;
  // These cover the same minutes as the rest of the page.
  const range = { since: unixOf(recent.from), at: unixOf(recent.until) - 60 };
  const traffic = cabled.length > 0 ? context.ask("links", { near, ...range }) : undefined;
  const isOfHost = kind === "host" || (kind === "adapter" && cabled.length > 0);
  return {
    title: kind === "port" ? `Link at ${name}` : `${kind.charAt(0).toUpperCase()}${kind.slice(1)} ${name}`,
    content: [
      ...(links.length > 0 ? findingsOf(context, shown) : []),
      ...staysOf(shown),
      ...(isOneLink ? links.flatMap((link) => linkDetails(link, context.isLive)) : nodeDetails(shown)),
      links.length > 0 ? note(`Loads and waits are those from ${spanOf(recent)} UTC. Errors are those of the day before.`) : "",
      jobsOf(shown),
      traffic ? context.later("The hour before", traffic, ({ history }) => [chart(history, range.at)]) : "",
      waitsOf(shown),
      traffic ? context.later("Users", traffic, ({ users }) => userTables(users)) : "",
      isOfHost ? context.later("Peers", context.ask("peers", { host: what, ...range }), peerTables) : "",
      ...pastOf(shown),
      isOneLink ? commandsOf(shown) : "",
    ],
    lit: cabled,
    marked: cabled.length > 1 ? [] : links.flatMap((link) => cabledOf(link).map((ends) => ({ ...ends, state: link.state }))),
    command: context.isLive ? ["show", "--fabric", context.fabric, ...(what.startsWith("-") ? ["--"] : []), what] : undefined,
  };
}
