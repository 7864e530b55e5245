// Chooses the panel's page by the address.
import { view } from "../address.js";
import { isMistake, messageOf } from "../api.js";
import { joined, note, table } from "../blocks.js";
import { anchor, element } from "../dom.js";
import { nodeName } from "../names.js";
import { addressOfMatch } from "../search.js";
import { congestionPage } from "./congestion.js";
import { findingsPage } from "./findings.js";
import { jobPage } from "./job.js";
import { overviewPage } from "./overview.js";
import { pathPage } from "./path.js";
import { segmentPage } from "./segment.js";
import { subjectPage } from "./subject.js";

/**
 * @param {Context} context
 * @param {string} text
 * @returns {Promise<Page>}
 */
async function matchesPage(context, text) {
  const matches = await context.ask("search", { text });
  const hint = "Search for a part of a name, a GUID, lid:N, NODE:PORT or a cable's serial number; for a job's id, user or name; or for two nodes.";
  const found = table("Matches", ["Name", "Kind"], matches, (match) => [anchor(addressOfMatch(match), match.name), match.kind], matches.length);
  const words = found ? [] : text.split(/\s+/).slice(0, 4);
  const alone = await Promise.all(words.map((word) => context.ask("search", { text: word })));
  const unknown = words.filter((_, i) => alone[i]?.length === 0).map((word) => ` "${word}"`);
  return {
    title: `Search for "${text}"`,
    content: [found || element("p", `Nothing in fabric ${context.fabric} matches${unknown.join(" or")}.`), note(hint)],
  };
}

/** @param {Context} context */
function choosePage(context) {
  const { show, near, far, src, dst, job, cluster = "", findings, root, find } = Object.fromEntries(view());
  const subject = show ?? near;
  if (job) return jobPage(context, job, cluster);
  if (src && dst) return pathPage(context, src, dst);
  if (near && far) return segmentPage(context, near, far);
  if (subject) return subjectPage(context, subject);
  if (findings) return findingsPage(context);
  if (root) return congestionPage(context, root);
  return find ? matchesPage(context, find) : overviewPage(context);
}

/** Two nodes that have no link or no path between them still have pages of their own. */
function endsAskedFor() {
  const ends = ["near", "far", "src", "dst"].flatMap((key) => view().get(key) ?? []).map((end) => nodeName(end, end));
  return ends.length === 2 ? element("p", "You asked about ", joined(ends, " and "), ".") : "";
}

/**
 * @param {Context} context
 * @returns {Promise<Page>}
 */
export const pageFor = (context) =>
  choosePage(context).catch((error) => ({
    title: isMistake(error) ? "No answer" : "Unknown",
    content: [element("p.caveat", isMistake(error) ? "" : "The database does not answer: ", messageOf(error)), endsAskedFor()],
  }));
