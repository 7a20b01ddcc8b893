// A view as a CSV file that a spreadsheet reads without running or rounding anything.

import { get } from "../api.js";
import { exactText } from "../format.js";
import { isNumeric } from "../list/cells.js";
import { apiQuery, changed, firstPage } from "../list/query.js";
import { pathOf } from "../shell/catalog.js";
import { FileOrder } from "./order.js";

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
 * @param {Table} table
 * @param {URLSearchParams} query
 * @param {Column[]} columns
 * @param {AbortSignal} signal
 * @param {(rows: number) => void} onProgress
 * @returns {Promise<{file: Blob, rows: number, isWhole: boolean}>}
 */
export async function makeCsv(table, query, columns, signal, onProgress) {
  const order = new FileOrder(table, apiQuery(table, firstPage(query)));
  const pages = changed(order.query, { limit: String(PAGE_ROWS), select: null });
  /** @type {{place: unknown[], text: string}[]} */
  const lines = [];
  /** @type {string | null} */
  let after = null;
  do {
    /** @type {Page} */
    const page = await get(pathOf(table), changed(pages, { after }), signal);
    for (const row of page.data) {
      lines.push({ place: order.placeOf(row), text: line(columns.map((column) => field(column, row[column.name]))) });
    }
    after = page.next;
    onProgress(lines.length);
  } while (after && lines.length < MAX_ROWS);

  lines.sort((a, b) => order.compare(a.place, b.place));
  const heading = BYTE_ORDER_MARK + line(columns.map(({ name }) => textField(name)));
  const file = new Blob([heading, ...lines.map(({ text }) => text)], { type: "text/csv" });
  return { file, rows: lines.length, isWhole: !after };
}

/** @param {string[]} fields */
function line(fields) {
  return `${fields.join(",")}\r\n`;
}

/** @param {Column} column @param {unknown} value */
function field(column, value) {
  if (value === null || value === undefined) return "";
  const text = column.type === "json" ? JSON.stringify(value) : exactText(value);
  if (["boolean", "time"].includes(column.type)) return text;
  return isNumeric(column) ? numberField(text) : textField(text);
}

/** @param {string} text */
function numberField(text) {
  const [, digits] = /^-?[0.]*([\d.]*)(e[-+]?\d+)?$/.exec(text) ?? [];
  const isKeptWhole = digits !== undefined && digits.replace(".", "").length <= MAX_DIGITS;
  return isKeptWhole ? text : quoted(`'${text}`);
}

/**
 * An apostrophe goes before all text that could be taken for a formula, a number, a date or a boolean.
 * @param {string} text
 */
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
