// Drawing the rows of one series: candles over their volume, or a line.

import { el, fillFrom, isolated } from "../dom.js";
import { formatRounded } from "../format.js";
import { themeColour } from "../shell/theme.js";
import { CandlestickSeries, HistogramSeries, LineSeries } from "../vendor/lightweight-charts.js";
import { fadedColour, inThemeColours, makeChart, onPointing, position, scaleFor } from "./canvas.js";

/** @import { Row } from "../types.js" */
/** @import { IChartApi } from "../vendor/lightweight-charts.js" */
/** @import { ChartCard } from "./canvas.js" */
/** @import { CandleColumns } from "./measures.js" */

/** @typedef {(rows: Row[]) => void} Layer Draws one thing of each row. */

/** The pixels for each period at first. */
const LEAST_SPACING = 7;
const MOST_SPACING = 28;
/** Periods without a row are left blank, but a longer run of them is drawn only this wide. */
const MAX_BLANK_PERIODS = 6;

/** @param {Row} row */
function startOf(row) {
  return position(Date.parse(row.start) / 1000);
}

/**
 * @param {ChartCard} card
 * @param {{candles: CandleColumns | null, measure: string | undefined, period: number}} what
 * @param {AbortSignal} signal
 */
export function makePlot(card, { candles, measure, period }, signal) {
  const chart = makeChart(card.plot, signal, { showsSeconds: period < 60 });
  const layers = candles ? [candleLayer(chart, candles, Boolean(measure), signal)] : [];
  if (measure) layers.push(candles ? volumeLayer(chart, measure, signal) : lineLayer(chart, measure, signal));
  layers.push(blankLayer(chart, period));
  const columns = [...Object.values(candles ?? {}), ...(measure ? [measure] : [])];

  /** @type {Row[]} */
  let drawn = [];
  /** @type {number | null} */
  let pointedAt = null;
  /** The figures are those of the period under the pointer, or else of the newest. */
  function showFigures() {
    const row = drawn.find((row) => startOf(row) === pointedAt) ?? drawn.at(-1);
    const figure = (/** @type {string} */ column) =>
      el(
        "span",
        {},
        isolated(column),
        " ",
        el("b", {}, row?.[column] === null ? "null" : formatRounded(Number(row?.[column]))),
      );
    fillFrom(card.figures, row, () => (row ? columns.map(figure) : []));
  }
  onPointing(chart, (start) => {
    pointedAt = start;
    showFigures();
  });

  return {
    /** @param {Row[]} rows Oldest first. */
    draw(rows) {
      if (drawn.length === 0 && rows.length > 0) {
        const barSpacing = Math.min(MOST_SPACING, Math.max(LEAST_SPACING, card.plot.clientWidth / (rows.length + 10)));
        chart.timeScale().applyOptions({ barSpacing, rightOffset: 2 });
      }
      drawn = rows;
      layers.forEach((draw) => draw(rows));
      showFigures();
    },
  };
}

/**
 * The library has a place only for the times that some series has.
 * @param {IChartApi} chart
 * @param {number} period
 * @returns {Layer}
 */
function blankLayer(chart, period) {
  const series = chart.addSeries(LineSeries, { priceScaleId: "blank" });
  return (rows) => {
    const blanks = rows.slice(1).flatMap((row, previous) => {
      const missing = (startOf(row) - startOf(rows[previous])) / period - 1;
      const length = Math.min(missing, MAX_BLANK_PERIODS);
      return Array.from({ length }, (_, offset) => ({
        time: position(startOf(rows[previous]) + (offset + 1) * period),
      }));
    });
    series.setData(blanks);
  };
}

/**
 * @param {IChartApi} chart
 * @param {CandleColumns} columns
 * @param {boolean} hasVolume
 * @param {AbortSignal} signal
 * @returns {Layer}
 */
function candleLayer(chart, columns, hasVolume, signal) {
  const series = chart.addSeries(CandlestickSeries, { borderVisible: false });
  series.priceScale().applyOptions({ scaleMargins: { top: 0.06, bottom: hasVolume ? 0.24 : 0.06 } });
  inThemeColours(signal, () => {
    const [up, down] = [themeColour("good"), themeColour("bad")];
    series.applyOptions({ upColor: up, wickUpColor: up, downColor: down, wickDownColor: down });
  });
  const names = [columns.open, columns.high, columns.low, columns.close];
  return (rows) => {
    const whole = rows.filter((row) => names.every((name) => row[name] !== null));
    const scaled = scaleFor(
      series,
      whole.flatMap((row) => names.map((name) => Number(row[name]))),
    );
    series.setData(
      whole.map((row) => {
        const [open, high, low, close] = names.map((name) => scaled(Number(row[name])));
        return { time: startOf(row), open, high, low, close };
      }),
    );
  };
}

/** @param {IChartApi} chart @param {string} column @param {AbortSignal} signal @returns {Layer} */
function volumeLayer(chart, column, signal) {
  // A scale without an axis of its own, in the lowest part of the plot.
  const series = chart.addSeries(HistogramSeries, {
    priceScaleId: "volume",
    priceLineVisible: false,
    lastValueVisible: false,
  });
  series.priceScale().applyOptions({ scaleMargins: { top: 0.82, bottom: 0 } });
  inThemeColours(signal, () => series.applyOptions({ color: fadedColour("accent", 0.35) }));
  return (rows) => drawValues(series, rows, column);
}

/** @param {IChartApi} chart @param {string} column @param {AbortSignal} signal @returns {Layer} */
function lineLayer(chart, column, signal) {
  const series = chart.addSeries(LineSeries, { lineWidth: 2, pointMarkersVisible: true, pointMarkersRadius: 2 });
  inThemeColours(signal, () => series.applyOptions({ color: themeColour("accent") }));
  return (rows) => drawValues(series, rows, column);
}

/**
 * @param {import("../vendor/lightweight-charts.js").ISeriesApi<"Line" | "Histogram">} series
 * @param {Row[]} rows
 * @param {string} column
 */
function drawValues(series, rows, column) {
  const known = rows.filter((row) => row[column] !== null);
  const scaled = scaleFor(
    series,
    known.map((row) => Number(row[column])),
  );
  series.setData(known.map((row) => ({ time: startOf(row), value: scaled(Number(row[column])) })));
}
