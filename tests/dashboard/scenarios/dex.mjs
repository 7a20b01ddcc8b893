// The `dex` example: its charts, its references, search, the code of a view, and GraphQL.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import {
  addFilter,
  api,
  cells,
  clipboard,
  cue,
  directory,
  eventually,
  follow,
  open,
  press,
  saveCsv,
  search,
  see,
  seeCells,
  seeDrawn,
  seeList,
  seeRows,
  seeRun,
  shoot,
  shootBoth,
} from "../browser.mjs";

export async function dex(page) {
  await open(page, "#/tables");
  const { data: tables } = await api("tables");
  for (const { name } of tables) await see(page, ".catalog a strong", new RegExp(`^${name}$`));
  await shootBoth(page, "tables");
  await checkCandles(page);
  await checkEvents(page);
  await checkEntities(page);
  await checkSearch(page);
  await checkCode(page);
  await checkGraphql(page);
}

/** The figures over the chart are those of the newest row that the list shows. */
function seeNewestCandle(page) {
  return eventually(async () => {
    const figures = await page.locator(".figures b").allInnerTexts();
    const newest = await Promise.all(
      ["open", "high", "low", "close"].map(async (name) => (await cells(page, name))[0]),
    );
    assert.deepEqual(
      figures.slice(0, 4).map(Number),
      newest.map((value) => Number(Number(value).toPrecision(6))),
    );
    return newest;
  });
}

async function checkCandles(page) {
  await follow(page, /^candle/);
  await see(page, ".chip", "pair_y = USD 0x5f1e…");
  for (const colour of ["good", "bad", "accent"]) await seeDrawn(page, colour);
  await seeNewestCandle(page);
  await shootBoth(page, "candles", ["start", "close"]);

  await page.getByLabel("Series").selectOption({ label: "SupraCoin 0x1 · GOLD 0x9b3d… · Uncorrelated 0xde" });
  await press(page, "1h");
  await page.reload();
  await see(page, ".chip", "pair_y = GOLD");
  await see(page, '[aria-pressed="true"]', "1h");
  await seeCells(page, "period", [3600, 3600]);
  const before = await seeNewestCandle(page);
  cue("trade");
  await eventually(async () => assert.notDeepEqual(await seeNewestCandle(page), before));

  const background = () => page.evaluate(() => document.defaultView.getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await press(page, "Dark theme");
  await seeDrawn(page, "accent");
  await page.reload();
  await seeDrawn(page, "accent");
  assert.notEqual(await background(), light, "the theme is not remembered");
}

async function checkEvents(page) {
  await follow(page, "swap_event");
  await eventually(async () => {
    const [{ count }] = (await api("tables/swap_event/aggregate?count")).data;
    assert.equal(await page.locator(".figures").innerText(), `${count} rows, in bars of 1m`);
  });
  await seeDrawn(page, "accent");
  await shootBoth(page, "swaps", ["pair_y", "x_in", "y_out", "tx_sender", "tx_hash"]);

  // A time as it is shown, with its fraction, finds its own rows.
  const [time] = await cells(page, "block_time");
  const shown = await page.locator('td[data-column="block_time"]').first().innerText();
  assert.match(shown, /\.\d+$/);
  await addFilter(page, "block_time", "lte", shown);
  await see(page, ".chip", shown);
  await seeList(page, "Live", "good");
  assert.equal((await cells(page, "block_time"))[0], time);
  await addFilter(page, "tx_sender", "null");
  await see(page, ".listing .placeholder", "No rows match");
}

async function checkEntities(page) {
  await open(page, "#/tables/swap_event");
  await page.locator('td[data-column="pair_y"] a', { hasText: "USD" }).first().click();
  await see(page, "h1", /^pool$/);
  await seeRows(page, 1);
  const row = await page.locator(".grid tbody tr").elementHandle();
  const [swaps] = await cells(page, "swaps");
  await row.hover();
  cue("trade again");
  await eventually(async () => assert.notDeepEqual(await cells(page, "swaps"), [swaps]));
  await row.click();
  await follow(page, "Its rows in swap_event");
  await see(page, ".chip", "pair_y = USD");

  // A file is read by key and sorted afterwards, which has to give the API's order.
  await open(page, "#/tables/balance?sort=coin_type,-amount&select=account,amount");
  await seeRows(page, 50);
  const { data: balances } = await api("tables/balance?sort=coin_type,-amount&limit=1000");
  const request = page.waitForRequest(/limit=1000/);
  assert.deepEqual(
    (await saveCsv(page)).slice(1, -1),
    balances.map(({ account, amount }) => `"${account}",${amount}`),
  );
  assert.doesNotMatch((await request).url(), /sort=/);
  await press(page, "Close");

  await follow(page, "coin_info");
  await see(page, "td", "Simulated Gold");
  await open(page, "#/tables/swap_call?success=false");
  await see(page, "td", "ERR_COIN_OUT_TOO_SMALL");
}

async function checkSearch(page) {
  const {
    data: [swap],
  } = await api("tables/swap_event?limit=1");
  const {
    data: [deposit],
  } = await api("tables/coin_deposit?limit=1");
  const find = async (text, column, tables) => {
    await search(page, text);
    await see(page, "h2", `${tables[0]} by ${column}`);
    await see(page, ".outcome", "No other table has it");
    const titles = await page.locator(".listing:visible h2", { hasText: ` by ${column}` }).allInnerTexts();
    assert.deepEqual(
      titles.sort(),
      tables.map((table) => `${table} by ${column}`),
    );
  };
  await find(swap.tx_hash.toUpperCase(), "tx_hash", ["moved_hashes", "swap_call", "swap_event"]);
  await shootBoth(page, "search");
  await find(` ${deposit.account.slice(2)} `, "account", ["balance", "coin_deposit"]);
  await find("3", "block_height", ["coin_deposit", "liquidity_removed_event", "swap_call", "swap_event"]);
  await search(page, "0xdead");
  await see(page, ".outcome", "No table has it");
  await search(page, "<i>x</i>");
  await see(page, ".heading", "No table has a column that could hold <i>x</i>");
}

/** The `curl` line and the TypeScript of a view give its rows. The folder has the client. */
async function checkCode(page) {
  const awkward = encodeURIComponent(`it's $(exit 1) "quoted"\\`);
  const filters = `x_in.gte=1000&curve.ne=${awkward}&pool.swaps.gt=1&tx_sender.null=false&block_height.in=1,2,3&block_time.lt=now`;
  await open(page, `#/tables/swap_event?${filters}&sort=-x_in&select=x_in,pair_y&limit=4`);
  await seeRows(page, 4);
  const shown = await cells(page, "x_in");
  await press(page, "Export");
  await shootBoth(page, "export");

  await press(page, "Copy the curl code");
  const line = await eventually(async () => /^curl .*/.exec(await clipboard(page))[0]);
  const reply = JSON.parse(execSync(`${line} --silent --noproxy '*'`, { encoding: "utf8" }));
  assert.deepEqual(
    reply.data.map((row) => row.x_in),
    shown,
  );

  const code = await page.locator('pre[aria-label="TypeScript"]').innerText();
  writeFileSync(
    join(directory, "view.ts"),
    `${code}\nexport const amounts: bigint[] = page.data.map((row) => row.x_in);\n`,
  );
  const tsc = new URL("../node_modules/.bin/tsc", import.meta.url).pathname;
  execSync(`"${tsc}" --strict --skipLibCheck --target es2022 --module es2022 --moduleResolution bundler view.ts`, {
    cwd: directory,
    stdio: "inherit",
  });
  const { amounts } = await import(pathToFileURL(join(directory, "view.js")));
  assert.deepEqual(amounts.map(String), shown);
  await press(page, "Close");
}

async function checkGraphql(page) {
  await follow(page, "GraphQL");
  await see(page, ".console .badge", "Ready");
  await press(page, "Run");
  await see(page, ".console pre", '"block_time"');

  const box = page.getByLabel("Query", { exact: true });
  const complete = async (typed, expected) => {
    await page.keyboard.type(typed);
    await see(page, '[role="option"][aria-selected="true"]', expected);
    await page.keyboard.press("Enter");
  };
  await box.fill("");
  await complete("subs", "subscription");
  await complete(" { poo", "pool");
  await complete("(wh", "where");
  await complete("{ swa", "swaps");
  await complete("{ _g", "_gt");
  await complete("0 } }, ord", "order_by");
  await complete("[{ pair_y: de", "desc");
  await page.keyboard.type(" }]) { res");
  await shootBoth(page, "completion");
  await complete("erve_y swaps # a comment\n pair_", "pair_x");
  await page.keyboard.type(" } }");
  assert.equal(
    await box.inputValue(),
    "subscription { pool(where: { swaps: { _gt: 0 } }, order_by: [{ pair_y: desc }]) { reserve_y swaps # a comment\n pair_x } }",
  );

  await page.keyboard.press("Control+Enter");
  await see(page, ".console .badge", "Live");
  const first = await page.locator(".console pre").innerText();
  assert.equal(JSON.parse(first).data.pool.length, 2);
  cue("trade once more");
  await eventually(async () => assert.notEqual(await page.locator(".console pre").innerText(), first));
}

/** The README's picture, of the example on the simulated node. */
export async function picture(page) {
  await open(page, "#/tables/candle");
  await seeRun(page, "Up to date", "good");
  await page.reload();
  await seeDrawn(page, "good");
  await seeList(page, "Live", "good");
  await shoot(page, "dashboard");
}
