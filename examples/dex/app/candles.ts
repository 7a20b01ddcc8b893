// The live chart of one pool.

import { tables, type Pool } from "./api.js";
import type { Row } from "./client.js";
import { price, symbol } from "./coins.js";
import { element } from "./dom.js";

export const PERIODS = ["1m", "1h", "1d"] as const;
export type Period = (typeof PERIODS)[number];
type Candle = Row<"candle">;

const COUNT = 50;
const WIDTH = 600;
const HEIGHT = 200;

export async function followCandles(pool: Pool, period: Period, signal: AbortSignal): Promise<void> {
  const where = { ...pool, period };
  const byStart = new Map<string, Candle>();
  for await (const change of tables.candle.stream({ where, signal })) {
    if (change.type === "load") {
      const newest = await tables.candle.page({ where, sort: ["-start"], limit: COUNT, signal });
      byStart.clear();
      for (const candle of newest.data) byStart.set(candle.start, candle);
    }
    if (change.type === "row") byStart.set(change.row.start, change.row);
    const oldestFirst = [...byStart.values()].sort((a, b) => a.start.localeCompare(b.start));
    draw(oldestFirst.slice(-COUNT));
  }
}

function draw(candles: Candle[]): void {
  const lowest = Math.min(...candles.map((candle) => candle.low));
  const range = Math.max(...candles.map((candle) => candle.high)) - lowest || 1;
  const heightOf = (value: number): number => (HEIGHT - 10) * (1 - (value - lowest) / range) + 5;
  const step = WIDTH / COUNT;
  const shapes = candles.flatMap(({ open, high, low, close }, position) => {
    const x = (position + 0.5) * step;
    const direction = close < open ? "fall" : "rise";
    const wick = line(x, heightOf(high), heightOf(low), 1, direction);
    const body = line(x, heightOf(Math.max(open, close)), heightOf(Math.min(open, close)) + 1, step * 0.7, direction);
    return [wick, body];
  });
  element("candles").replaceChildren(...shapes);

  const last = candles.at(-1);
  element("price").textContent =
    last === undefined ? "" : `1 ${symbol(last.pair_x)} = ${price(last.close, last.pair_x, last.pair_y)}`;
}

function line(x: number, top: number, bottom: number, width: number, className: string): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", "path");
  made.setAttribute("d", `M ${x} ${top} V ${bottom}`);
  made.setAttribute("stroke-width", String(width));
  made.setAttribute("class", className);
  return made;
}
