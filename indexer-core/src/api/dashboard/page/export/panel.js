// The dialog that turns a view into a file, a command or code.

import { button, copyButton, el, prose, setMessage } from "../dom.js";
import { counted, formatCount } from "../format.js";
import { describeFailure } from "../shell/health.js";
import { showPanel } from "../shell/panel.js";
import { MAX_ROWS, makeCsv } from "./csv.js";
import { curlLine, typescriptCall } from "./snippets.js";

/** @import { Catalog, Column, Table } from "../types.js" */

/** The browser needs the file's URL only until its download has begun. */
const URL_LIFE_MS = 60000;

/** @param {Catalog} catalog @param {Table} table @param {URLSearchParams} query @param {Column[]} columns */
export function showExport(catalog, table, query, columns) {
  const about = `It has the rows of all pages, up to ${formatCount(MAX_ROWS)}. An apostrophe goes before any value that a spreadsheet would run, round or change`;
  const progress = el("p", { role: "status", hidden: "" });
  const save = button(
    "Save as CSV",
    async () => {
      if (save.ariaDisabled) return;
      save.ariaDisabled = "true";
      setMessage(progress, await saveCsv(table, query, columns, closed, progress));
      save.ariaDisabled = null;
    },
    { class: "small" },
  );

  const sections = [
    el(
      "section",
      { class: "section" },
      el("header", {}, el("h3", {}, "CSV"), save),
      el("p", { class: "muted" }, ...prose(about)),
      progress,
    ),
    codeSection("curl", curlLine(table, query), ""),
  ];
  // The client has only the tables under `/tables`.
  if (!table.path) {
    const hint = "`cargo run -- client typescript > client.ts` prints the client";
    sections.push(codeSection("TypeScript", typescriptCall(catalog, table, query), hint));
  }
  const closed = showPanel("Export this view", ...sections);
}

/** @param {string} title @param {string} code @param {string} hint */
function codeSection(title, code, hint) {
  const header = el(
    "header",
    {},
    el("h3", {}, title),
    copyButton(`the ${title} code`, () => code),
  );
  return el(
    "section",
    { class: "section" },
    header,
    el("pre", { "aria-label": title }, code),
    ...(hint ? [el("p", { class: "muted" }, ...prose(hint))] : []),
  );
}

/**
 * @param {Table} table
 * @param {URLSearchParams} query
 * @param {Column[]} columns
 * @param {AbortSignal} signal
 * @param {HTMLElement} progress
 * @returns {Promise<string>} How it has ended.
 */
async function saveCsv(table, query, columns, signal, progress) {
  const report = (/** @type {number} */ rows) =>
    setMessage(progress, `${counted(rows, "row")} so far. Closing this dialog cancels it`);
  try {
    const { file, rows, isWhole } = await makeCsv(table, query, columns, signal, report);
    const url = URL.createObjectURL(file);
    el("a", { href: url, download: `${table.name.replace(/^__supra_indexer_/, "")}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(url), URL_LIFE_MS);
    return isWhole
      ? `Saved all ${counted(rows, "row")}`
      : `Saved only ${counted(rows, "row")}, since a file has no more. Filter the view to get all`;
  } catch (error) {
    return `Nothing was saved: ${describeFailure(error).cause}`;
  }
}
