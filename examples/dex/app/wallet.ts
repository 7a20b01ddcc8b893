// One wallet's balances, activity and failed swaps.

import { activity, tables } from "./api.js";
import type { Activity } from "./client.js";
import { amount, loadCoins } from "./coins.js";
import { fillTable } from "./dom.js";
import { describeSwap } from "./trades.js";

const COUNT = 10;

export async function followWallet(address: string, signal: AbortSignal): Promise<void> {
  await Promise.all([
    atEachChange(tables.balance.stream({ where: { account: address }, signal }), () => showBalances(address, signal)),
    atEachChange(activity.stream({ address, signal }), async () => {
      await showFeed(address, signal);
      await showFailedSwaps(address, signal);
    }),
  ]);
}

/** One wallet changes rarely, so its rows are simply loaded again. */
async function atEachChange(changes: AsyncIterator<unknown>, load: () => Promise<void>): Promise<void> {
  while (!(await changes.next()).done) await load();
}

async function showBalances(account: string, signal: AbortSignal): Promise<void> {
  const { data } = await tables.balance.page({ where: { account }, signal });
  await loadCoins(data.map((balance) => balance.coin_type));
  const rows = data.map((balance) => [amount(balance.amount, balance.coin_type)]);
  fillTable("balances", rows);
}

async function showFeed(address: string, signal: AbortSignal): Promise<void> {
  const { data } = await activity.page({ address, limit: COUNT, signal });
  const rows = data.map((entry) => [`Block ${entry.row.block_height}`, describe(entry)]);
  fillTable("feed", rows);
}

async function showFailedSwaps(tx_sender: string, signal: AbortSignal): Promise<void> {
  const where = { tx_sender, success: false };
  const { data } = await tables.swap_call.page({ where, order: "desc", limit: COUNT, signal });
  const rows = data.map((call) => [`Block ${call.block_height}`, call.vm_status]);
  fillTable("failed", rows);
}

function describe({ table, row }: Activity): string {
  switch (table) {
    case "swap_event":
      return describeSwap(row);
    case "swap_call":
      return row.success ? "Called the router" : "Called the router, and failed";
    case "coin_deposit":
      return `Received ${amount(row.amount, row.coin_type)}`;
    case "coin_withdraw":
      return `Paid ${amount(row.amount, row.coin_type)}`;
  }
}
