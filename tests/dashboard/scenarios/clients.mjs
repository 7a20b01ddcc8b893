// The OpenAPI document and the generated TypeScript client.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { directory, expectedFailures, faults, serveFolder, url } from "../browser.mjs";

export async function openapi() {
  const { default: generate, astToString } = await import("openapi-typescript");
  const { default: ts } = await import("typescript");
  // A server without a token ignores it.
  const response = await fetch(`${url.replace(/\/$/, "")}/openapi.json`, {
    headers: { Authorization: "Bearer sesame" },
  });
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

export async function clientInNode() {
  const { run } = await import(pathToFileURL(join(directory, "main.js")));
  await run(url, console.log);
}

/** The client runs in a page of another origin than the API's, which the browser gets from the folder. */
export async function clientInBrowser(page) {
  expectedFailures.push(/./);
  writeFileSync(join(directory, "index.html"), "<title>app</title>");
  await page.goto(await serveFolder());
  await page.exposeFunction("cue", console.log);
  await page.evaluate(async (api) => (await import("/main.js")).run(api, globalThis.cue), url);
}
