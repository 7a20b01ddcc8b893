// The order in which an export reads its rows, and that in which it writes them.
//
// A row whose sorted value changes between two pages would be met twice or never. So rows that can change are
// read by their key, and sorted here.

import { changed, sortTermsOf } from "../list/query.js";

/** @import { Column, Row, Table } from "../types.js" */

export class FileOrder {
  /** @param {Table} table @param {URLSearchParams} query As the API takes it. */
  constructor(table, query) {
    const canChange = table.kind !== "event" && table.key.length > 0;
    const terms = canChange ? sortTermsOf(table, query) : [];
    this.terms = terms.flatMap(({ column, isDescending }) => (column ? { column, sign: isDescending ? -1 : 1 } : []));
    // As in the API, the key settles ties in the direction of the last column.
    const last = this.terms.at(-1);
    /** What to ask the API for. */
    this.query = last ? changed(query, { sort: null, order: last.sign < 0 ? "desc" : "asc" }) : query;
  }

  /**
   * What {@link compare} needs of a row.
   * @param {Row} row
   */
  placeOf(row) {
    return this.terms.map(({ column }) => comparable(column, row[column.name]));
  }

  /**
   * Nulls come last either way.
   * @param {any[]} first
   * @param {any[]} second
   */
  compare(first, second) {
    for (const [position, { sign }] of this.terms.entries()) {
      const [a, b] = [first[position], second[position]];
      if (a === b) continue;
      if (a === null || b === null) return a === null ? 1 : -1;
      return a < b ? -sign : sign;
    }
    return 0;
  }
}

/** @param {Column} column @param {any} value */
function comparable({ type }, value) {
  if (value === null) return null;
  if (type === "big_integer") return BigInt(value);
  return type === "decimal" ? Number(value) : value;
}
