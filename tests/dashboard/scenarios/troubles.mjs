// What the page says while the indexer is behind, held up or waiting at an error.
import assert from "node:assert/strict";

import {
  assertNoMarkup,
  cue,
  eventually,
  expectedFailures,
  follow,
  open,
  press,
  see,
  seeBadge,
  seeCells,
  seeFact,
  seeList,
  seeRows,
  seeRun,
  shootBoth,
  worker,
} from "../browser.mjs";

export async function troubles(page) {
  await open(page);
  await checkBackfill(page);
  await checkNode(page);
  await checkLock(page);
  await checkBadEvent(page);
  await checkUnreadableTable(page);
}

async function checkBackfill(page) {
  await seeRun(page, "Backfilling", "busy");
  await seeFact(page, "Most blocks behind", /^\d,\d{3}$/);
  // A projection that has read all stored rows is as far as its table, and no further.
  await seeBadge(page, worker("direct"), "Backfilling", "busy");
  await see(page, `${worker("direct")}.progress .muted`, /^(0\.[1-9]|[1-9]\d?(\.\d)?)%$/);
  await eventually(async () =>
    assert.equal(await page.locator(".notice").count(), 0, "a healthy backfill has a notice"),
  );
  await shootBoth(page, "backfill");
  cue("hurry");
  await seeRun(page, "Up to date", "good");
  await seeFact(page, "Node's stream", "Flowing");
}

async function checkNode(page) {
  cue("freeze the node");
  await seeRun(page, "Node away", "bad");
  await seeFact(page, "Node's stream", "Down");
  await seeFact(page, "Most blocks behind", "Unknown");
  await see(page, ".notice p", /^http:\/\/127/);
  await see(page, ".notice .help code", "--rpc-url");
  await seeBadge(page, worker("direct"), "Idle", "plain");
  await shootBoth(page, "node-away");

  cue("lower the node");
  await seeRun(page, "Node behind", "bad");
  await see(page, ".notice", /The node is at block 1,000, but block \d,\d{3} is indexed/);
  cue("restore the node");
  await seeRun(page, "Up to date", "good");
}

async function checkLock(page) {
  cue("lock");
  await seeRun(page, "Blocked", "warning");
  await see(page, ".notice", "holds a lock on block_heights");
  await see(page, `${worker("deposit")}dd`, /^3,\d{3}$/);
  await shootBoth(page, "locked");
  cue("release");
  await seeRun(page, "Up to date", "good");
}

async function checkBadEvent(page) {
  await follow(page, "Errors");
  await see(page, ".placeholder", "No event has failed");
  cue("bad event");
  await seeCells(page, "resolved", [false]);
  await see(page, "#error-count", "1");
  await shootBoth(page, "errors", ["reason"]);

  await follow(page, "Overview");
  await seeBadge(page, worker("direct"), "Waiting", "warning");
  await see(page, ".notice .help code", "replay");
  await shootBoth(page, "waiting");
  await page.locator(`${worker("direct")}a`, { hasText: "See the error" }).click();
  await see(page, ".chip", "collector = deposit");
  await page.locator(".grid tbody tr").click();
  await see(page, "#panel pre", /\n {2}"amount": "<script>alert\(2\)<\/script>"/);
  await assertNoMarkup(page);
  await shootBoth(page, "error");
  await press(page, "Close");

  cue("resolve");
  await seeCells(page, "resolved", [true]);
  await seeRun(page, "Up to date", "good");
}

async function checkUnreadableTable(page) {
  await open(page, "#/tables/deposit");
  await seeList(page, "Live", "good");
  expectedFailures.push(/status of 503/);
  cue("hide the table");
  await seeList(page, "Unavailable", "bad");
  await see(page, ".listing > .problem", "The database is not ready");
  await see(page, ".chart .placeholder", "not current");
  await seeRows(page, 50);
  cue("bring the table back");
  await seeList(page, "Live", "good");
}
