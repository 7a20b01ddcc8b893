// Drives the dashboard, the example's page or the generated client: node check.mjs SCENARIO URL FOLDER
//
// Screenshots go to the folder, and the compiled client is in it.
// A line on stdout is a cue: it asks the caller to act, as by adding a block or by stopping the server.
import { mkdirSync } from "node:fs";

import { directory, faults, inBrowser, scenario } from "./browser.mjs";
import { app } from "./scenarios/app.mjs";
import { clientInBrowser, clientInNode, openapi } from "./scenarios/clients.mjs";
import { dex, picture } from "./scenarios/dex.mjs";
import { lifecycle } from "./scenarios/lifecycle.mjs";
import { operations } from "./scenarios/operations.mjs";
import { rows } from "./scenarios/rows.mjs";
import { solana } from "./scenarios/solana.mjs";
import { troubles } from "./scenarios/troubles.mjs";

const SCENARIOS = new Map(
  Object.entries({
    app: () => inBrowser(app),
    dex: () => inBrowser(dex),
    lifecycle: () => inBrowser(lifecycle),
    operations: () => inBrowser(operations),
    rows: () => inBrowser(rows),
    solana: () => inBrowser(solana),
    troubles: () => inBrowser(troubles),
    picture: () => inBrowser(picture, { colorScheme: "dark" }),
    "client-in-node": clientInNode,
    "client-in-browser": () => inBrowser(clientInBrowser),
    openapi,
  }),
);

const run = SCENARIOS.get(scenario);
if (!run || !directory) {
  console.error(`usage: node check.mjs ${[...SCENARIOS.keys()].join("|")} URL FOLDER`);
  process.exit(2);
}
mkdirSync(directory, { recursive: true });
await run().catch((error) => faults.push(error.stack));
for (const fault of faults) console.error(`${scenario}: ${fault}`);
process.exitCode = faults.length ? 1 : 0;
