// One worker's row in the overview.

import { el, fillFrom, isolated, prose, setBadge, setText } from "../../dom.js";
import { counted, formatCount, formatDuration, formatRate, withShortHashes } from "../../format.js";
import { addressOf } from "../../route.js";
import { findList } from "../../shell/catalog.js";
import { isTrouble, linkToEvent } from "../../shell/notices.js";

/** @import { Catalog, Summary, Worker } from "../../types.js" */

/** @type {Summary} */
const UNKNOWN = { words: "unknown", tone: "plain" };

/** @param {Catalog} catalog @param {string} name @param {Worker["role"]} role */
export function workerRow(catalog, name, role) {
  const source = el("span", { class: "source" });
  const badge = el("span", { class: "badge" });
  const share = el("span", { class: "muted" });
  const bar = el("progress", { max: "1", value: "0", "aria-label": `Progress of ${name}` });
  const notes = el("div", { class: "notes" });
  // What a sink has yet to deliver is counted from its table, and is known in any process.
  const isSink = role === "sink";
  const labels = ["At block", isSink ? "Behind its table" : "Behind", "Rows/s", "Time left"];
  const figures = labels.map(() => el("dd"));
  const element = el(
    "li",
    { "data-name": name },
    el("div", { class: "who" }, title(catalog, name), source),
    el("div", { class: "progress" }, badge, share, bar),
    el("dl", {}, ...labels.map((label, position) => el("div", {}, el("dt", {}, label), figures[position]))),
    notes,
  );

  /** @param {Worker} worker @param {boolean} isCurrent */
  function show(worker, isCurrent) {
    const summary = isCurrent ? worker.summary : UNKNOWN;
    element.dataset.tone = summary.tone;
    setBadge(badge, summary);
    setText(
      source,
      worker.inputs?.length ? `from ${worker.inputs.join(", ")}` : withShortHashes(worker.event_type ?? ""),
    );
    source.title = worker.event_type ?? "";

    const done = summary.tone === "good" ? 1 : worker.share_done;
    setText(share, done === null ? "" : `${Math.floor(done * 1000) / 10}%`);
    bar.hidden = done === null;
    bar.value = done ?? 0;
    const { block_height: height, events_per_second: rate, seconds_left: left } = worker;
    const values = [
      height === null ? "–" : formatCount(height),
      formatCount(isSink ? worker.blocks_behind_inputs : worker.blocks_behind),
      rate === null || summary.words === "done" ? "–" : formatRate(rate),
      left ? formatDuration(left) : "–",
    ];
    figures.forEach((figure, position) => setText(figure, values[position]));
    fillFrom(notes, [summary, worker.errors, worker.set_aside], () => notesOn(catalog, worker, summary));
  }
  return { element, show };
}

/**
 * Its name, as a link to what it writes.
 * @param {Catalog} catalog
 * @param {string} name
 */
function title({ tables }, name) {
  const table = tables.find(({ writer }) => writer === name.split("/")[0]);
  const [, program] = /^program:(\w+)$/.exec(name) ?? [];
  const address = program ? addressOf("programs", program) : table && addressOf("tables", table.name);
  return el("strong", { title: name }, address ? el("a", { href: address }, isolated(name)) : isolated(name));
}

/** @param {Catalog} catalog @param {Worker} worker @param {Summary} summary */
function notesOn(catalog, { name, role, errors, set_aside: setAside }, summary) {
  /** @param {string} text @param {string} address */
  const link = (text, address) => [" ", el("a", { class: "link", href: address }, text)];
  const notes = [];
  if (summary.cause) {
    notes.push(
      el("p", { class: isTrouble(summary) ? "trouble" : "muted" }, ...prose(summary.cause), ...linkToEvent(summary)),
    );
  }
  if (errors?.rows) {
    const text = `${counted(errors.rows, "event")} could not be stored; ${errors.help}`;
    const address = addressOf("errors", "", { collector: name, resolved: "false" });
    notes.push(
      el("p", { "data-tone": "warning", class: "trouble" }, ...prose(text), ...link("See the errors", address)),
    );
  }
  if (setAside) {
    const text = `${counted(setAside.rows, "row")} set aside (${setAside.reason}); ${setAside.help}`;
    const toRows = findList(catalog, "/set-aside")
      ? link("See the rows", addressOf("set-aside", "", { sink: name }))
      : [];
    notes.push(el("p", { "data-tone": "warning", class: "trouble" }, ...prose(text), ...toRows));
  }
  if (role === "lookup" && findList(catalog, "/lookups")) {
    const all = link("All keys", addressOf("lookups", "", { lookup: name }));
    const refused = link("Keys that were refused", addressOf("lookups", "", { lookup: name, "error.null": "false" }));
    notes.push(el("p", { class: "links" }, ...all, ...refused));
  }
  return notes;
}
