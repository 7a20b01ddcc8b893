// The view of all tables, by their kind.

import { el, heading, isolated } from "../dom.js";
import { counted, formatPeriod, withShortHashes } from "../format.js";
import { addressOf } from "../route.js";

/** @import { Catalog, Table, Visit } from "../types.js" */

/** The heading of each kind, by its noun. The application's state comes first. */
const KINDS = new Map([
  ["rollup", "Rollups"],
  ["entity", "Entities"],
  ["event", "Events"],
  ["call", "Calls"],
  ["instruction", "Instructions"],
  ["object", "Objects"],
  ["lookup", "Lookups"],
  ["view", "Your views"],
  ["table", "Your tables"],
]);

/** @param {Visit} visit */
export function showTables({ element, catalog }) {
  const about = catalog.tables.length
    ? "Each has its rows as they are now"
    : "This indexer has no table that a struct defines";
  element.append(heading("Tables", about));
  for (const [noun, title] of KINDS) {
    const tables = catalog.tables.filter((table) => table.noun === noun);
    const cards = tables.map((table) =>
      el(
        "a",
        { class: "card", href: addressOf("tables", table.name) },
        el("strong", {}, isolated(table.name)),
        el("span", { class: "source" }, withShortHashes(describeTable(table))),
      ),
    );
    if (cards.length) element.append(el("section", { class: "catalog" }, el("h2", {}, title), el("div", {}, ...cards)));
  }
}

/**
 * What its rows are, in a few words.
 * @param {Table} table
 */
export function describeTable({ event, key, periods, columns }) {
  if (event) return event;
  const own = periods ? key.slice(0, -2) : key;
  const parts = [
    own.length ? `by ${own.join(", ")}` : "",
    periods ? `every ${periods.map(formatPeriod).join(", ")}` : "",
  ];
  return parts.filter(Boolean).join("; ") || counted(columns.length, "column");
}

/**
 * A link to each table, in the order of their kinds.
 * @param {Catalog} catalog
 * @param {Table} [current]
 */
export function tableTabs(catalog, current) {
  const tables = [...KINDS.keys()].flatMap((noun) => catalog.tables.filter((table) => table.noun === noun));
  const links = tables.map((table) =>
    el("a", { href: addressOf("tables", table.name), "aria-current": String(table === current) }, isolated(table.name)),
  );
  return el("nav", { class: "tabs", "aria-label": "Tables" }, ...links);
}
