// The view of the whole indexer: where it stands, and what each of its workers does.

import { rateChart } from "../charts/rate.js";
import { arrange, el, setText } from "../dom.js";
import { capitalised, formatCount, shortHash } from "../format.js";
import { watchHealth } from "../shell/health.js";
import { retentionCard } from "./overview/retention.js";
import { workerRow } from "./overview/worker.js";

/** @import { Catalog, Overview, Tone, Visit, Worker } from "../types.js" */

/** @type {[Worker["role"], string][]} */
const GROUPS = [
  ["rebuild", "Rebuilds"],
  ["collector", "Collectors"],
  ["projection", "Projections"],
  ["lookup", "Lookups"],
  ["sink", "Sinks"],
];

/** Each gives a text, and a tone where one applies. @type {[string, (overview: Overview) => [string, Tone?]][]} */
const FACTS = [
  ["Chain", ({ chain, chain_id: id }) => [id ? `${chain} · ${shortHash(id)}` : chain]],
  ["Newest block", ({ newest_block: block }) => [formatCount(block)]],
  ["Most blocks behind", ({ most_blocks_behind: blocks }) => [formatCount(blocks)]],
  [
    "Node's stream",
    ({ stream }) => [capitalised(stream?.words ?? "not in use"), stream?.tone === "warning" ? "warning" : undefined],
  ],
];

/** @param {Visit} visit */
export function showOverview({ element, catalog, signal }) {
  const values = FACTS.map(() => el("dd", {}, "Unknown"));
  const facts = el(
    "dl",
    { class: "card facts" },
    ...FACTS.map(([label], at) => el("div", {}, el("dt", {}, label), values[at])),
  );
  const groups = GROUPS.map(([role, title]) => workerGroup(catalog, role, title));
  const retention = retentionCard();
  const whole = el(
    "div",
    { class: "stack" },
    facts,
    rateChart(signal),
    ...groups.map((group) => group.element),
    retention.element,
  );
  element.append(el("h1", { class: "unseen" }, "Overview"), whole);

  watchHealth(({ overview, isCurrent }) => {
    whole.classList.toggle("stale", !isCurrent);
    if (!overview) return;
    FACTS.forEach(([, read], position) => {
      const [text, tone = ""] = read(overview);
      setText(values[position], text);
      values[position].dataset.tone = tone;
    });
    values[0].title = overview.chain_id ?? "";
    groups.forEach((group) => group.show(overview, isCurrent));
    retention.show(overview);
  }, signal);
}

/** @param {Catalog} catalog @param {Worker["role"]} role @param {string} title */
function workerGroup(catalog, role, title) {
  const list = el("ul", { class: "workers" });
  const element = el(
    "section",
    { class: "card", id: `${role}s`, hidden: "" },
    el("header", {}, el("h2", {}, title)),
    list,
  );
  /** Rows change in place, so that a poll undoes no selection. @type {Map<string, ReturnType<typeof workerRow>>} */
  let rows = new Map();
  return {
    element,
    /** @param {Overview} overview @param {boolean} isCurrent */
    show(overview, isCurrent) {
      const workers = overview.workers.filter((worker) => worker.role === role);
      rows = new Map(workers.map(({ name }) => [name, rows.get(name) ?? workerRow(catalog, name, role)]));
      workers.forEach((worker) => rows.get(worker.name)?.show(worker, isCurrent));
      arrange(
        list,
        [...rows.values()].map((row) => row.element),
      );
      element.hidden = workers.length === 0;
    },
  };
}
