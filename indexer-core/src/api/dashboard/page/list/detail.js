// A row's exact values, in a dialog.

import { parseJson } from "../api.js";
import { copyButton, el, isolated, prose, visible } from "../dom.js";
import { exactText, formatCount } from "../format.js";
import { addressOf } from "../route.js";
import { showPanel } from "../shell/panel.js";
import { isIdentifier } from "./cells.js";
import { rankedColumns } from "./columns.js";
import { addressOfTarget, linksToReferrers } from "./references.js";

/** @import { Catalog, Column, Row, Table } from "../types.js" */

/** The library's columns that hold JSON as text. */
const JSON_AS_TEXT = ["raw_event", "row_json", "first_answer"];

/**
 * @param {Catalog} catalog
 * @param {Table} table
 * @param {Row} row
 * @param {{title?: string, advice?: string}} [options]
 * @returns {{fields: HTMLElement, closed: AbortSignal}}
 */
export function showRow(catalog, table, row, { title, advice } = {}) {
  const links = [
    ...table.references.map((it) => ({ label: `Its ${it.name}`, address: addressOfTarget(catalog, it, row) })),
    ...linksToReferrers(catalog, table, row).map((link) => ({ ...link, label: `Its rows in ${link.label}` })),
  ];
  const anchors = links.flatMap(({ label, address }) =>
    address ? el("a", { class: "link", href: address }, label) : [],
  );
  const asJson = el(
    "span",
    { class: "end" },
    "As JSON ",
    copyButton("the row as JSON", () => exactText(row, 2)),
  );
  const fields = el(
    "dl",
    { class: "fields" },
    ...rankedColumns(table).map((column) => field(column, row[column.name], table)),
  );
  const where = table.kind === "event" ? ` at block ${formatCount(row.block_height)}` : "";
  const closed = showPanel(
    title ?? table.name + where,
    ...(advice ? [el("p", { class: "section" }, ...prose(advice))] : []),
    el("div", { class: "section links" }, ...anchors, asJson),
    fields,
  );
  return { fields, closed };
}

/** @param {Column} column @param {unknown} value @param {Table} table */
export function field(column, value, table) {
  const exact = exactText(value);
  const isJsonText = table.kind === "internal" && JSON_AS_TEXT.includes(column.name);
  const text = isJsonText ? indented(exact) : exactText(value, 2);
  /** @type {HTMLElement} */
  let content = text.includes("\n") ? el("pre", {}, visible(text)) : isolated(text);
  if (value === null) content.className = "muted";
  else if (isIdentifier(column)) {
    content = el(
      "a",
      { class: "link", href: addressOf("search", "", { q: exact }), title: "Search all tables" },
      content,
    );
  }
  return el(
    "div",
    {},
    el("dt", {}, isolated(column.name)),
    el("dd", {}, content),
    el(
      "dd",
      {},
      copyButton(column.name, () => exact),
    ),
  );
}

/**
 * An event that could not be decoded may not be JSON at all.
 * @param {string} json
 */
function indented(json) {
  try {
    return JSON.stringify(parseJson(json), null, 2);
  } catch {
    return json;
  }
}
