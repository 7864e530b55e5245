// Who uses some links, as "ibscope who" says.
import { caveat, gaps, marginNote, note, section, table } from "../blocks.js";
import { element, percent, rate } from "../dom.js";
import { jobName, portName, subjectName } from "../names.js";
import { age, shareOf, spanOf } from "../words.js";

/** @param {User} u */
const partOf = (u) => (u.method === "unexplained" ? percent(u.share) : shareOf(u));

/** @param {Direction} direction */
function usersOf({ from, to, minutes, seconds, bps, utilization, jobs, pairs, ...missed }) {
  const title = `Users, ${from} → ${to}`;
  if (minutes === 0) return [section(title, element("p.caveat", "Unknown: no minute is measured and attributed."))];
  const nobody = (/** @type {User} */ u) => (u.small ? "small users" : u.method === "unexplained" ? "unknown" : "no job");
  const seen = jobs.filter((u) => u.share >= 0.0005);
  const byJob = table(
    title,
    ["Job", "User", "Share", "Rate", "Method"],
    seen,
    (u) => [u.job ? jobName(u, jobs) : nobody(u), u.user, partOf(u), rate(u.bps), u.method],
    6,
  );
  if (byJob) byJob.firstChild?.after(note(`${rate(bps)}, ${percent(utilization)} of the capacity, over ${age(seconds)}.`));
  const pairOf = (/** @type {User} */ u) => element("span", u.from_host ? subjectName(u.from_host) : "any", " → ", subjectName(u.to_host));
  return [
    byJob || section(title, note("Idle.")),
    gaps("Not measured", missed.unmeasured),
    gaps("Not attributed yet", missed.unattributed),
    caveat(
      "Down or not measured for some of the time",
      missed.gaps.map((gap) => portName(gap.src_guid, gap.src_name, gap.src_port)),
    ),
    table(
      `Between hosts, ${from} → ${to}`,
      ["Pair", "Job", "Share", "Method"],
      pairs.filter((u) => u.to_host),
      (u) => [pairOf(u), u.job ? jobName(u, jobs) : "", partOf(u), u.method],
      3,
    ),
  ];
}

/** @param {Links["users"]} users */
export const userTables = (users) => [
  ...users.directions.flatMap(usersOf),
  note(`Users are those from ${spanOf(users)} UTC.`),
  users.directions.some((d) => d.jobs.length > 0) ? marginNote() : "",
];
