// Reading a table: its pages, its live rows, its filters and its export. The table has the amounts from 1 to 400 at first.
import assert from "node:assert/strict";

import {
  addFilter,
  assertNoMarkup,
  cells,
  clipboard,
  cue,
  eventually,
  expectedFailures,
  open,
  press,
  saveCsv,
  see,
  seeCells,
  seeList,
  seeRows,
  shootBoth,
  tabTo,
} from "../browser.mjs";

const MARKUP = "<img src=x onerror=alert(1)><i>italic</i>";
const from = (first, count = 50) => Array.from({ length: count }, (_, offset) => first - offset);
const leaveRows = (page) => page.mouse.move(0, 0);

export async function rows(page) {
  await open(page, "#/tables/Deposit/");
  await seeCells(page, "amount", from(400));
  await checkHolding(page);
  await checkPaging(page);
  await checkFilters(page);
  await checkAddress(page);
  await checkKeyboard(page);
  await checkText(page);
  await checkCsv(page);
}

async function checkHolding(page) {
  cue("add three");
  await seeCells(page, "amount", from(403));

  const third = page.locator(".grid tbody tr").nth(2);
  await third.hover();
  const place = await third.boundingBox();
  cue("add three more");
  await see(page, "button", "Show 3 new rows");
  assert.deepEqual(await cells(page, "amount"), from(403).map(String));
  assert.deepEqual(await third.boundingBox(), place);
  await page.mouse.down();
  await page.mouse.up();
  await see(page, '#panel div:has(dt :text-is("amount")) dd', /^401$/);
  await press(page, "Close");
  await leaveRows(page);
  await seeCells(page, "amount", from(406));

  await page.locator(".grid").evaluate((grid) => (grid.scrollTop = 200));
  cue("add many");
  await see(page, "button", "Show 50+ new rows");
  assert.deepEqual(await cells(page, "amount"), from(406).map(String));
}

/** Rows up to 526 have come, of which none is shown. */
async function checkPaging(page) {
  await press(page, "Previous");
  await seeCells(page, "amount", from(456));
  for (const first of [406, 356, 306, 256, 206, 156, 106, 56]) {
    await press(page, "Next");
    await seeCells(page, "amount", from(first));
  }
  await press(page, "Next");
  await seeCells(page, "amount", from(6, 6));
  await see(page, '[aria-disabled="true"]', "Next");
  await press(page, "Previous");
  await page.reload();
  await seeCells(page, "amount", from(56));
  await press(page, "First");
  await seeCells(page, "amount", from(526));
}

async function checkFilters(page) {
  const value = page.getByLabel("Value", { exact: true });
  await addFilter(page, "amount", "gte", "524");
  await seeCells(page, "amount", from(526, 3));

  expectedFailures.push(/status of 400/);
  await addFilter(page, "amount", "gte", "plenty");
  await see(page, ".filters .problem", "cannot be plenty");
  assert.equal(await value.inputValue(), "plenty");
  await see(page, ".chip", "amount ≥ 524");
  await seeRows(page, 3);
  await shootBoth(page, "filter-refused");

  await press(page, /^Edit filter/);
  assert.equal(await value.inputValue(), "524");
  await page.getByLabel("Operator", { exact: true }).selectOption("gt");
  await press(page, "Update filter");
  await seeCells(page, "amount", from(526, 2));
  assert.equal(await page.locator(".chip").count(), 1);
  await page.goBack();
  await seeCells(page, "amount", from(526, 3));

  for (const [amount, left] of [
    ["526", 2],
    ["525", 1],
  ]) {
    await addFilter(page, "amount", "ne", amount);
    await seeRows(page, left);
  }
  await page.goBack();
  await page.goBack();
  await seeRows(page, 3);

  await open(page, "#/tables/deposit?amount=1");
  await seeCells(page, "amount", [1]);
  const [hash] = await cells(page, "tx_hash");
  await press(page, /^Remove filter/);
  await seeCells(page, "amount", from(526));
  await addFilter(page, "tx_hash", "eq", ` ${hash.slice(2).toUpperCase()} `);
  await eventually(async () => assert.deepEqual([...new Set(await cells(page, "tx_hash"))], [hash]));
}

async function checkAddress(page) {
  // The old view changes its query between the change of the address and the browser's report of it.
  await page.getByRole("button", { name: /^Remove filter/ }).evaluate((remove) => {
    document.location.hash = "#/tables/deposit?order=asc&limit=3";
    remove.click();
  });
  await seeCells(page, "amount", [1, 2, 3]);
  assert.equal(await page.locator(".chip").count(), 0);
  await press(page, "amount");
  await seeCells(page, "amount", from(526, 3));
  await press(page, "Pause");
  await press(page, "Columns");
  await page.getByLabel("tx_hash").uncheck();
  await press(page, "Close");
  await seeList(page, "Paused", "plain");
  await page.reload();
  await seeCells(page, "amount", from(526, 3));
  assert.deepEqual(await cells(page, "tx_hash"), []);
  await see(page, 'th[aria-sort="descending"]', "amount");
}

async function checkKeyboard(page) {
  await open(page, "#/tables/deposit");
  await seeRows(page, 50);
  await tabTo(page, "tbody tr");
  const grid = page.locator(".grid");
  await grid.evaluate((element) => (element.style.width = "400px"));
  const scrolled = await grid.evaluate((element) => (element.scrollLeft = element.scrollWidth) && element.scrollLeft);
  assert(scrolled > 0, "the grid is too wide for this check");
  await page.keyboard.press("ArrowDown");
  assert.equal(await grid.evaluate((element) => element.scrollLeft), scrolled);

  cue("add texts");
  await see(page, "button", /new rows/);
  await page.keyboard.press("Enter");
  await see(page, '#panel div:has(dt :text-is("amount")) dd', /^525$/);
  const names = await page.locator("#panel dt").allInnerTexts();
  assert.deepEqual(names, ["block_height", "coin_type", "account", "amount", "tx_hash", "event_index"]);
  await page.keyboard.press("Escape");
  await page.locator("tbody tr:nth-child(2):focus").waitFor();
  await grid.evaluate((element) => (element.style.width = ""));
  await press(page, /new rows/);
}

async function checkText(page) {
  await see(page, "td", MARKUP);
  await page.locator("td", { hasText: MARKUP }).click();
  await see(page, "#panel dd", MARKUP);
  await assertNoMarkup(page);
  await press(page, "Copy amount");
  await see(page, "button", "Copied");
  assert.equal(await clipboard(page), "18446744073709551615");
  await shootBoth(page, "row");
  await press(page, "Close");
  const cell = page.locator('td[title="18446744073709551615"]').first();
  const selected = await cell.evaluate((element) => {
    document.getSelection().selectAllChildren(element);
    return String(document.getSelection());
  });
  assert.equal(selected.trim(), "18446744073709551615");
}

async function checkCsv(page) {
  await open(page, "#/tables/deposit?select=coin_type,amount");
  await seeRows(page, 50);
  const lines = await saveCsv(page);
  await see(page, "#panel", "Saved all 1,132 rows");
  assert.deepEqual(lines.slice(0, 8), [
    '\ufeff"coin_type","amount"',
    `"'${MARKUP}","'18446744073709551615"`,
    `"'=HYPERLINK(""http://x"",""é"")",999999999999999`,
    `"'-1+1","'1000000000000001"`,
    `"'007",0`,
    `"'true",0`,
    '"one,\ntwo",0',
    '"coin",0',
  ]);
  assert.deepEqual(lines.slice(-527), [...from(526, 526).map((amount) => `"coin",${amount}`), ""]);
}
