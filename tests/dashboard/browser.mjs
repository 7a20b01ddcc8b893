// Headless Chromium, which is watched for all that a page must not do, and the steps that scenarios share.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, delimiter, extname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const TIMEOUT_MS = Number(process.env.BROWSER_TIMEOUT_MS ?? 60_000);
const WIDE = { width: 1280, height: 800 };
const NARROW = { width: 360, height: 740 };
export const [scenario, url, directory] = process.argv.slice(2);

/** What the page did that it must not. */
export const faults = [];
/** Patterns for the failed requests that the scenario has caused so far. */
export const expectedFailures = [];
const allowedOrigins = [URL.canParse(url) && new URL(url).origin];

function findChromium() {
  const path = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
    .find((candidate) => existsSync(candidate));
  assert(path, "chromium is not on PATH");
  return path;
}

function watch(page) {
  page.on("pageerror", (error) => faults.push(`uncaught: ${error.stack}`));
  // Chromium reports CSP violations as console errors too.
  page.on("console", (message) => {
    const text = message.text();
    const expected =
      text.startsWith("Failed to load resource") && expectedFailures.some((pattern) => pattern.test(text));
    if (message.type() === "error" && !expected) faults.push(`console: ${text} (${message.location().url})`);
  });
  page.on("dialog", (dialog) => {
    faults.push(`dialog: ${dialog.message()}`);
    dialog.dismiss();
  });
  page.on("request", (request) => {
    const target = new URL(request.url());
    if (!["data:", "blob:"].includes(target.protocol) && !allowedOrigins.includes(target.origin))
      faults.push(`request to ${target}`);
  });
}

export async function inBrowser(run, options = {}) {
  const { chromium } = await import("playwright-core");
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });
  try {
    const page = await browser.newPage({
      viewport: WIDE,
      colorScheme: "light",
      permissions: ["clipboard-read", "clipboard-write"],
      ...options,
    });
    page.setDefaultTimeout(TIMEOUT_MS);
    watch(page);
    await run(page).catch(async (error) => {
      await shoot(page, "failure");
      throw error;
    });
  } finally {
    await browser.close();
  }
}

/** Serves the files of the folder from another origin than the API's, and returns that origin. */
export async function serveFolder() {
  const types = { ".css": "text/css", ".html": "text/html", ".js": "text/javascript" };
  const server = createServer((request, response) => {
    const file = join(directory, basename(request.url.split("?")[0]) || "index.html");
    if (!existsSync(file)) return response.writeHead(404).end();
    response.writeHead(200, { "Content-Type": types[extname(file)] }).end(readFileSync(file));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  allowedOrigins.push(origin);
  return origin;
}

export const cue = (name) => console.log(name);
export const open = (page, hash = "") => page.goto(url + hash);
export const shoot = (page, name) =>
  page.screenshot({ path: join(directory, `${scenario}-${name}.png`), animations: "disabled" });
export const see = (page, selector, hasText) =>
  page.locator(selector, { hasText }).filter({ visible: true }).first().waitFor();
export const press = (page, name) => page.getByRole("button", { name, exact: typeof name === "string" }).click();
export const follow = (page, name) =>
  page
    .getByRole("link", { name, exact: typeof name === "string" })
    .first()
    .click();
export const clipboard = (page) => page.evaluate(() => document.defaultView.navigator.clipboard.readText());
export const cells = (page, column) =>
  page.locator(`.grid td[data-column="${column}"]`).evaluateAll((all) => all.map((cell) => cell.title));
export const api = async (path) => (await fetch(url + path)).json();

/** Runs `check` until it throws no more. */
export async function eventually(check) {
  for (const began = Date.now(); ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() - began > TIMEOUT_MS) throw error;
    }
  }
}

export const seeCells = (page, column, values) =>
  eventually(async () => assert.deepEqual(await cells(page, column), values.map(String)));
export const seeRows = (page, count) =>
  eventually(async () => assert.equal(await page.locator(".grid tbody tr").count(), count));
export const seeBadge = (page, selector, words, tone) => see(page, `${selector}.badge[data-tone="${tone}"]`, words);
export const seeRun = (page, words, tone) => seeBadge(page, "#health", words, tone);
export const seeList = (page, words, tone) => seeBadge(page, ".listing ", words, tone);
export const worker = (name) => `.workers li[data-name="${name}"] `;
export const seeFact = (page, label, value) => see(page, `.facts div:has(dt:text-is("${label}")) dd`, value);

export async function assertNoMarkup(page) {
  assert.equal(await page.locator("body :is(img, i, script)").count(), 0, "chain data became an element");
}

export async function addFilter(page, column, operator, value) {
  await page.getByLabel("Column", { exact: true }).selectOption(column);
  await page.getByLabel("Operator", { exact: true }).selectOption(operator);
  if (value !== undefined) await page.getByLabel("Value", { exact: true }).fill(value);
  await press(page, "Add filter");
}

export async function search(page, text) {
  await page.getByLabel("Search", { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

/** The lines of the view's file. */
export async function saveCsv(page) {
  await press(page, "Export");
  const download = page.waitForEvent("download");
  await press(page, "Save as CSV");
  return readFileSync(await (await download).path(), "utf8").split("\r\n");
}

export async function tabTo(page, selector) {
  for (let presses = 0; presses < 60; presses++) {
    await page.keyboard.press("Tab");
    if (await page.locator(`${selector}:focus-visible`).count()) return;
  }
  assert.fail(`the Tab key never reaches ${selector}`);
}

/** Takes a picture at both widths. At each, the page has to fit, and the first of each of `columns` has to be within it. */
export async function shootBoth(page, name, columns = []) {
  for (const [viewport, suffix] of [
    [NARROW, "-narrow"],
    [WIDE, ""],
  ]) {
    await page.setViewportSize(viewport);
    await eventually(async () => {
      const excess = await page.evaluate(
        () => document.documentElement.scrollWidth - document.documentElement.clientWidth,
      );
      assert(excess <= 0, `${name} is ${excess} px too wide at ${viewport.width} px`);
    });
    for (const column of columns) {
      const box = await page.locator(`.grid td[data-column="${column}"]`).first().boundingBox();
      assert(box && box.x + box.width <= viewport.width, `${column} is out of view at ${viewport.width} px`);
    }
    await shoot(page, name + suffix);
  }
}

/** Waits until the chart has pixels in one of the style sheet's colours. */
export function seeDrawn(page, colour) {
  return page.waitForFunction(
    (name) => {
      const probe = document.body.appendChild(document.createElement("span"));
      probe.style.color = `var(--${name})`;
      const wanted = document.defaultView.getComputedStyle(probe).color.match(/\d+/g).map(Number);
      probe.remove();
      const canvas = document.querySelector(".chart canvas");
      if (!canvas?.width) return false;
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      return data.some(
        (_, at) => at % 4 === 0 && wanted.every((part, offset) => Math.abs(data[at + offset] - part) < 5),
      );
    },
    colour,
    { polling: 200 },
  );
}
