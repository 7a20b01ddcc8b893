// A view as a CSV file that a spreadsheet reads without running or rounding anything.

import { get } from "../api.js";
import { exactText } from "../format.js";
import { apiQuery, changed, firstPage } from "../list/query.js";
import { pathOf } from "../shell/catalog.js";

/** @import { Column, Page, Table } from "../types.js" */

/** A sheet has room for little more. */
export const MAX_ROWS = 1_000_000;
const PAGE_ROWS = 1000;
/** A spreadsheet rounds a number with more digits. */
const MAX_DIGITS = 15;
/** Without it, Excel does not read the file as UTF-8. */
const BYTE_ORDER_MARK = "\ufeff";

/**
 * All rows of the view, from its first page on.
 * @param {Table} table @param {URLSearchParams} query @param {Column[]} columns
 * @param {AbortSignal} signal @param {(rows: number) => void} onProgress
 * @returns {Promise<{file: Blob, rows: number, isWhole: boolean}>}
 */
export async function makeCsv(table, query, columns, signal, onProgress) {
  const pages = changed(apiQuery(table, firstPage(query)), { limit: String(PAGE_ROWS) });
  if (pages.has("select")) pages.set("select", columns.map(({ name }) => name).join(","));
  const parts = [new Blob([BYTE_ORDER_MARK, line(columns.map(({ name }) => textField(name)))])];
  let rows = 0;
  /** @type {string | null} */
  let after = null;
  do {
    /** @type {Page} */
    const page = await get(pathOf(table), changed(pages, { after }), signal);
    parts.push(new Blob(page.data.map((row) => line(columns.map((column) => field(column, row[column.name]))))));
    rows += page.data.length;
    after = page.next;
    onProgress(rows);
  } while (after && rows < MAX_ROWS);
  return { file: new Blob(parts, { type: "text/csv" }), rows, isWhole: !after };
}

/** @param {string[]} fields */
function line(fields) {
  return `${fields.join(",")}\r\n`;
}

/** @param {Column} column @param {unknown} value */
function field({ type }, value) {
  if (value === null || value === undefined) return "";
  const text = type === "json" ? JSON.stringify(value) : exactText(value);
  if (["boolean", "time"].includes(type) || (type === "number" && typeof value === "number")) return text;
  if (!["integer", "big_integer", "decimal"].includes(type)) return textField(text);
  const isKeptWhole = /^-?[\d.]+$/.test(text) && text.replace(/\D/g, "").length <= MAX_DIGITS;
  return isKeptWhole ? text : quoted(`'${text}`);
}

/** An apostrophe goes before all text that could be taken for a formula, a number, a date or a boolean. @param {string} text */
function textField(text) {
  const isWords = /^(?!(true|false)\s*$)\p{L}\D*$/iu.test(text);
  const isName = /^\p{L}+_\w*$/u.test(text);
  const isHash = /^0x/.test(text) || /^(?=.*[a-df-z])[a-z0-9]{32,}$/i.test(text);
  const isListOrObject = /^[[{]/.test(text);
  return quoted(text === "" || isWords || isName || isHash || isListOrObject ? text : `'${text}`);
}

/** @param {string} text */
function quoted(text) {
  return `"${text.replaceAll('"', '""')}"`;
}
