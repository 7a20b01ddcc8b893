// What a rollup's formulas say about how to draw it.

import { el, visible } from "../dom.js";
import { isNumeric } from "../list/cells.js";
import { CHART, changed, findColumn } from "../list/query.js";

/** @import { Formula, Table } from "../types.js" */

/** @typedef {{open: string, high: string, low: string, close: string}} CandleColumns */

/**
 * The formulas of its numbers, apart from its key. Sums and counts come first.
 * @param {Table} table
 */
export function measuresOf(table) {
  const numbers = (table.formulas ?? []).filter((formula) => {
    const column = findColumn(table, formula.column);
    return formula.function !== "key" && column && isNumeric(column);
  });
  return [...numbers.filter(isTotal), ...numbers.filter((formula) => !isTotal(formula))];
}

/** @param {Formula} formula */
export function isTotal(formula) {
  return formula.function === "sum" || formula.function === "count";
}

/**
 * The columns with the first, greatest, least and last of one value, if it has them.
 * @param {Table} table
 * @returns {CandleColumns | null}
 */
export function candleColumnsOf(table) {
  const measures = measuresOf(table);
  for (const { value } of measures) {
    const [open, high, low, close] = ["first", "max", "min", "last"].map(
      (wanted) => measures.find((formula) => formula.function === wanted && formula.value === value)?.column,
    );
    if (open && high && low && close) return { open, high, low, close };
  }
  return null;
}

/**
 * The one of `columns` that the address names, or else the first.
 * @param {string[]} columns
 * @param {URLSearchParams} query
 */
export function chosenMeasure(columns, query) {
  return columns.find((column) => column === query.get(CHART)) ?? columns.at(0);
}

/**
 * A menu of `columns`, or nothing if there is no choice.
 * @param {string} label
 * @param {string[]} columns
 * @param {string | undefined} chosen
 * @param {(change: (query: URLSearchParams) => URLSearchParams) => void} changeQuery
 */
export function measureMenu(label, columns, chosen, changeQuery) {
  if (columns.length < 2) return [];
  const menu = el(
    "select",
    { "aria-label": label },
    ...columns.map((column) => new Option(visible(column), column, false, column === chosen)),
  );
  menu.onchange = () => changeQuery((query) => changed(query, { [CHART]: menu.value }));
  return [menu];
}
