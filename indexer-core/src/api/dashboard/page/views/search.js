// The view of all rows that have an address, a transaction's hash or a block.

import { button, el, fillFrom, heading, isolated, prose, setMessage } from "../dom.js";
import { formatCount, withShortHashes } from "../format.js";
import { rankedColumns } from "../list/columns.js";
import { showRow } from "../list/detail.js";
import { Grid } from "../list/grid.js";
import { addressOf } from "../route.js";
import { planSearch } from "../search/plan.js";
import { describeFailure } from "../shell/health.js";

/** @import { Catalog, Visit } from "../types.js" */
/** @import { ColumnSearch } from "../search/column-search.js" */

/** A search without an index stops after this long, until the user asks for more. */
const FIRST_ROUND_MS = 5000;
const LATER_ROUND_MS = 30000;

/** @param {Visit} visit */
export function showSearch({ element, catalog, query, signal }) {
  const text = (query.get("q") ?? "").trim();
  const searches = planSearch(catalog, text);
  if (searches.length === 0) {
    const cause = text ? `No table has a column that could hold \`${text.slice(0, 200)}\`. ` : "";
    element.append(
      heading(
        "Search",
        `${cause}Enter a whole address, a transaction's hash or a block's number. For any other value, filter its table`,
      ),
    );
    return;
  }

  const results = el("div", { class: "stack" });
  const outcome = el("p", { role: "status" });
  const unfinished = el("ul", { class: "muted" });
  const further = button("Search further back", () => run(LATER_ROUND_MS), { hidden: "" });
  element.append(
    heading("Search", `Rows that have \`${withShortHashes(text)}\``),
    results,
    el("section", { class: "card outcome" }, outcome, unfinished, further),
  );
  const cards = new Map(
    searches.map((search) => [search, results.appendChild(el("section", { class: "card listing", hidden: "" }))]),
  );

  /**
   * Takes a step of each in turn, so that the newest blocks of all tables come first.
   * @param {number} roundMs
   */
  async function run(roundMs) {
    const end = performance.now() + roundMs;
    further.hidden = true;
    setMessage(outcome, "Searching");
    searches.forEach((search) => (search.failure = null));
    const open = () => searches.filter((search) => !search.isDone && !search.failure);
    do {
      for (const search of open()) {
        await search.step(signal);
        if (signal.aborted) return;
        showFound(catalog, search, /** @type {HTMLElement} */ (cards.get(search)));
        const left = searches.filter(({ isDone }) => !isDone).flatMap(describeUnfinished);
        fillFrom(unfinished, left, () => left.map((line) => el("li", {}, ...prose(line))));
      }
    } while (open().length > 0 && performance.now() < end);

    const isWhole = searches.every(({ isDone }) => isDone);
    const hasFound = searches.some(({ rows }) => rows.length > 0);
    further.hidden = isWhole;
    if (isWhole)
      setMessage(
        outcome,
        hasFound
          ? "No other table has it"
          : "No table has it. Text, such as a coin's type, is not searched; filter its table for that",
      );
    else setMessage(outcome, hasFound ? "Other rows may have it too" : "Nothing was found so far");
  }
  run(FIRST_ROUND_MS);
}

/** @param {ColumnSearch} search */
function describeUnfinished({ table, column, searchedFrom, failure }) {
  const subject = `\`${table.name}.${column.name}\``;
  if (failure) return [`${subject} could not be searched: ${describeFailure(failure).cause}`];
  if (searchedFrom === null) return [];
  return [`${subject} has no index, and was searched back to block ${formatCount(searchedFrom)}`];
}

/** @param {Catalog} catalog @param {ColumnSearch} search @param {HTMLElement} card */
function showFound(catalog, { table, column, rows, hasMore, filters }, card) {
  card.hidden = rows.length === 0;
  if (card.hidden) return;
  fillFrom(card, [rows, hasMore], () => {
    const grid = new Grid(catalog, table, (row) => showRow(catalog, table, row));
    grid.setColumns(rankedColumns(table));
    grid.show(rows);
    const title = el("h2", {}, isolated(table.name), el("span", { class: "muted" }, ` by ${column.name}`));
    const address =
      table.path === "/errors"
        ? addressOf("errors", "", filters)
        : !table.path && addressOf("tables", table.name, filters);
    const toAll = address
      ? [el("a", { class: "link", href: address }, hasMore ? "See all of them" : "Open in its table")]
      : [];
    return [el("header", {}, title, ...toAll), grid.element];
  });
}
