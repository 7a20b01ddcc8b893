// The banners above every view: what is wrong, what to do, and where it can be seen.

import { byId, el, fillFrom, prose } from "../dom.js";
import { capitalised } from "../format.js";
import { addressOf } from "../route.js";
import { watchHealth } from "./health.js";

/** @import { Summary } from "../types.js" */
/** @import { Health } from "./health.js" */

/** @typedef {{summary: Summary, workers: string[], isMinor?: boolean}} Notice A minor one is only on the overview. */

const MAX_NAMES = 4;

export function startNotices() {
  watchHealth((health) => {
    const notices = collect(health);
    fillFrom(byId("notices"), notices, () => notices.map(render));
  });
}

/** @param {Summary} summary */
export function isTrouble({ tone }) {
  return tone === "warning" || tone === "bad";
}

/**
 * A link to the event that a worker is stuck at, if there is one.
 * @param {Summary} summary
 */
export function linkToEvent({ event, words }) {
  if (!event) return [];
  const place = { block_height: String(event.block_height), event_index: String(event.event_index) };
  const link =
    words === "waiting"
      ? el("a", { class: "link", href: addressOf("errors", "", { collector: event.table, ...place }) }, "See the error")
      : el("a", { class: "link", href: addressOf("tables", event.table, place) }, "See the event");
  return [" ", link];
}

/** @param {Health} health @returns {Notice[]} */
function collect({ summary, overview, isCurrent, needsToken }) {
  if (needsToken) return [];
  const isMinor = !isTrouble(summary);
  const ofRun = summary.cause ? [{ summary, workers: [], isMinor }] : [];
  if (!overview || !isCurrent || overview.has_ended) return ofRun;

  // Workers that need the same thing done share a notice.
  /** @type {Map<string, Notice>} */
  const ofWorkers = new Map();
  for (const { name, summary } of overview.workers) {
    if (!isTrouble(summary) || !summary.cause) continue;
    const kind = `${summary.words} ${summary.help}`;
    const notice = ofWorkers.get(kind) ?? { summary, workers: [], isMinor: summary.words === "retrying" };
    notice.workers.push(name);
    ofWorkers.set(kind, notice);
  }
  /** @type {Notice[]} */
  const ofChain = overview.notices.map((cause) => ({
    summary: { words: "notice", tone: "busy", cause },
    workers: [],
    isMinor: true,
  }));
  return [...ofRun, ...ofWorkers.values(), ...ofChain];
}

/** @param {Notice} notice */
function render({ summary, workers, isMinor }) {
  const others = workers.length > MAX_NAMES ? ` and ${workers.length - MAX_NAMES} more` : "";
  const names = workers.length ? `: ${workers.slice(0, MAX_NAMES).join(", ")}${others}` : "";
  return el(
    "li",
    { class: isMinor ? "notice minor" : "notice", "data-tone": summary.tone, role: isMinor ? "status" : "alert" },
    el("strong", {}, capitalised(summary.words) + names),
    el("p", {}, ...prose(summary.cause ?? ""), ...linkToEvent(summary)),
    ...(summary.help ? [el("p", { class: "help" }, ...prose(summary.help))] : []),
  );
}
