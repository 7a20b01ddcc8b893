// The page of the `dex` example, which the folder has compiled. `tests/e2e/dex/backend.rs` makes its chain.
import assert from "node:assert/strict";

import {
  assertNoMarkup,
  cue,
  eventually,
  expectedFailures,
  press,
  see,
  serveFolder,
  shootBoth,
  url,
} from "../browser.mjs";

const MAX = "184,467,440,737,095,516.15 EX";
const GOLD = "<i>AU</i>";

/** Waits until the rows of the table `id` are `expected`, without their first `skipped` cells. */
function seeTable(page, id, expected, skipped = 0) {
  return eventually(async () => {
    const rows = await page
      .locator(`#${id} tr`)
      .evaluateAll((lines) => lines.map((line) => [...line.cells].map((cell) => cell.textContent)));
    assert.deepEqual(
      rows.map((cells) => cells.slice(skipped)),
      expected,
    );
  });
}

/** Each candle is a wick and a body. */
const seeCandles = (page, count) =>
  eventually(async () => assert.equal(await page.locator("#candles path").count(), 2 * count));

export async function app(page) {
  await page.goto(`${await serveFolder()}/?api=${url}`);
  await checkMarket(page);
  await checkWallet(page);
  await checkLiveChanges(page);
  await assertNoMarkup(page);
  await shootBoth(page, "page");

  expectedFailures.push(/400/);
  await page.getByLabel("Address").fill("0xg");
  await press(page, "Show");
  await see(page, "#failures", "expected an address");
}

async function checkMarket(page) {
  await seeTable(page, "pools", [
    [`EX/${GOLD}`, "368,934,881,474,191,032.3 EX"],
    ["EX/SMALL", "0.05 EX"],
  ]);
  await seeTable(page, "leaders", [
    ["0x0000…000b", "368,934,881,474,191,032.3 EX"],
    ["0x0000…000a", "10.05 EX"],
  ]);
  const sale = `Sold ${MAX} for 0.7 ${GOLD}`;
  await seeTable(
    page,
    "trades",
    [
      [sale, "fee 0.3 EX"],
      [sale, ""],
    ],
    1,
  );
  await see(page, "#price", `1 EX = 30 ${GOLD}`);

  // The oldest swap of this pool is pruned, and its candles stay.
  await press(page, "EX/SMALL");
  await seeTable(page, "trades", [["Sold 0.05 EX for 7 SMALL", ""]], 1);
  for (const period of ["1m", "1h", "1d"]) {
    await press(page, period);
    await see(page, '#periods [aria-pressed="true"]', period);
    await seeCandles(page, 2);
  }
}

async function checkWallet(page) {
  await press(page, "0x0000…000b");
  await seeTable(page, "balances", [["0.77 EX"]]);
  await seeTable(page, "failed", [["Out of gas"]], 1);
  await see(page, "#feed", "Received 0.77 EX");
  await see(page, "#feed", `Sold ${MAX}`);
}

async function checkLiveChanges(page) {
  await press(page, "1h");
  await seeCandles(page, 2);
  cue("trade");
  await seeCandles(page, 3);
  await see(page, "#price", "1 EX = 900 SMALL");
  await see(page, "#trades tr:first-child", "Sold 0.04 EX");
  await see(page, "#pools", "0.09 EX");
  await seeTable(page, "balances", [["-0.03 EX"]]);
  await see(page, "#feed", "Paid 0.8 EX");
}
