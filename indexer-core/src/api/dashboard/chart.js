// The chart of events a second.

// The time axis grows with the samples, so that a new page is not mostly blank.
const CHART_LEAST_SECONDS = 20;
const CHART_MOST_SECONDS = 180;
// A longer silence is drawn as a gap, not as a guess.
const CHART_GAP_SECONDS = 5;

/** @type {{time: number, rate: number}[]} */
let rateSamples = [];

/** A round number at or above the peak. @param {number} peak */
function chartCeiling(peak) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(peak, 1)));
  return magnitude * ([1, 2, 3, 4, 6, 8].find((step) => step * magnitude >= peak) ?? 10);
}

/** @param {number} rate */
function plotRate(rate) {
  const now = performance.now() / 1000;
  rateSamples = rateSamples.filter(({ time }) => now - time <= CHART_MOST_SECONDS);
  rateSamples.push({ time: now, rate });
  const span = Math.max(CHART_LEAST_SECONDS, now - rateSamples[0].time);
  const peak = Math.max(...rateSamples.map((sample) => sample.rate));
  const ceiling = chartCeiling(peak);

  /** @type {number[][][]} */
  const runs = [];
  let previous = -Infinity;
  for (const { time, rate } of rateSamples) {
    if (time - previous > CHART_GAP_SECONDS) runs.push([]);
    runs[runs.length - 1].push([100 - (100 * (now - time)) / span, 100 - (100 * rate) / ceiling]);
    previous = time;
  }
  const lines = runs.map((run) => `M${run.join("L")}`);
  const areas = runs.map((run, index) => `${lines[index]}V100H${run[0][0]}Z`);
  byId("chart-line").setAttribute("d", lines.join(""));
  byId("chart-area").setAttribute("d", areas.join(""));
  byId("chart").setAttribute("aria-label", `Events a second, with a peak of ${formatRate(peak)}`);
  setText(byId("chart-top"), COMPACT.format(ceiling));
  setText(byId("chart-middle"), COMPACT.format(ceiling / 2));
  setText(byId("chart-start"), `${formatDuration(span)} ago`);
}
