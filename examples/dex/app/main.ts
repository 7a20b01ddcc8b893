// Shows pools by their volume in 24 hours, a leaderboard, a wallet's feed and its failed swaps, and then follows a pool's candles.
//
//   cargo run -p dex -- client typescript > client.ts
//   tsc --strict --target es2022 --module es2022 --moduleResolution bundler main.ts
//   node main.js http://localhost:8080 WALLET

import { createClient, type Row } from "./client.js";

declare const process: { argv: string[] };
const [url = "http://localhost:8080", wallet = "0x1"] = process.argv.slice(2);
const { tables, activity } = createClient(url);

const pools = await tables.swap_event.aggregate({
  where: { block_time: { gte: "-24h" } },
  group: ["pair_x", "pair_y", "curve"],
  sum: ["x_in"],
  count: true,
  sort: ["-sum_x_in"],
  limit: 10,
});
const traded = pools.flatMap((pool) => [pool.pair_x, pool.pair_y]);
if (pools[0] === undefined) throw new Error("nothing was traded in the last 24 hours");
const coins = await tables.coin_info.page({ where: { coin: { in: traded } } });

function symbol(coin: string): string {
  return coins.data.find((info) => info.coin === coin)?.symbol ?? coin;
}

/** Without known decimals, an amount stays in the coin's smallest unit. */
function inCoins(amount: bigint | string | null, coin: string): string {
  const decimals = coins.data.find((info) => info.coin === coin)?.decimals ?? 0;
  const digits = String(amount ?? 0).padStart(decimals + 1, "0");
  const point = digits.length - decimals;
  return `${digits.slice(0, point)}${decimals > 0 ? "." : ""}${digits.slice(point)} ${symbol(coin)}`;
}

for (const { pair_x, pair_y, sum_x_in, count } of pools) {
  console.log(`pool ${symbol(pair_x)}/${symbol(pair_y)}: ${inCoins(sum_x_in, pair_x)} in ${count} swaps`);
}
const { pair_x, pair_y, curve } = pools[0];

const leaders = await tables.trader_volume.page({ where: { coin: pair_x }, sort: ["-volume"], limit: 10 });
for (const { trader, volume } of leaders.data) console.log(`trader ${trader}: ${volume}`);

const feed = await activity.page({ address: wallet, limit: 10 });
for (const entry of feed.data) {
  if (entry.table === "swap_call") continue;
  const amount = entry.table === "swap_event" ? entry.row.x_in : entry.row.amount;
  console.log(`wallet, block ${entry.row.block_height}: ${entry.table} of ${amount}`);
}

const failed = await tables.swap_call.page({ where: { tx_sender: wallet, success: false }, limit: 10 });
for (const call of failed.data) console.log(`failed swap of ${call.amount_in}: ${call.vm_status}`);

function draw({ start, open, close, x_sold }: Row<"candle">): void {
  console.log(`candle ${start}: from ${open} to ${close}, ${x_sold} sold`);
}

const where = { pair_x, pair_y, curve, period: "1h" } as const;
for await (const change of tables.candle.stream({ where })) {
  if (change.type === "row") draw(change.row);
  if (change.type === "load") {
    const newest = await tables.candle.page({ where, sort: ["-start"], limit: 24 });
    newest.data.reverse().forEach(draw);
  }
}
