// The pools and the leaderboard, and the choice of a pool, a period and a wallet.

import { tables, type Pool } from "./api.js";
import { followCandles, PERIODS, type Period } from "./candles.js";
import { amount, loadCoins, symbol } from "./coins.js";
import { button, element, fillTable, latestTask } from "./dom.js";
import { followTrades } from "./trades.js";
import { followWallet } from "./wallet.js";

const COUNT = 10;
const REFRESH_MS = 3_000;

const runRankings = latestTask();
const runChart = latestTask();
const runTrades = latestTask();
const runWallet = latestTask();
const walletForm = element("wallet") as HTMLFormElement;
const addressBox = walletForm.elements.namedItem("address") as HTMLInputElement;

let chosenPool: Pool | undefined;
let chosenPeriod: Period = "1m";

/** The rankings change with every swap, so they are asked for from time to time. */
function refreshRankings(): void {
  runRankings(async (signal) => {
    try {
      await showPools(signal);
      if (chosenPool !== undefined) await showLeaders(chosenPool.pair_x, signal);
    } finally {
      setTimeout(() => signal.aborted || refreshRankings(), REFRESH_MS);
    }
  });
}

async function showPools(signal: AbortSignal): Promise<void> {
  const volumes = await tables.candle.aggregate({
    where: { period: "1m", start: { gte: "-24h" } },
    group: ["pair_x", "pair_y", "curve"],
    sum: ["volume"],
    sort: ["-sum_volume"],
    limit: COUNT,
    signal,
  });
  await loadCoins(volumes.flatMap(({ pair_x, pair_y }) => [pair_x, pair_y]));
  const rows = volumes.map(({ sum_volume, ...pool }) => {
    if (chosenPool === undefined) choosePool(pool);
    const name = `${symbol(pool.pair_x)}/${symbol(pool.pair_y)}`;
    const isChosen = JSON.stringify(pool) === JSON.stringify(chosenPool);
    const choose = (): void => {
      choosePool(pool);
      refreshRankings();
    };
    return [button(name, choose, isChosen), amount(sum_volume ?? 0n, pool.pair_x)];
  });
  fillTable("pools", rows);
}

async function showLeaders(coin: string, signal: AbortSignal): Promise<void> {
  const { data } = await tables.trader_volume.page({ where: { coin }, sort: ["-volume"], limit: COUNT, signal });
  const rows = data.map(({ trader, volume }) => [
    button(`${trader.slice(0, 6)}…${trader.slice(-4)}`, () => chooseWallet(trader)),
    amount(volume, coin),
  ]);
  fillTable("leaders", rows);
}

function choosePool(pool: Pool): void {
  chosenPool = pool;
  choosePeriod(chosenPeriod);
  runTrades((signal) => followTrades(pool, signal));
}

function choosePeriod(period: Period): void {
  chosenPeriod = period;
  const buttons = PERIODS.map((each) => button(each, () => choosePeriod(each), each === period));
  element("periods").replaceChildren(...buttons);
  const pool = chosenPool;
  if (pool !== undefined) runChart((signal) => followCandles(pool, period, signal));
}

function chooseWallet(address: string): void {
  addressBox.value = address;
  runWallet((signal) => followWallet(address, signal));
}

walletForm.addEventListener("submit", (event) => {
  event.preventDefault();
  chooseWallet(addressBox.value);
});
refreshRankings();
