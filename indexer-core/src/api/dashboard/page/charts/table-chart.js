// Which chart a table has, and how that follows the table's view.

import { historyChart } from "./history.js";
import { measuresOf } from "./measures.js";
import { periodChart } from "./periods.js";
import { rankingChart } from "./ranking.js";

/** @import { Table } from "../types.js" */

/**
 * @typedef {object} TableChart
 * @property {HTMLElement} element
 * @property {(query: URLSearchParams) => string} subject What it draws of a view. Another page or order changes
 * nothing.
 * @property {(query: URLSearchParams, signal: AbortSignal) => void} follow Keeps that current until the signal fires.
 */

/** @typedef {(change: (query: URLSearchParams) => URLSearchParams) => void} ChangeQuery Changes the table's view. */

/** @param {Table} table @param {ChangeQuery} changeQuery */
function choose(table, changeQuery) {
  if (table.kind === "event") return historyChart(table);
  if (measuresOf(table).length === 0) return null;
  return table.periods ? periodChart(table, changeQuery) : rankingChart(table, changeQuery);
}

/**
 * @param {Table} table
 * @param {ChangeQuery} changeQuery
 * @param {AbortSignal} signal
 * @returns {{element: HTMLElement, show: (query: URLSearchParams) => void} | null} Null if the table has none.
 */
export function chartOf(table, changeQuery, signal) {
  const chart = choose(table, changeQuery);
  if (!chart) return null;
  let following = new AbortController();
  /** @type {string | null} */
  let subject = null;
  return {
    element: chart.element,
    show(query) {
      if (chart.subject(query) === subject) return;
      subject = chart.subject(query);
      following.abort();
      following = new AbortController();
      chart.follow(query, AbortSignal.any([following.signal, signal]));
    },
  };
}
