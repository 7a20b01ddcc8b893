// Uses the client that the program `queries` prints. `tests/e2e/api/client.rs` compiles it beside that client.

import { ApiError, createClient, type Client } from "./client.js";

function equal<V>(found: V, expected: V): void {
  const [a, b] = [found, expected].map((value) => JSON.stringify(value, (_, part) => (typeof part === "bigint" ? `${part}n` : part)));
  if (a !== b) throw new Error(`found ${a}, expected ${b}`);
}

async function all<V>(items: AsyncIterable<V>): Promise<V[]> {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

/** It is never called. The compiler fails on each line that it would accept. */
export async function mistakes({ tables }: Client): Promise<unknown[]> {
  const { holding } = tables;
  const [selected] = (await holding.page({ select: ["label"] })).data;
  const [group] = await holding.aggregate({ sum: ["amount"] });
  return [
    // @ts-expect-error A misspelt table.
    tables.holdings,
    // @ts-expect-error A misspelt column in a filter.
    holding.page({ where: { amont: 1 } }),
    // @ts-expect-error A misspelt column in a sort.
    holding.page({ sort: ["-amont"] }),
    // @ts-expect-error A misspelt column in a selection.
    holding.page({ select: ["amont"] }),
    // @ts-expect-error A misspelt column of a related entity.
    holding.page({ related: { owner: { totl: 1 } } }),
    // @ts-expect-error The table refers to no entity.
    tables.bar.page({ related: { owner: {} } }),
    // @ts-expect-error A misspelt column in a stream.
    holding.stream({ where: { lable: "a" } }),
    // @ts-expect-error A value of the wrong type.
    holding.page({ where: { amount: { gt: "many" } } }),
    // @ts-expect-error A number has no prefix.
    holding.page({ where: { amount: { prefix: "1" } } }),
    // @ts-expect-error JSON has no order.
    holding.page({ sort: ["actions"] }),
    // @ts-expect-error Text has no sum.
    holding.aggregate({ sum: ["label"] }),
    // @ts-expect-error The aggregate does not have this measure.
    holding.aggregate({ sum: ["amount"], sort: ["-sum_ratio"] }),
    // @ts-expect-error The column was not selected.
    selected?.amount,
    // @ts-expect-error The count was not asked for.
    group?.count,
    // @ts-expect-error A view has no stream.
    tables.names.stream,
  ];
}

/** `cue` asks the caller to change a row, and then to remove it while the server restarts. */
export async function run(url: string, cue: (word: string) => void): Promise<void> {
  const { tables, activity } = createClient(url, { token: "sesame" });
  const { holding } = tables;
  const widest = 2n ** 127n;

  const rows = await all(holding.rows({ sort: ["-amount"], select: ["amount"], limit: 2 }));
  equal(rows, [{ amount: widest - 1n }, { amount: 2n }, { amount: -widest }]);
  const [, , last] = await all(holding.pages({ limit: 1 }));
  const earlier = await all(holding.pages({ limit: 1, before: last?.previous ?? "" }));
  equal(earlier.map((page) => page.data[0]?.label), ["2", "1"]);

  const where = { amount: { gt: -widest, ne: 3 }, label: { in: ["2", "a, b"] }, actions: { eq: [1] } } as const;
  const related = { owner: { last_seen: { lt: new Date() } } };
  equal((await holding.page({ where, related })).data.map((row) => row.ratio), [0.2]);
  equal((await holding.page({ where: { ratio: null } })).data, []);
  equal((await tables.names.page({ where: { "a name": { prefix: "3" } } })).data, [{ "a name": "3" }]);

  const groups = await tables.bar.aggregate({
    where: { name: { ne: "live" }, period: "1w" },
    group: ["period"],
    sum: ["steps"],
    avg: ["fees"],
    max: ["fees"],
    count: true,
    sort: ["-count"],
  });
  equal(groups, [{ avg_fees: "2", count: 3, max_fees: 3n, period: 604_800, sum_steps: 3n }]);
  const [deposit] = (await tables.deposit.page()).data;
  const [entry] = await all(activity.rows({ address: deposit?.account ?? "" }));
  equal(entry?.table === "deposit" && entry.row.amount, 2n ** 64n - 1n);

  const rounded = await holding.page({ where: { amount: 2 ** 60 } }).catch((error: unknown) => error);
  equal(rounded instanceof RangeError, true);
  const refusal = await all(createClient(url).tables.holding.stream()).catch((error: unknown) => error);
  equal(refusal instanceof ApiError && refusal.status, 401);

  const seen: string[] = [];
  const stop = new AbortController();
  for await (const change of holding.stream({ where: { label: "live" }, signal: stop.signal })) {
    seen.push(change.type === "row" ? `row ${change.row.amount}` : change.type === "removed" ? `removed ${change.key.label}` : change.type);
    if (change.type === "load") cue("change");
    if (change.type === "row") cue("restart");
    if (change.type === "removed") stop.abort();
  }
  equal(seen, ["load", "row 1", "removed live"]);
}
