// Drives the dashboard or the generated client in headless Chromium: node check.mjs SCENARIO URL FOLDER
//
// Screenshots go to the folder, and the compiled client is in it.
// A line on stdout asks the caller to act: `push` adds a block, `stop` kills the server.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";

const TIMEOUT_MS = 60_000;
const WIDE = { width: 1280, height: 800 };
const NARROW = { width: 360, height: 740 };
const [scenario, url, directory] = process.argv.slice(2);

/** What the page did that it must not. */
const faults = [];
/** Patterns for the failed requests that the scenario has caused so far. */
const expectedFailures = [];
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
    const expected = text.startsWith("Failed to load resource") && expectedFailures.some((pattern) => pattern.test(text));
    if (message.type() === "error" && !expected) faults.push(`console: ${text} (${message.location().url})`);
  });
  page.on("dialog", (dialog) => {
    faults.push(`dialog: ${dialog.message()}`);
    dialog.dismiss();
  });
  page.on("request", (request) => {
    const target = new URL(request.url());
    if (target.protocol !== "data:" && !allowedOrigins.includes(target.origin)) faults.push(`request to ${target}`);
  });
}

async function inBrowser(run, options = {}) {
  const { chromium } = await import("playwright-core");
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
  try {
    const page = await browser.newPage({ viewport: WIDE, colorScheme: "light", ...options });
    page.setDefaultTimeout(TIMEOUT_MS);
    watch(page);
    await page.goto(url);
    await run(page).catch(async (error) => {
      await shoot(page, `${scenario}-failure`);
      throw error;
    });
  } finally {
    await browser.close();
  }
}

const shoot = (page, name) => page.screenshot({ path: join(directory, `${name}.png`), fullPage: true, animations: "disabled" });
const see = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const press = (page, name) => page.getByRole("button", { name }).click();
const visit = (page, name) => page.locator("nav a", { hasText: name }).click();
const seeRows = (page, count) => page.waitForFunction((n) => document.querySelectorAll("tbody tr").length === n, count);

async function assertNoMarkup(page) {
  assert.equal(await page.locator("body :is(img, b, script)").count(), 0, "chain data became an element");
}

async function addFilter(page, column, operator, value) {
  await page.getByLabel("Column", { exact: true }).selectOption(column);
  await page.getByLabel("Operator", { exact: true }).selectOption(operator);
  await page.getByLabel("Value", { exact: true }).fill(value);
  await press(page, "Add filter");
}

async function tabTo(page, selector) {
  for (let presses = 0; presses < 40; presses++) {
    await page.keyboard.press("Tab");
    if (await page.locator(`${selector}:focus-visible`).count()) return;
  }
  assert.fail(`the Tab key never reaches ${selector}`);
}

async function assertFits(page, name) {
  const spare = await page.evaluate(() => document.documentElement.clientWidth - document.documentElement.scrollWidth);
  assert(spare >= 0, `${name} is ${-spare} px too wide for a narrow screen`);
  await shoot(page, `narrow-${name}`);
}

async function checkToken(page) {
  const enter = async (token) => {
    await page.locator("#token").fill(token);
    await page.keyboard.press("Enter");
  };
  await see(page, "#login", "needs a token");
  await enter("wrong");
  await see(page, "#refused");
  await shoot(page, "token");
  await enter("sesame");
  for (const name of ["deposit", "swap"]) await see(page, "#collectors strong", name);
  for (const name of ["direct", "batched"]) await see(page, "#projections strong", name);
  await shoot(page, "overview-light");
}

async function checkTables(page) {
  await visit(page, "Tables");
  await visit(page, "swap");
  await see(page, ".placeholder", "No events yet");
  await shoot(page, "table-empty");

  await visit(page, "deposit");
  await see(page, "td", "<img src=x onerror=alert(1)><b>bold</b>");
  await page.locator("tbody button").first().click();
  await see(page, "#detail dd", "<b>bold</b>");
  await assertNoMarkup(page);
  await press(page, "Close");
  for (const count of [100, 120]) {
    await press(page, "Load older");
    await seeRows(page, count);
  }
  assert(await page.getByText("Load older").isHidden(), "the last page offers an older one");

  expectedFailures.push(/status of 400/);
  const refusal = page.waitForResponse((response) => response.status() === 400);
  await addFilter(page, "amount", "gte", "plenty");
  await see(page, ".listing .problem", (await (await refusal).json()).error);
  await shoot(page, "filter-refused");
  await addFilter(page, "amount", "gte", "119");
  await seeRows(page, 2);
  await shoot(page, "filter");
  await press(page, "Remove filter");
  await seeRows(page, 50);

  await see(page, ".listing .badge", "Live");
  console.log("push");
  await see(page, "tbody tr:first-child", "18446744073709551615");
  await seeRows(page, 51);
  await shoot(page, "table");
}

async function checkErrorsByKeyboard(page) {
  await tabTo(page, 'a[href="#/errors"]');
  await page.keyboard.press("Enter");
  await see(page, "h1", "Ingestion errors");
  await seeRows(page, 1);
  await tabTo(page, "tbody button");
  await page.keyboard.press("Enter");
  await see(page, "#detail pre", "<script>alert(2)</script>");
  await assertNoMarkup(page);
  await shoot(page, "error");
  await page.keyboard.press("Escape");
  await tabTo(page, 'a[href="#/overview"]');
  await page.keyboard.press("Enter");
  await see(page, "#collectors");
}

async function checkTheme(page) {
  const background = () => page.evaluate(() => document.defaultView.getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await press(page, "Dark theme");
  const dark = await background();
  assert.notEqual(dark, light, "the toggle does not change the theme");
  // The token has to survive the reload too.
  await page.reload();
  await see(page, "#collectors li");
  assert.equal(await background(), dark, "the theme is not remembered");
  await shoot(page, "overview-dark");
}

async function checkNarrow(page) {
  await page.setViewportSize(NARROW);
  await assertFits(page, "overview");
  await visit(page, "Errors");
  await seeRows(page, 1);
  await assertFits(page, "errors");
  await visit(page, "Tables");
  await visit(page, "deposit");
  await seeRows(page, 50);
  await assertFits(page, "table");
  await page.setViewportSize(WIDE);
}

async function supra(page) {
  await checkToken(page);
  await checkTables(page);
  await checkErrorsByKeyboard(page);
  await checkTheme(page);
  await checkNarrow(page);

  await see(page, ".listing .badge", "Live");
  expectedFailures.push(/net::ERR_|status of 503/);
  console.log("stop");
  await see(page, "#health", "Disconnected");
  await see(page, ".listing .badge", "Reconnecting");
  await shoot(page, "disconnected");
}

async function solana(page) {
  await visit(page, "Tables");
  await see(page, ".tabs a", "trade");
  await visit(page, "Programs");
  await press(page, "TestMarket111111111111111111111111111111111");
  await see(page, "h2", "Transactions");
  await seeRows(page, 5);
  await shoot(page, "transactions");

  const reply = page.waitForResponse(/\/transactions\/\w+$/);
  await page.locator("tbody button").first().click();
  const { raw } = await (await reply).json();
  assert.deepEqual(JSON.parse(await page.locator("#detail pre").textContent()), raw);
  await shoot(page, "transaction");
  await press(page, "Close");
  await page.setViewportSize(NARROW);
  await assertFits(page, "transactions");
}

async function picture(page) {
  // The time axis starts at 20 seconds, and grows only once the line has filled it.
  await page.waitForFunction(() => /^M-?0[,.]/.test(document.getElementById("chart-line").getAttribute("d")));
  await shoot(page, "dashboard");
}

async function openapi() {
  const { default: generate, astToString } = await import("openapi-typescript");
  const { default: ts } = await import("typescript");
  // The token is that of the `supra` scenario; a server without one ignores it.
  const response = await fetch(`${url.replace(/\/$/, "")}/openapi.json`, { headers: { Authorization: "Bearer sesame" } });
  assert(response.ok, `/openapi.json answered ${response.status}`);
  const specification = await response.json();
  const { Validator } = await import("@seriousme/openapi-schema-validator");
  const { valid, errors } = await new Validator().validate(specification);
  assert(valid, JSON.stringify(errors));
  const ids = Object.values(specification.paths).map((path) => path.get.operationId);
  assert.equal(new Set(ids).size, ids.length, "two operations have one id");
  for (const [path, { get }] of Object.entries(specification.paths)) {
    const names = get.parameters.map((parameter) => parameter.name);
    assert.equal(new Set(names).size, names.length, `${path} has a parameter twice`);
  }

  const types = astToString(await generate(specification));
  const tables = await (await fetch(`${url}tables`, { headers: { Authorization: "Bearer sesame" } })).json();
  for (const { name } of tables.data) {
    assert(types.includes(`"/tables/${name}/aggregate"`), `the generated types do not name ${name}`);
  }

  const file = join(directory, "api.ts");
  writeFileSync(file, types);
  const program = ts.createProgram([file], { strict: true, noEmit: true, types: [], lib: ["lib.es2022.d.ts"] });
  for (const { messageText } of ts.getPreEmitDiagnostics(program)) {
    faults.push(`${file}: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`);
  }
}

async function clientInNode() {
  const { run } = await import(pathToFileURL(join(directory, "main.js")));
  await run(url, console.log);
}

/** The client runs in a page of another origin than the API's, which the browser gets from the folder. */
async function clientInBrowser(page) {
  expectedFailures.push(/./);
  const server = createServer((request, response) => {
    const isScript = ["/main.js", "/client.js"].includes(request.url);
    response.setHeader("Content-Type", isScript ? "text/javascript" : "text/html");
    response.end(isScript ? readFileSync(join(directory, request.url)) : "<title>app</title>");
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  allowedOrigins.push(origin);
  await page.goto(origin);
  await page.exposeFunction("cue", console.log);
  await page.evaluate(async (api) => (await import("/main.js")).run(api, globalThis.cue), url);
}

const run = new Map(
  Object.entries({
    supra() {
      expectedFailures.push(/status of 401/);
      return inBrowser(supra);
    },
    solana: () => inBrowser(solana),
    picture: () => inBrowser(picture, { colorScheme: "dark" }),
    "client-in-node": clientInNode,
    "client-in-browser": () => inBrowser(clientInBrowser),
    openapi,
  }),
).get(scenario);

if (!run || !directory) {
  console.error("usage: node check.mjs supra|solana|openapi|picture|client-in-node|client-in-browser URL FOLDER");
  process.exit(2);
}
mkdirSync(directory, { recursive: true });
await run().catch((error) => faults.push(error.stack));
for (const fault of faults) console.error(`${scenario}: ${fault}`);
process.exitCode = faults.length ? 1 : 0;
