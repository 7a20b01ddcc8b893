// What a list shows. Its address has the API's own parameters, so the same query works in both.

/** @import { Table } from "../types.js" */

/** @typedef {{key: string, column: string, operator: string, value: string}} Filter `key` is its parameter. */

export const PAGE_ROWS = 50;
/** The one parameter that the API does not have. It names the column that the chart shows. */
export const CHART = "_chart";
const NOT_FILTERS = ["order", "sort", "select", "limit", "after", "before", CHART];
const OPERATORS = ["eq", "ne", "gt", "gte", "lt", "lte", "in", "null", "prefix"];

/** @param {Table} table @param {string} name */
export function findColumn({ columns }, name) {
  const exact = columns.find((column) => column.name === name);
  return exact ?? columns.find((column) => column.name.toLowerCase() === name.trim().toLowerCase());
}

/** @param {Table} table @param {URLSearchParams} query @returns {Filter[]} */
export function filtersOf(table, query) {
  return [...onlyFilters(query)].map(([key, value]) => {
    const [, path, suffix = ""] = /^(.*)\.(\w+)$/.exec(key) ?? [];
    const hasOperator = !findColumn(table, key) && OPERATORS.includes(suffix.toLowerCase());
    const column = hasOperator ? path : key;
    const operator = hasOperator ? suffix.toLowerCase() : "eq";
    return { key, column: findColumn(table, column)?.name ?? column, operator, value };
  });
}

/**
 * The columns that a filter leaves only one value.
 * @param {Table} table
 * @param {URLSearchParams} query
 */
export function fixedColumns(table, query) {
  const equalities = filtersOf(table, query).filter(({ operator }) => operator === "eq");
  return equalities.map(({ column }) => column);
}

/**
 * The names in a parameter that has commas between them, and may be repeated.
 * @param {URLSearchParams} query
 * @param {string} parameter
 */
export function namesIn(query, parameter) {
  return query.getAll(parameter).flatMap((list) => list.split(","));
}

/**
 * The terms of `sort`. Each has its name as it was typed, and its column if the table has one.
 * @param {Table} table
 * @param {URLSearchParams} query
 */
export function sortTermsOf(table, query) {
  return namesIn(query, "sort").map((text) => {
    const word = text.trim();
    const name = word.replace(/^[-+]/, "");
    return { name, column: findColumn(table, name), isDescending: word.startsWith("-") };
  });
}

/** @param {URLSearchParams} query */
export function onlyFilters(query) {
  return new URLSearchParams([...query].filter(([key]) => !NOT_FILTERS.includes(key)));
}

/**
 * The parameter of a filter.
 * @param {string} column
 * @param {string} [operator]
 */
export function filterKey(column, operator = "eq") {
  return operator === "eq" && !NOT_FILTERS.includes(column) ? column : `${column}.${operator}`;
}

/**
 * A copy of `query` with these parameters set, or removed where null.
 * @param {URLSearchParams} query
 * @param {Record<string, string | null>} changes
 */
export function changed(query, changes) {
  const copy = new URLSearchParams(query);
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) copy.delete(key);
    else copy.set(key, value);
  }
  return copy;
}

/** @param {URLSearchParams} query */
export function firstPage(query) {
  return changed(query, { after: null, before: null });
}

/** @param {URLSearchParams} query */
export function isFirstPage(query) {
  return !query.has("after") && !query.has("before");
}

/** @param {URLSearchParams} query @param {Filter[]} filters */
export function withoutFilters(query, filters) {
  const isRemoved = (/** @type {string[]} */ [key, value]) =>
    filters.some((it) => it.key === key && it.value === value);
  return new URLSearchParams([...firstPage(query)].filter((parameter) => !isRemoved(parameter)));
}

/**
 * `query` with a filter, in place of any that has its column and operator, unless that is `ne`.
 * @param {Table} table
 * @param {URLSearchParams} query
 * @param {Omit<Filter, "key">} filter
 */
export function withFilter(table, query, { column, operator, value }) {
  const alike = filtersOf(table, query).filter((it) => it.column === column && it.operator === operator);
  const result = withoutFilters(
    query,
    alike.filter((it) => operator !== "ne" || it.value === value),
  );
  result.append(filterKey(column, operator), value);
  return result;
}

/**
 * Whether the greatest key comes first, where there is no `sort`.
 * @param {Table} table
 * @param {URLSearchParams} query
 */
export function isDescending(table, query) {
  const order = query.get("order")?.trim().toLowerCase();
  if (order) return order === "desc";
  return (
    table.kind === "event" || Boolean(table.periods) || table.key.includes("block_height") || table.key.includes("slot")
  );
}

/**
 * The parameters with which the API gives this view.
 * @param {Table} table
 * @param {URLSearchParams} query
 */
export function apiQuery(table, query) {
  const hasOrder = query.has("sort") || query.has("order");
  const order = isDescending(table, query) ? "desc" : "asc";
  return changed(query, {
    [CHART]: null,
    ...(hasOrder ? {} : { order }),
    // The library's own lists always have all of their columns.
    ...(table.path ? { select: null } : {}),
    limit: query.get("limit") ?? String(PAGE_ROWS),
  });
}
