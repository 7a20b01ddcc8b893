// The order of a list, as a click on a column's heading changes it.

import { changed, findColumn, firstPage, fixedColumns, isDescending, sortTermsOf } from "./query.js";

/** @import { Column, Table } from "../types.js" */

/**
 * The columns whose order is that of the key, which always has an index.
 * @param {Table} table
 * @param {URLSearchParams} query
 */
function inKeyOrder(table, query) {
  if (table.kind === "event") return ["block_time", "block_height"];
  const fixed = fixedColumns(table, query);
  return table.key.filter((column) => !fixed.includes(column)).slice(0, 1);
}

/**
 * The first column that the rows are sorted by.
 * @param {Table} table
 * @param {URLSearchParams} query
 */
export function sortingOf(table, query) {
  const term = sortTermsOf(table, query).at(0);
  if (term?.column) return { column: term.column.name, isDescending: term.isDescending };
  const column = inKeyOrder(table, query).find((name) => findColumn(table, name));
  return column ? { column, isDescending: isDescending(table, query) } : null;
}

/**
 * The first click puts the greatest first, and the next one the least.
 * @param {Table} table
 * @param {URLSearchParams} query
 * @param {Column} column
 */
export function sortedBy(table, query, { name }) {
  const sorting = sortingOf(table, query);
  const descends = !(sorting?.column === name && sorting.isDescending);
  if (inKeyOrder(table, query).includes(name))
    return changed(firstPage(query), { sort: null, order: descends ? "desc" : "asc" });
  return changed(firstPage(query), { order: null, sort: descends ? `-${name}` : name });
}
