// The chart of the events that are stored each second.

import { setText } from "../dom.js";
import { formatRate } from "../format.js";
import { watchHealth } from "../shell/health.js";
import { themeColour } from "../shell/theme.js";
import { AreaSeries } from "../vendor/lightweight-charts.js";
import { ChartCard, fadedColour, inThemeColours, makeChart, position } from "./canvas.js";

/** @import { Overview } from "../types.js" */

/** The time axis grows with the samples, so that a new page is not mostly blank. */
const LEAST_SECONDS = 20;
const MOST_SECONDS = 180;

/** The rate at each Unix second. They are collected under every view. @type {Map<number, number>} */
const samples = new Map();

/**
 * It is not known of a process that runs no collector.
 * @param {Overview | null} overview
 */
function rateOf(overview) {
  const collectors = (overview?.workers ?? []).filter(({ role }) => role === "collector");
  const rates = collectors.flatMap((worker) => worker.events_per_second ?? []);
  return rates.length && !overview?.has_ended ? rates.reduce((sum, rate) => sum + rate) : null;
}

watchHealth(({ overview, isCurrent }) => {
  const now = Math.floor(Date.now() / 1000);
  const rate = isCurrent ? rateOf(overview) : null;
  if (rate !== null) samples.set(now, rate);
  for (const second of samples.keys()) if (second < now - MOST_SECONDS || second > now) samples.delete(second);
});

/** @param {AbortSignal} signal */
export function rateChart(signal) {
  const card = new ChartCard("short");
  setText(card.title, "Events a second");
  const chart = makeChart(card.plot, signal, { isFixed: true, showsSeconds: true });
  const series = chart.addSeries(AreaSeries, {
    lineWidth: 2,
    priceLineVisible: false,
    lastValueVisible: false,
    priceFormat: { type: "custom", formatter: formatRate, minMove: 1 },
    autoscaleInfoProvider: () => ({ priceRange: { minValue: 0, maxValue: Math.max(1, ...samples.values()) } }),
  });
  series.priceScale().applyOptions({ scaleMargins: { top: 0.1, bottom: 0.05 } });
  inThemeColours(signal, () =>
    series.applyOptions({
      lineColor: themeColour("accent"),
      topColor: fadedColour("accent", 0.25),
      bottomColor: fadedColour("accent", 0.02),
    }),
  );

  watchHealth(({ overview, isCurrent }) => {
    const rate = isCurrent ? rateOf(overview) : null;
    card.element.hidden = samples.size === 0;
    setText(card.figures, rate === null ? "" : formatRate(rate));
    if (rate === null && series.data().length) return;
    const last = Math.max(0, ...samples.keys());
    const first = Math.min(last - LEAST_SECONDS, ...samples.keys());
    const seconds = Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
    series.setData(
      seconds.map((second) => ({
        time: position(second),
        ...(samples.has(second) ? { value: samples.get(second) } : {}),
      })),
    );
    chart.timeScale().setVisibleLogicalRange({ from: 0, to: seconds.length - 1 });
  }, signal);
  return card.element;
}
