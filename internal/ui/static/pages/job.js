// A job's runs and what it met, as "ibscope who --job" gives them.
import { isMistake } from "../api.js";
import { caveat, gaps, marginNote, note, section, someOf, table } from "../blocks.js";
import { element, percent, rate } from "../dom.js";
import { jobName, linkName, subjectName, timeName } from "../names.js";
import { age, count, minuteOf, shareOf, spanOf, unixOf } from "../words.js";
import { loadersOf, rootName } from "./congestion.js";
import { findingCards, noneIn, notRecorded } from "./finding_cards.js";

/** @param {Job} job */
function runsOf({ runs, runs_left_out, namesakes, job: last }) {
  const hosts = [...new Set(runs.flatMap((run) => run.hosts))];
  const cellsOf = (/** @type {Run} */ run) => [
    jobName(run),
    run.state.toLowerCase() || "unknown",
    timeName(run.start, minuteOf(run.start)),
    run.end ? minuteOf(run.end) : "–",
    `${run.hosts.length}`,
  ];
  // Only a cluster can choose among them, so one that has none gets no link.
  const namesakeOf = (/** @type {Run} */ run) => (run.cluster && run.cluster !== last.cluster ? jobName(run, [run, last]) : run.job);
  return [
    table("Other jobs with this id", ["Job", "User", "Start"], namesakes, (run) => [namesakeOf(run), run.user, minuteOf(run.start)]),
    table("Runs", ["Run", "State", "Start", "End", "Hosts"], runs, cellsOf, 5),
    runs_left_out > 0
      ? element("p.caveat", `What follows leaves out the first ${count(runs_left_out, "run")}. Choose an earlier time for those.`)
      : "",
    section("Hosts", ...someOf("Hosts", element("p.names"), hosts, (host) => element("span", subjectName(host), " "), 16)),
  ];
}

/** @param {JobOnFabric} here */
function coverageOf({ minutes, unattributed, jobless_share, links }) {
  const withoutWaits = links.filter((link) => link.wait_share === null).length;
  const jobless = `Hosts with no job exchanged ${percent(jobless_share)} of all bytes. If they ran jobs that are not loaded, this one is given links that were theirs.`;
  return [
    gaps(`${count(minutes, "minute")} of it ${minutes === 1 ? "is" : "are"} attributed. Traffic and waits are unknown`, unattributed),
    jobless_share >= 0.01 ? element("p.caveat", jobless) : "",
    caveat(
      "Down or not measured for some of the time",
      links.filter((link) => link.unseen_seconds > 1).map((link) => linkName(link)),
    ),
    withoutWaits > 0 && minutes > 0
      ? element("p.caveat", `Waits are unknown on ${withoutWaits} of its ${count(links.length, "link direction")}.`)
      : "",
  ];
}

/**
 * @param {JobOnFabric} here
 * @param {Run} run
 */
function congestionOf({ slowed_by, slowed, untraced, roots_with_unread_links, links }, run) {
  const title = "Who slowed it";
  const wereRead = untraced.length === 0 && links.some((link) => link.wait_share !== null);
  return [
    table(
      title,
      ["Root, and the jobs that loaded it", "Cause", "Waited"],
      slowed_by,
      (s) => [
        element("span", linkName(s), element("div", loadersOf(s.loaded_by, [run, ...s.loaded_by]))),
        rootName(s, unixOf(s.until) - 60),
        age(s.waited_seconds),
      ],
      5,
    ) || section(title, wereRead ? note("No root of congestion, in the waits that were read.") : element("p.caveat", "Unknown.")),
    table(
      "Whom it slowed",
      ["Job, and where", "Waited", "Its share there"],
      slowed,
      (s) => [
        element("span", jobName(s, [run, ...slowed]), s.user && ` of ${s.user}`, element("div", linkName(s))),
        age(s.waited_seconds),
        shareOf(s),
      ],
      5,
    ),
    gaps("Who slowed whom is unknown, since an older ibscope attributed these minutes", untraced),
    caveat(
      "More may have waited, on links whose waits were not read, behind",
      roots_with_unread_links.map((root) => linkName(root)),
    ),
  ];
}

/**
 * @param {JobOnFabric} here
 * @param {Run} run
 */
function trafficOf(here, run) {
  const { links, troubles, neighbours, findings, fabric_findings } = here;
  const loaded = links.filter((link) => link.bytes > 0);
  const noTrouble = links.some((link) => link.seconds > 0)
    ? note("No errors, degraded links or long waits were seen in what was measured.")
    : element("p.caveat", "Unknown: none of its links was measured and attributed.");
  return [
    table("Troubles", ["Link", "Trouble"], troubles, (t) => [element("span", linkName(t.link), element("div.dim", t.evidence)), t.kind], 4) ||
      section("Troubles", noTrouble),
    findingCards("Findings on its links", findings, { none: noneIn(here), first: 3 }),
    notRecorded(here),
    findingCards("Findings about the whole fabric", fabric_findings, { none: "", first: 3 }),
    table("Links that it loaded most", ["Link", "Rate", "Share", "Method"], loaded, (l) => [linkName(l), rate(l.bps), shareOf(l), l.method], 6),
    loaded.length > 0 ? marginNote() : "",
    table("Shared with", ["Job", "User", "Links"], neighbours, (n) => [jobName(n, [run, ...neighbours]), n.user, `${n.links}`], 6),
  ];
}

/**
 * Tells of the job up to the chosen time. One that had not started by then is told whole.
 * @param {Context} context
 * @param {string} id
 * @param {string} cluster
 * @returns {Promise<Page>}
 */
export async function jobPage(context, id, cluster) {
  let isWhole = context.isLive;
  const job = await context.ask("job", { id, cluster, since: 0 }).catch((error) => {
    if (isWhole || !isMistake(error)) throw error;
    isWhole = true;
    return context.ask("job", { id, cluster, since: 0, at: undefined });
  });
  const [last, here] = [job.job, job.fabrics[0]];
  const owner = [last.user || "an unknown user", last.account && `account ${last.account}`, last.cluster && `cluster ${last.cluster}`];
  const flags = [...(cluster ? ["--job-cluster", cluster] : []), ...(isWhole ? [] : ["--until", minuteOf(context.minute + 60)])];
  return {
    title: `Job ${id}`,
    content: [
      element("p", `${last.name || "A job"} of ${owner.filter(Boolean).join(", ")}.`),
      note(`Its figures are those from ${spanOf(job)} UTC.`, isWhole && !context.isLive ? " It had not started at the time shown." : ""),
      here ? "" : element("p.alarm", `None of its hosts is on fabric ${context.fabric}.`),
      ...runsOf(job),
      ...(here
        ? [caveat("No adapter is known for", job.unknown_hosts), ...coverageOf(here), ...congestionOf(here, last), ...trafficOf(here, last)]
        : []),
    ],
    lit: here?.links,
    marked: here?.slowed_by,
    command: ["who", "--fabric", context.fabric, "--job", id, ...flags],
  };
}
