// A value in few characters. Its title and its row's dialog have all of it.

import { el, isolated } from "../dom.js";
import { exactText, formatPeriod, isMoveType, shortHash, structNames, withShortHashes } from "../format.js";

/** @import { Column, Table } from "../types.js" */

const MAX_CHARACTERS = 160;
const FLOAT_DIGITS = 7;

/** @param {Column} column */
export function isNumeric({ type }) {
  return ["integer", "number", "big_integer", "decimal"].includes(type);
}

/**
 * Whether it holds an address or a transaction's hash, which can be searched for.
 * @param {Column} column
 */
export function isIdentifier({ name, type }) {
  return ["address", "pubkey"].includes(type) || ["tx_hash", "signature", "last_seen_signature"].includes(name);
}

/** @param {Table} table @param {Column} column @param {unknown} value @returns {Node} */
export function cellContent(table, column, value) {
  if (value === null || value === undefined) return el("span", { class: "muted" }, "null");
  const text = exactText(value);
  if (column.name === "period" && table.periods) return isolated(formatPeriod(Number(value)));
  if (column.type === "time") return time(text);
  if (column.type === "number" && typeof value === "number") return float(value);
  if (isNumeric(column)) return groupedDigits(text);
  if (isIdentifier(column) || column.type === "bytes") return isolated(shortHash(text));
  if (column.type === "string" && isMoveType(text)) return moveType(text);
  return isolated(cut(withShortHashes(text.slice(0, 10 * MAX_CHARACTERS))));
}

/**
 * A value as plain text, for a menu or a label.
 * @param {unknown} value
 */
export function shortText(value) {
  const text = exactText(value);
  return isMoveType(text) ? `${cut(structNames(text))} ${startOfAddress(text)}` : cut(withShortHashes(text));
}

/** @param {string} text */
function cut(text) {
  return text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS)}…` : text;
}

/**
 * The fraction is shown, so that a filter on the time as it stands finds its row.
 * @param {string} text
 */
function time(text) {
  const [, day, clock, fraction = ""] = /^(.*)T([\d:]{8})(\.\d+)?Z$/.exec(text) ?? [];
  if (!day) return isolated(text);
  return el("span", {}, `${day} ${clock}`, el("span", { class: "minor-text" }, fraction.replace(/\.?0*$/, "")));
}

/** @param {number} value */
function float(value) {
  const rounded = value.toPrecision(FLOAT_DIGITS);
  if (Number(rounded) === value) return isolated(String(value));
  return el("span", {}, rounded, el("span", { class: "minor-text" }, "…"));
}

/**
 * Only the style sheet separates the groups, so that a selection copies the bare digits.
 * @param {string} text
 */
function groupedDigits(text) {
  const [, whole, rest] = /^(-?\d{5,})(.*)$/.exec(text) ?? [];
  if (!whole) return isolated(text);
  const groups = whole.split(/\B(?=(?:\d{3})+$)/).map((digits) => el("span", {}, digits));
  return el("span", {}, el("span", { class: "digits" }, ...groups), rest);
}

/**
 * The name comes first. Anyone can publish a coin of that name, so its address follows.
 * @param {string} type
 */
function moveType(type) {
  return el(
    "span",
    {},
    isolated(cut(structNames(type))),
    el("span", { class: "minor-text" }, ` ${startOfAddress(type)}`),
  );
}

/** @param {string} type */
function startOfAddress(type) {
  const address = shortHash(type.slice(0, type.indexOf("::")));
  return address.length > 6 ? `${address.slice(0, 6)}…` : address;
}
