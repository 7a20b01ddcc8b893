// Runs GraphQL's usual clients against a server with the token `sesame`: node check.mjs URL FOLDER
//
// The folder has what `client graphql` printed. The line `push` on stdout asks the caller to add a block.
import assert from "node:assert/strict";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { generate } from "@graphql-codegen/cli";
import { buildClientSchema, buildSchema, getIntrospectionQuery, printSchema, validateSchema } from "graphql";
import { auditServer } from "graphql-http";
import { createClient } from "graphql-ws";
import ts from "typescript";
import WebSocket from "ws";

const [url, folder] = process.argv.slice(2);
const headers = { Authorization: "Bearer sesame" };
const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
const operations = readFileSync(beside("operations.graphql"), "utf8");

const fetchWithToken = (target, options) => fetch(target, { ...options, headers: { ...options?.headers, ...headers } });

async function post(body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await (await fetchWithToken(url, options)).json();
  assert.equal(reply.errors, undefined);
  return reply.data;
}

async function passesEachAudit() {
  const results = await auditServer({ url, fetchFn: fetchWithToken });
  assert(results.filter(({ name }) => /^(MUST|SHOULD)/.test(name)).length > 30);
  const failures = results.filter(({ status }) => status !== "ok");
  assert.deepEqual(failures.map(({ name, reason }) => `${name}: ${reason}`), []);
}

async function introspectsAsPrinted() {
  const options = { specifiedByUrl: true, directiveIsRepeatable: true, schemaDescription: true, inputValueDeprecation: true };
  const served = buildClientSchema(await post({ query: getIntrospectionQuery(options) }));
  assert.deepEqual(validateSchema(served), []);
  assert.equal(printSchema(served), printSchema(buildSchema(readFileSync(join(folder, "schema.graphql"), "utf8"))));
}

async function generatesTypesThatCompile() {
  const scalars = {
    smallint: "number",
    bigint: "number",
    float8: "number",
    numeric: { input: "string | number", output: "string" },
    bytea: "string",
    timestamptz: "string",
    jsonb: "unknown",
  };
  const types = { plugins: ["typescript", "typescript-operations"], config: { scalars, strictScalars: true, enumsAsTypes: true } };
  const generates = { [join(folder, "types.ts")]: types };
  await generate({ schema: { [url]: { headers } }, documents: operations, generates, silent: true });

  const main = join(folder, "main.mts");
  copyFileSync(beside("typed.ts"), main);
  const options = { strict: true, types: [], target: ts.ScriptTarget.ES2022, lib: ["lib.es2022.d.ts"], module: ts.ModuleKind.NodeNext };
  const program = ts.createProgram([main], options);
  const messages = ts.getPreEmitDiagnostics(program).map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, "\n"));
  assert.deepEqual(messages, []);
  program.emit();
  const { totals } = await import(pathToFileURL(join(folder, "main.mjs")));
  const found = await totals((variables) => post({ query: operations, operationName: "Tags", variables }));
  assert.deepEqual(found, [["gold", 2n * (2n ** 127n - 1n)]]);
}

async function subscribes() {
  const client = createClient({ url: url.replace("http", "ws"), webSocketImpl: WebSocket, connectionParams: { headers }, retryAttempts: 0 });
  const live = client.iterate({ query: operations, operationName: "TagCount" });
  const stream = client.iterate({ query: operations, operationName: "NewEntries", variables: { after: 1 } });
  const next = async (replies) => (await replies.next()).value.data;
  assert.equal((await next(live)).tag_aggregate.aggregate.count, 2);
  assert.deepEqual((await next(stream)).entry_stream, [{ name: "gold", amount: String(2n ** 127n - 1n) }]);
  console.log("push");
  assert.equal((await next(live)).tag_aggregate.aggregate.count, 3);
  assert.deepEqual((await next(stream)).entry_stream, [{ name: "lead", amount: String(-(2n ** 127n)) }]);
  await assert.rejects(client.iterate({ query: "subscription { nothing }" }).next(), ([error]) => error.message.includes("nothing"));
  await client.dispose();
}

await passesEachAudit();
await introspectsAsPrinted();
await generatesTypesThatCompile();
await subscribes();
