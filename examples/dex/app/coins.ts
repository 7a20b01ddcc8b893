// Symbols and decimals, from the table `coin_info`.

import { tables } from "./api.js";
import type { Row } from "./client.js";

const SHOWN_DECIMALS = 4;

const known = new Map<string, Row<"coin_info">>();

/** Fetches those of `coins` that are not known yet. */
export async function loadCoins(coins: string[]): Promise<void> {
  const missing = [...new Set(coins)].filter((coin) => !known.has(coin));
  if (missing.length === 0) return;
  for await (const info of tables.coin_info.rows({ where: { coin: { in: missing } } })) known.set(info.coin, info);
}

export function symbol(coin: string): string {
  return known.get(coin)?.symbol ?? coin;
}

/** Without known decimals, an amount stays in the coin's smallest unit. */
function decimalsOf(coin: string): number {
  return known.get(coin)?.decimals ?? 0;
}

/** `units` of the coin's smallest unit, as in `1,200.5 USD`. */
export function amount(units: bigint, coin: string): string {
  const decimals = decimalsOf(coin);
  const size = units < 0n ? -units : units;
  const one = 10n ** BigInt(decimals);
  const whole = (size / one).toLocaleString("en");
  const fraction = String(size % one).padStart(decimals, "0");
  const shownFraction = fraction.slice(0, SHOWN_DECIMALS).replace(/0+$/, "");
  return `${units < 0n ? "-" : ""}${whole}${shownFraction && "."}${shownFraction} ${symbol(coin)}`;
}

/** A price in smallest units, as that of one whole `x` in `y`. */
export function price(ratio: number, x: string, y: string): string {
  const ofWholeCoins = ratio * 10 ** (decimalsOf(x) - decimalsOf(y));
  return `${Number(ofWholeCoins.toPrecision(5))} ${symbol(y)}`;
}
