// A rebuild, retention and a sink, and the charts of rollups that are no candles.
import assert from "node:assert/strict";

import {
  cue,
  eventually,
  follow,
  open,
  press,
  see,
  seeBadge,
  seeCells,
  seeDrawn,
  seeRun,
  shootBoth,
  worker,
} from "../browser.mjs";

export async function operations(page) {
  await open(page);
  await checkRebuild(page);
  await see(page, "#retention li", /step.*Keeps the newest 10 blocks\. Rows through block \d+ are deleted/);
  await checkSink(page);
  await checkCharts(page);

  await open(page, "#/tables/names");
  await seeCells(page, "a name", ["a", "a", "b"]);
  await open(page, "#/tables/nothing");
  await see(page, ".heading", "There is no table nothing");
}

async function checkRebuild(page) {
  const rebuild = `#rebuilds ${worker("ledger/rebuild")}`;
  await seeBadge(page, rebuild, "Failing", "bad");
  await see(page, `${rebuild}.progress .muted`, /^4\d(\.\d)?%$/);
  await seeBadge(page, worker("ledger"), "Rebuilding", "busy");
  await shootBoth(page, "rebuild");
  await follow(page, "See the event");
  await seeCells(page, "amount", [60]);
  cue("open the gate");
  await follow(page, "Overview");
  await seeRun(page, "Up to date", "good");
  await page.locator("#rebuilds").waitFor({ state: "hidden" });
}

async function checkSink(page) {
  const sink = `#sinks ${worker("webhook:deposit")}`;
  cue("refuse rows");
  await see(page, sink, "60 rows set aside");
  cue("fail");
  await seeBadge(page, sink, "Failing", "bad");
  await see(page, `${sink}div:has(> dt:text-is("Behind its table")) dd`, /^3$/);
  await page.locator("#sinks").scrollIntoViewIfNeeded();
  await shootBoth(page, "sink");

  const heights = (first, count) => Array.from({ length: count }, (_, offset) => first - offset);
  await follow(page, "See the rows");
  await seeCells(page, "block_height", heights(183, 50));
  await see(page, "td", "422");
  await shootBoth(page, "set-aside", ["reason"]);
  await press(page, "Next");
  await seeCells(page, "block_height", heights(133, 10));
  await press(page, "Previous");
  await seeCells(page, "block_height", heights(183, 50));
}

async function checkCharts(page) {
  await open(page, "#/tables/leader");
  await eventually(async () =>
    assert.deepEqual(await page.locator(".ranking li .numeric").allInnerTexts(), ["1.00e+30", "7", "-5"]),
  );
  await shootBoth(page, "ranking");

  await open(page, "#/tables/bar");
  await seeDrawn(page, "accent");
  await page.getByLabel("Value", { exact: true }).first().selectOption("steps");
  await page.reload();
  await see(page, ".chart h2", "steps");
  await see(page, ".figures", "steps 1");
  await shootBoth(page, "line");
}
