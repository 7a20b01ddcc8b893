// Solana's programs and transactions, and a search for its keys and signatures.
import assert from "node:assert/strict";

import {
  api,
  cue,
  expectedFailures,
  follow,
  open,
  press,
  search,
  see,
  seeDrawn,
  seeRows,
  seeRun,
  shootBoth,
} from "../browser.mjs";

export async function solana(page) {
  await open(page);
  await see(page, "#collectors", "program:");
  await shootBoth(page, "overview");
  await open(page, "#/tables/trade");
  await seeRows(page, 5);
  await seeDrawn(page, "accent");
  await shootBoth(page, "trades", ["mint", "sequence", "tx_hash"]);

  await follow(page, "Programs");
  await page.locator('td[title="TestMarket111111111111111111111111111111111"]').click();
  await see(page, "h1", "TestMarket");
  await seeRows(page, 5);
  await shootBoth(page, "transactions", ["signature", "success"]);
  const reply = page.waitForResponse(/\/transactions\/\w+$/);
  await page.locator(".grid tbody tr").first().click();
  const { raw } = await (await reply).json();
  assert.deepEqual(JSON.parse(await page.locator("#panel pre").textContent()), raw);
  await press(page, "Close");

  const {
    data: [trade],
  } = await api("tables/trade?limit=1");
  expectedFailures.push(/status of 404/);
  await search(page, trade.tx_hash);
  await see(page, "h2", "transactions by signature");
  await see(page, "h2", "trade by tx_hash");
  await search(page, trade.trader);
  await see(page, "h2", "trade by trader");

  cue("stop the node");
  await follow(page, "Overview");
  await seeRun(page, "Node away", "bad");
  await shootBoth(page, "node-away");
}
