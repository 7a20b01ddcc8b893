// The view of one table: its chart and its rows.

import { loadSeries, periodOf, withPeriod, withSeries } from "../charts/series.js";
import { chartOf } from "../charts/table-chart.js";
import { el, heading, isolated, setBadge, setText } from "../dom.js";
import { capitalised, counted, formatCount, withShortHashes } from "../format.js";
import { Listing } from "../list/listing.js";
import { changed } from "../list/query.js";
import { addressOf, setQuery } from "../route.js";
import { findTable } from "../shell/catalog.js";
import { watchHealth } from "../shell/health.js";
import { describeTable, tableTabs } from "./tables.js";

/** @import { Table, Visit } from "../types.js" */

/** @param {Visit} visit */
export async function showTable(visit) {
  const { element, catalog, item, signal } = visit;
  const table = findTable(catalog, item);
  const tabs = element.appendChild(tableTabs(catalog, table));
  if (!table) {
    element.append(
      heading(
        "No such table",
        `There is no table \`${item}\`. Choose one above; a table of your own is listed under \`--serve-table\``,
      ),
    );
    return;
  }
  tabs.scrollLeft =
    /** @type {HTMLElement} */ (tabs.querySelector('[aria-current="true"]')).offsetLeft - tabs.clientWidth / 3;
  const about = el(
    "p",
    { class: "muted", title: table.event ?? "" },
    `${capitalised(table.noun)} · ${withShortHashes(describeTable(table))}`,
  );
  element.append(
    el("div", { class: "heading table" }, el("h1", {}, isolated(table.name)), about, writerState(table, signal)),
  );

  const query = table.periods && !String(visit.query) ? await firstSeries(table, signal) : visit.query;
  if (signal.aborted) return;
  setQuery(query, "replaceState");
  const chart = chartOf(table, (change) => listing.go(change(listing.query)), signal);
  if (chart) element.append(chart.element);
  const listing = new Listing({ ...visit, query }, { table, empty: "It has no rows yet", onQuery: chart?.show });
  element.append(listing.element);
}

/**
 * A rollup with periods opens on one series, so that its rows are those of its chart.
 * @param {Table} table
 * @param {AbortSignal} signal
 */
async function firstSeries(table, signal) {
  // With this left in the address, removing every filter does not bring them back.
  const newestFirst = changed(new URLSearchParams(), { order: "desc" });
  const series = await loadSeries(table, newestFirst, signal).catch(() => null);
  const key = series?.data.at(0);
  return key ? withPeriod(table, withSeries(table, newestFirst, key), periodOf(table, newestFirst)) : newestFirst;
}

/**
 * Rows that are current in the database may still be far behind the chain.
 * @param {Table} table
 * @param {AbortSignal} signal
 */
function writerState(table, signal) {
  const badge = el("span", { class: "badge" });
  const place = el("span", { class: "muted" });
  const link = el("a", { class: "writer", href: addressOf("overview") }, place, badge);
  watchHealth(({ overview, isCurrent }) => {
    const worker = overview?.workers.find(({ name }) => name === table.writer);
    link.hidden = !worker || !isCurrent;
    if (!worker) return;
    const behind =
      worker.summary.tone !== "good" && worker.blocks_behind
        ? `, ${counted(worker.blocks_behind, "block")} behind`
        : "";
    setText(place, worker.block_height === null ? "" : `At block ${formatCount(worker.block_height)}${behind}`);
    setBadge(badge, worker.summary);
  }, signal);
  return link;
}
