// Which columns could hold what was searched for.

import { findList } from "../shell/catalog.js";
import { ColumnSearch } from "./column-search.js";

/** @import { Catalog, Column, Table } from "../types.js" */

/** Digits, which may be in groups of three as the page shows them. */
const BLOCK = /^#?(\d{1,15}|\d{1,3}([,_ ]\d{3}){1,4})$/;
const HEX_ADDRESS = /^(0x)?[0-9a-f]{1,64}$/i;
const PUBLIC_KEY = /^[1-9A-HJ-NP-Za-km-z]{32,44}$/;
/** Supra's is in hex. Sui's and Solana's are in base58. */
const TRANSACTION = /^((0x)?[0-9a-f]{64}|[1-9A-HJ-NP-Za-km-z]{32,88})$/i;

/**
 * Those that an index serves come first.
 * @param {Catalog} catalog
 * @param {string} text
 * @returns {ColumnSearch[]}
 */
export function planSearch(catalog, text) {
  const isBlock = BLOCK.test(text);
  const value = isBlock ? text.replace(/\D/g, "") : text;

  /** @param {Table} table @param {Column} column */
  function couldHold({ kind }, { name, type }) {
    // An entity's `block_height` is only where it has last changed.
    if (isBlock) return name === "block_height" && (kind === "event" || kind === "internal");
    if (name === "tx_hash" || (name === "signature" && kind === "internal")) return TRANSACTION.test(text);
    return (type === "address" && HEX_ADDRESS.test(text)) || (type === "pubkey" && PUBLIC_KEY.test(text));
  }

  const lists = ["/errors", "/transactions/{signature}"].flatMap((path) => findList(catalog, path) ?? []);
  /** @type {import("./column-search.js").Clues} */
  const clues = { blockOfTransaction: null };
  const searches = [...catalog.tables, ...lists].flatMap((table) =>
    table.columns
      .filter((column) => couldHold(table, column))
      .map((column) => new ColumnSearch(table, column, value, clues)),
  );
  return [...searches.filter(({ column }) => column.indexed), ...searches.filter(({ column }) => !column.indexed)];
}
