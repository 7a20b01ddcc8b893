// One page stays open while processes come and go at its address.
import assert from "node:assert/strict";

import { cue, expectedFailures, open, see, seeBadge, seeFact, seeRun, shootBoth, worker } from "../browser.mjs";

export async function lifecycle(page) {
  expectedFailures.push(/net::ERR_|status of 401/);
  await open(page);

  await seeRun(page, "Unknown", "plain");
  await see(page, ".notice", "only serves the database");
  await seeFact(page, "Most blocks behind", "Unknown");
  await seeBadge(page, worker("deposit"), "Unknown", "plain");
  assert.equal(await page.locator('[data-tone="good"]').count(), 0, "what is not known is green");
  await shootBoth(page, "serving");

  cue("stop serving");
  await seeRun(page, "Disconnected", "bad");
  await see(page, ".notice .help", "Check that the indexer runs");
  await shootBoth(page, "disconnected");
  await checkToken(page);

  await seeRun(page, "Node away", "bad");
  await see(page, ".notice", "503");
  cue("make the node slow");
  await seeRun(page, "Starting", "busy");
  await see(page, ".notice", "It is checking the node");
  cue("mend the node");
  await seeRun(page, "Standby", "plain");
  await see(page, ".notice", "Another process indexes into this SQLite file");
  await seeFact(page, "Most blocks behind", /^0$/);
  await shootBoth(page, "standby");

  cue("stop the first");
  await seeRun(page, "Up to date", "good");
  await seeBadge(page, worker("swap"), "Left out", "plain");
  await checkEnd(page);
}

async function checkToken(page) {
  const enter = async (token) => {
    await page.locator("#token").fill(token);
    await page.keyboard.press("Enter");
  };
  cue("start with a token");
  await see(page, "#login", "needs a token");
  await seeRun(page, "Needs a token", "plain");
  assert.equal(await page.locator(".notice").count(), 0, "the old outage is still on screen");
  await enter("secret");
  await see(page, "#login-problem", "refused");
  await shootBoth(page, "token");
  await enter(" sécret€ ");
  await page.locator("#login").waitFor({ state: "hidden" });
  // The token has to survive this.
  await page.reload();
}

async function checkEnd(page) {
  cue("reach the last block");
  await seeRun(page, "Done", "good");
  await page.waitForEvent("requestfailed");
  await page.waitForEvent("requestfailed");
  assert.equal(await page.locator("#health").textContent(), "Done", "the end of the process is shown as an outage");
  await see(page, ".notice", "last block, 2,000");
  await see(page, `${worker("deposit")}.progress .muted`, "100%");
  await seeFact(page, "Newest block", "2,000");
  await shootBoth(page, "done");
  await open(page, "#/tables/deposit");
  await see(page, ".listing > .problem", "The run has ended");
  await open(page, "#/overview");

  cue("start with a wrong struct");
  await seeBadge(page, worker("deposit"), "Stopped", "bad");
  await see(page, ".notice .help code", "--max-undecodable 0");
  const text = await page.locator(".notice").innerText();
  assert(!text.includes("`"), text);
  assert.match(await page.locator(".notice p").first().innerText(), /\n/, "the message has lost its line breaks");
  await shootBoth(page, "stopped");
}
