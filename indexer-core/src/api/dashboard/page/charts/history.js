// The chart of a table of events: how many of its rows there are over time.

import { get } from "../api.js";
import { setText } from "../dom.js";
import { counted, formatCount, formatPeriod } from "../format.js";
import { onlyFilters } from "../list/query.js";
import { keepCurrent } from "../polling.js";
import { HistogramSeries } from "../vendor/lightweight-charts.js";
import { ChartCard, fadedColour, inThemeColours, makeChart, position } from "./canvas.js";

/** @import { Table } from "../types.js" */
/** @import { TableChart } from "./table-chart.js" */

/**
 * @typedef {object} History
 * @property {[number, number][]} data The start of each bar, and its rows.
 * @property {boolean} is_by_time Otherwise its starts and its width are blocks.
 * @property {number} width
 * @property {boolean} has_older_rows
 */

/** With fewer bars than this, they would be too wide. */
const LEAST_BARS = 40;

/** @param {Table} table @returns {TableChart} */
export function historyChart(table) {
  const card = new ChartCard("short");
  setText(card.title, "Rows over time");
  return {
    element: card.element,
    subject: (query) => String(onlyFilters(query)),
    follow(query, signal) {
      /** @type {ReturnType<typeof makeBars> | null} */
      let bars = null;
      keepCurrent({
        signal,
        load: () => get(`/_dashboard/history/${encodeURIComponent(table.name)}`, onlyFilters(query), signal),
        show: (/** @type {History} */ history) => {
          if (bars?.isByTime !== history.is_by_time) {
            bars?.remove();
            bars = makeBars(card, history.is_by_time, signal);
          }
          bars.draw(history);
          describe(card, history);
        },
        fail: (error) => card.fail(error),
      });
    },
  };
}

/** @param {ChartCard} card @param {boolean} isByTime @param {AbortSignal} outerSignal */
function makeBars(card, isByTime, outerSignal) {
  const life = new AbortController();
  const signal = AbortSignal.any([outerSignal, life.signal]);
  const chart = makeChart(card.plot, signal, { isByBlock: !isByTime, isFixed: true, showsSeconds: true });
  const series = chart.addSeries(HistogramSeries, {
    priceLineVisible: false,
    lastValueVisible: false,
    priceFormat: { type: "custom", formatter: formatCount, minMove: 1 },
  });
  series.priceScale().applyOptions({ scaleMargins: { top: 0.1, bottom: 0.05 } });
  inThemeColours(signal, () => series.applyOptions({ color: fadedColour("accent", 0.6) }));
  return {
    isByTime,
    remove: () => life.abort(),
    /** @param {History} history */
    draw({ data }) {
      series.setData(data.map(([start, value]) => ({ time: position(start), value })));
      chart.timeScale().setVisibleLogicalRange({ from: Math.min(0, data.length - LEAST_BARS) - 1, to: data.length });
    },
  };
}

/** @param {ChartCard} card @param {History} history */
function describe(card, { data, is_by_time: isByTime, width, has_older_rows: hasOlderRows }) {
  const rows = counted(
    data.reduce((sum, [, count]) => sum + count, 0),
    "row",
  );
  const bar = isByTime ? formatPeriod(width) : counted(width, "block");
  setText(card.title, isByTime ? "Rows over time" : "Rows by block");
  setText(card.figures, data.length ? `${hasOlderRows ? `The newest ${rows}` : rows}, in bars of ${bar}` : "");
  card.say(data.length ? "" : "No rows to draw");
}
