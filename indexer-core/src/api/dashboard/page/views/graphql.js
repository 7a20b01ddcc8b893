// The view of the GraphQL console.

import { button, copyButton, el, heading, setBadge, setText } from "../dom.js";
import { exactText } from "../format.js";
import { Editor } from "../graphql/editor.js";
import { loadSchema } from "../graphql/schema.js";
import { execute, subscribe } from "../graphql/transport.js";
import { isSubscription } from "../graphql/tokens.js";
import { rankedColumns } from "../list/columns.js";
import { setQuery } from "../route.js";
import { describeFailure } from "../shell/health.js";

/** @import { Catalog, Tone, Visit } from "../types.js" */

/** A longer reply would freeze the page. Copying still gives all of it. */
const MAX_SHOWN_CHARACTERS = 500_000;

/** @param {Visit} visit */
export function showGraphql({ element, catalog, query, signal }) {
  if (!catalog.has_graphql) {
    element.append(
      heading(
        "GraphQL",
        "This program was built without GraphQL. Add the feature `graphql` of `supra-indexer` to its `Cargo.toml`",
      ),
    );
    return;
  }
  const editor = new Editor(query.get("query") ?? firstQuery(catalog));
  const variables = el(
    "textarea",
    { "aria-label": "Variables", placeholder: "Variables, as JSON", rows: "3", spellcheck: "false" },
    query.get("variables") ?? "",
  );
  const state = el("span", { class: "badge", role: "status" });
  const result = el("pre", { tabindex: "0", "aria-label": "Result" });
  const stop = button("Stop", () => finish("stopped", "plain"), { hidden: "" });
  let reply = "";
  let running = new AbortController();

  /** @param {string} words @param {Tone} tone */
  function finish(words, tone) {
    running.abort();
    stop.hidden = true;
    setBadge(state, { words, tone });
  }

  /** @param {unknown} value */
  function showResult(value) {
    reply = exactText(value, 2);
    setText(
      result,
      reply.length > MAX_SHOWN_CHARACTERS
        ? `${reply.slice(0, MAX_SHOWN_CHARACTERS)}\n… (copy it to get the rest)`
        : reply,
    );
  }

  async function run() {
    finish("running", "busy");
    running = new AbortController();
    const ended = AbortSignal.any([running.signal, signal]);
    const request = { query: editor.text(), variables: variables.value.trim() };
    setQuery(new URLSearchParams(Object.entries(request).filter(([, text]) => text)));
    try {
      const began = performance.now();
      stop.hidden = false;
      const onData = (/** @type {unknown} */ data) => {
        showResult(data);
        setBadge(state, { words: "live", tone: "good" });
      };
      const last = await (isSubscription(request.query) ? subscribe(request, ended, onData) : execute(request, ended));
      if (last) showResult(last);
      finish(last?.errors ? "refused" : `${Math.round(performance.now() - began)} ms`, last?.errors ? "bad" : "good");
    } catch (error) {
      if (ended.aborted) return;
      showResult(
        error instanceof SyntaxError ? `The variables are not JSON: ${error.message}` : describeFailure(error).cause,
      );
      finish("failed", "bad");
    }
  }

  const input = el(
    "section",
    { class: "card" },
    el(
      "header",
      {},
      el("h2", {}, "Query"),
      el("div", { class: "controls" }, stop, button("Run", run, { class: "primary" })),
    ),
    editor.element,
    variables,
  );
  input.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
  };
  const output = el(
    "section",
    { class: "card" },
    el(
      "header",
      {},
      el("h2", {}, "Result"),
      el(
        "div",
        { class: "controls" },
        state,
        copyButton("the result", () => reply),
      ),
    ),
    result,
  );
  element.append(
    heading("GraphQL", "Names are completed as you type, or on Ctrl+Space. Ctrl+Enter runs a query or a subscription"),
    el("div", { class: "console" }, input, output),
  );

  setBadge(state, { words: "reading the schema", tone: "plain" });
  const isIdle = () => state.dataset.tone === "plain" && !reply;
  loadSchema(signal).then(
    (schema) => {
      editor.schema = schema;
      if (isIdle()) setBadge(state, { words: "ready", tone: "plain" });
    },
    () => isIdle() && setBadge(state, { words: "no completion; load the page again", tone: "warning" }),
  );
}

/**
 * A query for some rows of the first table that a struct defines.
 * @param {Catalog} catalog
 */
function firstQuery({ tables }) {
  const table = tables.find(({ writer }) => writer);
  if (!table) return "{\n  __typename\n}\n";
  const fields = rankedColumns(table)
    .slice(0, 5)
    .map(({ name }) => `    ${name}\n`);
  return `{\n  ${table.name}(order_by: { block_height: desc }, limit: 5) {\n${fields.join("")}  }\n}\n`;
}
