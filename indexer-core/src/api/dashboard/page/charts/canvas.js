// The chart library, in the page's colours.

import { el, setMessage } from "../dom.js";
import { formatCount, formatRounded } from "../format.js";
import { describeFailure } from "../shell/health.js";
import { onThemeChange, themeColour } from "../shell/theme.js";
import { createChart, createOptionsChart } from "../vendor/lightweight-charts.js";

/** @import { IChartApi, ISeriesApi, SeriesType, UTCTimestamp } from "../vendor/lightweight-charts.js" */

/** The library draws only numbers of ordinary sizes well, so the greatest is scaled to about this. */
const DRAWN_SIZE = 1000;

/** A card with a chart, whose title, figure and menus are in its header. */
export class ChartCard {
  /** @param {string} kind Its class, which gives it its height. */
  constructor(kind) {
    this.title = el("h2");
    this.figures = el("p", { class: "figures" });
    this.menus = el("div", { class: "controls" });
    this.plot = el("div", { class: "plot" });
    this.note = el("p", { class: "placeholder", hidden: "" });
    const header = el("header", {}, el("div", { class: "titles" }, this.title, this.figures), this.menus);
    this.element = el(
      "section",
      { class: `card chart ${kind}` },
      header,
      el("div", { class: "frame" }, this.plot, this.note),
    );
  }

  /**
   * Shows `message` over the plot, or nothing if it is empty.
   * @param {string} message
   */
  say(message) {
    setMessage(this.note, message);
  }

  /**
   * What is drawn stays true after the end of a run, so that is no failure.
   * @param {unknown} error
   */
  fail(error) {
    const { tone, cause } = describeFailure(error);
    if (tone !== "plain") this.say(`This chart is not current: ${cause}`);
  }
}

/**
 * Makes a chart in `element`, which lasts until the signal fires.
 * @param {HTMLElement} element
 * @param {AbortSignal} signal
 * @param {{isByBlock?: boolean, isFixed?: boolean, showsSeconds?: boolean}} options A fixed one is neither dragged nor zoomed.
 */
export function makeChart(element, signal, { isByBlock = false, isFixed = false, showsSeconds = false }) {
  const create = isByBlock
    ? /** @type {typeof createChart} */ (/** @type {unknown} */ (createOptionsChart))
    : createChart;
  const chart = create(element, {
    autoSize: true,
    // The foot of the page has the link that the library's licence asks for.
    layout: { attributionLogo: false, background: { color: "transparent" }, fontSize: 11 },
    localization: { locale: "en", ...(isByBlock ? { precision: 0, timeFormatter: formatCount } : {}) },
    grid: { vertLines: { visible: false } },
    rightPriceScale: { borderVisible: false, entireTextOnly: true },
    timeScale: {
      borderVisible: false,
      timeVisible: true,
      secondsVisible: showsSeconds,
      lockVisibleTimeRangeOnResize: isFixed,
    },
    // The wheel and an upward swipe are left to the page.
    handleScroll: isFixed ? false : { mouseWheel: false, vertTouchDrag: false },
    handleScale: isFixed ? false : { mouseWheel: false },
  });
  inThemeColours(signal, () =>
    chart.applyOptions({
      layout: { textColor: themeColour("muted"), panes: { separatorColor: themeColour("line") } },
      grid: { horzLines: { color: themeColour("line") } },
    }),
  );
  signal.addEventListener("abort", () => chart.remove());
  return chart;
}

/**
 * Calls `paint` now, and whenever the theme changes.
 * @param {AbortSignal} signal
 * @param {() => void} paint
 */
export function inThemeColours(signal, paint) {
  paint();
  onThemeChange(paint, signal);
}

/**
 * One of the style sheet's colours, partly transparent.
 * @param {string} name
 * @param {number} opacity
 */
export function fadedColour(name, opacity) {
  return themeColour(name).replace(/^rgb\((.*)\)$/, `rgba($1, ${opacity})`);
}

/**
 * Has the axis of `series` show the true `values`, whatever their size.
 * @param {ISeriesApi<SeriesType>} series
 * @param {number[]} values
 * @returns {(value: number) => number} What to draw for a value.
 */
export function scaleFor(series, values) {
  const greatest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const unit = greatest > 1e-300 ? 10 ** Math.floor(Math.log10(greatest / DRAWN_SIZE)) : 1;
  const step = values.every(Number.isInteger) ? Math.max(1 / unit, 0.001) : 0.001;
  const formatter = (/** @type {number} */ drawn) => formatRounded(drawn * unit);
  series.applyOptions({ priceFormat: { type: "custom", formatter, minMove: step } });
  return (value) => value / unit;
}

/** @param {number} seconds A Unix time, or a block's height in a chart by blocks. */
export function position(seconds) {
  return /** @type {UTCTimestamp} */ (seconds);
}

/**
 * Calls `show` with the position under the pointer, or null when it leaves.
 * @param {IChartApi} chart
 * @param {(position: number | null) => void} show
 */
export function onPointing(chart, show) {
  chart.subscribeCrosshairMove(({ time }) => show(typeof time === "number" ? time : null));
}
