// The live trades of one pool. Both versions of the swap are in the one table.

import { tables, type Pool } from "./api.js";
import type { Row } from "./client.js";
import { amount } from "./coins.js";
import { fillTable } from "./dom.js";

type Swap = Row<"swap_event">;

const COUNT = 10;

export async function followTrades(pool: Pool, signal: AbortSignal): Promise<void> {
  let newestFirst: Swap[] = [];
  for await (const change of tables.swap_event.stream({ where: pool, signal })) {
    if (change.type === "load") {
      newestFirst = (await tables.swap_event.page({ where: pool, order: "desc", limit: COUNT, signal })).data;
    }
    // The page may already have the stream's first rows.
    if (change.type === "row" && isAfter(change.row, newestFirst[0])) {
      newestFirst = [change.row, ...newestFirst].slice(0, COUNT);
    }
    fillTable("trades", newestFirst.map(cells));
  }
}

export function describeSwap({ x_in, x_out, y_in, y_out, pair_x, pair_y }: Swap): string {
  if (x_in > 0n) return `Sold ${amount(x_in, pair_x)} for ${amount(y_out, pair_y)}`;
  return `Bought ${amount(x_out, pair_x)} for ${amount(y_in, pair_y)}`;
}

function cells(swap: Swap): string[] {
  const time = new Date(swap.block_time).toLocaleTimeString();
  return [time, describeSwap(swap), swap.fee === null ? "" : `fee ${amount(swap.fee, swap.pair_x)}`];
}

function isAfter(swap: Swap, other: Swap | undefined): boolean {
  if (other === undefined) return true;
  if (swap.block_height !== other.block_height) return swap.block_height > other.block_height;
  return swap.event_index > other.event_index;
}
