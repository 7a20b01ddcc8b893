// The series of a rollup with periods. A *series* is all rows that have one key, apart from their period and its start.

import { get } from "../api.js";
import { exactText, formatPeriod, parsePeriod } from "../format.js";
import { filtersOf, fixedColumns, onlyFilters, withFilter, withoutFilters } from "../list/query.js";

/** @import { Row, Table } from "../types.js" */

/**
 * The columns of a series' key.
 * @param {Table} table
 */
export function seriesColumns({ key }) {
  return key.slice(0, -2);
}

/**
 * The period that the filters name, or else the shortest.
 * @param {Table} table
 * @param {URLSearchParams} query
 */
export function periodOf(table, query) {
  const named = filtersOf(table, query).find(({ column, operator }) => column === "period" && operator === "eq");
  return named ? parsePeriod(named.value) : Math.min(...(table.periods ?? []));
}

/** @param {Table} table @param {URLSearchParams} query @param {number} seconds */
export function withPeriod(table, query, seconds) {
  const others = withoutFilters(
    query,
    filtersOf(table, query).filter(({ column }) => column === "period"),
  );
  return withFilter(table, others, { column: "period", operator: "eq", value: formatPeriod(seconds) });
}

/** @param {Table} table @param {URLSearchParams} query @param {Row} key */
export function withSeries(table, query, key) {
  let narrowed = query;
  for (const column of seriesColumns(table)) {
    narrowed = withFilter(table, narrowed, { column, operator: "eq", value: exactText(key[column]) });
  }
  return narrowed;
}

/**
 * Whether the filters leave only one series.
 * @param {Table} table
 * @param {URLSearchParams} query
 */
export function namesOneSeries(table, query) {
  const fixed = fixedColumns(table, query);
  return seriesColumns(table).every((name) => fixed.includes(name));
}

/**
 * The keys of the first series that the filters on those keys leave. Where those leave only one, they count for
 * nothing,
 * so that a menu still has the others.
 * @param {Table} table
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 * @returns {Promise<{data: Row[], has_more: boolean}>}
 */
export async function loadSeries(table, query, signal) {
  const columns = seriesColumns(table);
  if (columns.length === 0) return { data: [{}], has_more: false };
  const isIgnored = (/** @type {string} */ column) => namesOneSeries(table, query) || !columns.includes(column);
  const filters = onlyFilters(
    withoutFilters(
      query,
      filtersOf(table, query).filter(({ column }) => isIgnored(column)),
    ),
  );
  return get(`/_dashboard/series/${encodeURIComponent(table.name)}`, filters, signal);
}
