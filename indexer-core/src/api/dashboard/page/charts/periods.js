// The chart of a rollup with periods: one series at one period, as candles or as a line.

import { get } from "../api.js";
import { button, el, fillFrom, setText, visible } from "../dom.js";
import { formatPeriod } from "../format.js";
import { shortText } from "../list/cells.js";
import { CHART, changed, onlyFilters } from "../list/query.js";
import { keepCurrent } from "../polling.js";
import { pathOf } from "../shell/catalog.js";
import { ChartCard } from "./canvas.js";
import { candleColumnsOf, chosenMeasure, isTotal, measureMenu, measuresOf } from "./measures.js";
import { makePlot } from "./period-plot.js";
import { loadSeries, namesOneSeries, periodOf, seriesColumns, withPeriod, withSeries } from "./series.js";

/** @import { Page, Row, Table } from "../types.js" */
/** @import { ChangeQuery, TableChart } from "./table-chart.js" */

const NEWEST_PERIODS = 500;
/** The list of series changes seldom. */
const SERIES_INTERVAL_MS = 10000;

/** @param {Table} table @param {ChangeQuery} changeQuery @returns {TableChart} */
export function periodChart(table, changeQuery) {
  const card = new ChartCard("tall");
  const candles = candleColumnsOf(table);
  // Under candles, the chosen column is their volume.
  const columns = measuresOf(table)
    .filter((formula) => !candles || isTotal(formula))
    .map(({ column }) => column);
  const seriesMenu = el("select", { "aria-label": "Series", hidden: "" });
  const periodButtons = (table.periods ?? []).map((seconds) =>
    button(formatPeriod(seconds), () => changeQuery((query) => withPeriod(table, query, seconds))),
  );
  const measureSlot = el("span");
  card.menus.append(
    seriesMenu,
    measureSlot,
    el("span", { class: "group", role: "group", "aria-label": "Period" }, ...periodButtons),
  );

  return {
    element: card.element,
    subject: (query) => `${query.get(CHART)} ${onlyFilters(query)}`,
    follow(query, signal) {
      const period = periodOf(table, query);
      const measure = chosenMeasure(columns, query);
      periodButtons.forEach((choice, position) => (choice.ariaPressed = String(table.periods?.[position] === period)));
      fillFrom(measureSlot, columns, () => measureMenu(candles ? "Volume" : "Value", columns, measure, changeQuery));
      const plot = makePlot(card, { candles, measure, period }, signal);
      const selected = [
        ...seriesColumns(table),
        "start",
        ...Object.values(candles ?? {}),
        ...(measure ? [measure] : []),
      ];
      const newest = { order: "desc", limit: String(NEWEST_PERIODS), select: selected.join(",") };

      /** @type {Awaited<ReturnType<typeof loadSeries>>} */
      let series = { data: [], has_more: false };
      let seriesLoadedAt = -Infinity;
      /** @returns {Promise<Row[]>} */
      async function load() {
        if (series.data.length === 0 || performance.now() - seriesLoadedAt > SERIES_INTERVAL_MS) {
          series = await loadSeries(table, query, signal);
          seriesLoadedAt = performance.now();
        }
        const [first] = series.data;
        const ofOneSeries = namesOneSeries(table, query) ? query : first && withSeries(table, query, first);
        if (!ofOneSeries) return [];
        /** @type {Page} */
        const page = await get(
          pathOf(table),
          changed(onlyFilters(withPeriod(table, ofOneSeries, period)), newest),
          signal,
        );
        return page.data.reverse();
      }

      /** @param {Row[]} rows */
      function show(rows) {
        const subject = candles ? "Candles" : (measure ?? "");
        setText(card.title, rows.length === NEWEST_PERIODS ? `${subject}, the newest ${NEWEST_PERIODS}` : subject);
        fillSeriesMenu(seriesMenu, table, series, rows.at(0), changeQuery);
        plot.draw(rows);
        card.say(rows.length ? "" : "No rows to draw");
      }
      keepCurrent({ signal, load, show, fail: (error) => card.fail(error) });
    },
  };
}

/** @param {Table} table @param {Row} row */
function nameOfSeries(table, row) {
  return seriesColumns(table)
    .map((column) => shortText(row[column]))
    .join(" · ");
}

/**
 * @param {HTMLSelectElement} menu
 * @param {Table} table
 * @param {{data: Row[], has_more: boolean}} series
 * @param {Row | undefined} drawnRow
 * @param {ChangeQuery} changeQuery
 */
function fillSeriesMenu(menu, table, series, drawnRow, changeQuery) {
  const idOf = (/** @type {Row} */ row) => JSON.stringify(seriesColumns(table).map((column) => row[column]));
  const keys = new Map([...series.data, ...(drawnRow ? [drawnRow] : [])].map((row) => [idOf(row), row]));
  menu.hidden = seriesColumns(table).length === 0 || keys.size === 0;
  fillFrom(menu, [[...keys.keys()], series.has_more, drawnRow && idOf(drawnRow)], () => {
    const options = [...keys].map(
      ([id, row]) => new Option(visible(nameOfSeries(table, row)), id, false, drawnRow && id === idOf(drawnRow)),
    );
    const prompt = drawnRow ? [] : [el("option", { disabled: "", selected: "" }, "Choose a series")];
    const more = series.has_more ? [el("option", { disabled: "" }, "For any other, filter the table")] : [];
    return [...prompt, ...options, ...more];
  });
  menu.onchange = () => {
    const key = keys.get(menu.value);
    if (key) changeQuery((query) => withSeries(table, query, key));
  };
}
