// One page of a table, which is kept current, with its filters, its order and its export.
//
// The page is asked for again and again. So it is right for any filter and any order, and a backfill costs it nothing.

import { get } from "../api.js";
import { button, el, setBadge, setMessage, setText } from "../dom.js";
import { showExport } from "../export/panel.js";
import { counted, formatDuration } from "../format.js";
import { keepCurrent } from "../polling.js";
import { setQuery } from "../route.js";
import { pathOf } from "../shell/catalog.js";
import { describeFailure } from "../shell/health.js";
import { chooseColumns, named, rankedColumns, selectedColumns } from "./columns.js";
import { showRow } from "./detail.js";
import { FilterBar } from "./filters.js";
import { Grid } from "./grid.js";
import { Pager } from "./pager.js";
import { apiQuery, changed, filtersOf, findColumn, firstPage, isFirstPage } from "./query.js";
import { Reading } from "./reading.js";
import { sortedBy, sortingOf } from "./sorting.js";

/** @import { Page, Row, Table, Tone, Visit } from "../types.js" */

/**
 * @typedef {object} Source
 * @property {Table} table
 * @property {string} empty What to say when it has no rows.
 * @property {string[]} [columns] Those that it usually shows. The default is all.
 * @property {(row: Row) => void} [open] The default shows the row's values.
 * @property {(query: URLSearchParams) => void} [onQuery] Hears of each query that it shows, the first too.
 */

const INTERVAL_MS = 500;
/** With longer waits between its requests, a list does not call itself live. */
const MAX_LIVE_WAIT_MS = 3000;

export class Listing {
  /** @param {Visit} visit @param {Source} source */
  constructor(visit, source) {
    const { table } = source;
    this.visit = visit;
    this.source = source;
    this.table = table;
    this.usualColumns = source.columns ? named(table, source.columns) : rankedColumns(table);
    this.query = visit.query;
    /** Ends the requests for that query. */
    this.polling = new AbortController();
    /** The page whose rows are shown. @type {Page | null} */
    this.shown = null;
    /** A newer one that is held back. @type {Page | null} */
    this.heldBack = null;
    this.isPaused = false;

    this.grid = new Grid(visit.catalog, table, source.open ?? ((row) => showRow(visit.catalog, table, row)));
    this.reading = new Reading(this.grid);
    const allColumns = [...new Set([...this.usualColumns, ...table.columns])];
    this.filters = new FilterBar(visit.catalog, table, allColumns, this);
    this.pager = new Pager(table, (query) => this.go(query));
    this.state = el("span", { class: "badge" });
    // It takes the badge's place, so a click that comes too late for it does nothing.
    this.showHeldBack = button("", () => this.release(), { class: "badge", "data-tone": "busy", hidden: "" });
    this.pause = button("Pause", () => this.togglePause(), { class: "pause" });
    this.problem = el("p", { class: "problem", role: "alert", hidden: "" });
    this.placeholder = el("p", { class: "placeholder" });
    const controls = el(
      "div",
      { class: "controls" },
      this.state,
      this.showHeldBack,
      this.pause,
      button("Columns", () =>
        chooseColumns(allColumns, this.usualColumns, this.grid.columns, (select) => this.select(select)),
      ),
      button("Export", () => showExport(visit.catalog, table, this.query, this.grid.columns)),
    );
    const header = el("header", {}, this.filters.element, controls);
    this.element = el(
      "section",
      { class: "card listing" },
      header,
      this.problem,
      this.grid.element,
      this.placeholder,
      this.pager.element,
    );
    this.showQuery(this.query);
  }

  /**
   * Shows `query`, as a step that Back undoes.
   * @param {URLSearchParams} query
   * @param {Page} [page] Its rows, if they are at hand.
   */
  go(query, page) {
    setQuery(query);
    this.showQuery(query, page);
  }

  /**
   * Like {@link go}, but changes nothing and fails if the server refuses.
   * @param {URLSearchParams} query
   */
  async goIfAccepted(query) {
    const page = await this.load(query, this.visit.signal);
    this.go(query, page);
  }

  /** @param {URLSearchParams} query @param {AbortSignal} signal @returns {Promise<Page>} */
  load(query, signal) {
    // A row's dialog and its links need the columns that are not shown.
    return get(pathOf(this.table), changed(apiQuery(this.table, query), { select: null }), signal);
  }

  /** @param {URLSearchParams} query @param {Page} [page] */
  showQuery(query, page) {
    this.polling.abort();
    this.polling = new AbortController();
    const signal = AbortSignal.any([this.polling.signal, this.visit.signal]);
    this.query = query;
    this.shown = this.heldBack = null;
    this.isPaused = false;

    this.reading.end();
    this.showColumns();
    // The old rows stay until the new ones come, so that the page does not jump.
    this.grid.element.ariaBusy = "true";
    this.filters.show(query);
    this.pager.show(query, null);
    this.setState("loading", "plain");
    setMessage(this.problem, "");
    setMessage(this.placeholder, this.grid.lines.size ? "" : "Loading");
    this.source.onQuery?.(query);

    let atHand = page;
    keepCurrent({
      signal,
      intervalMs: INTERVAL_MS,
      load: async () => atHand ?? this.load(query, signal),
      show: (page, waitMs) => {
        atHand = undefined;
        this.receive(page, waitMs);
      },
      isPaused: () => this.isPaused,
      slow: () => this.setState("no answer yet", "warning"),
      fail: (error) => this.fail(error),
    });
  }

  /**
   * Shows other columns of the same rows.
   * @param {string | null} select
   */
  select(select) {
    this.query = changed(this.query, { select });
    setQuery(this.query);
    this.showColumns();
    this.filters.show(this.query);
    this.pager.show(this.query, this.shown, this.isPaused || this.heldBack !== null);
  }

  showColumns() {
    const selected = selectedColumns(this.table, this.query);
    const canSort = this.table.kind !== "internal";
    this.grid.setColumns(
      selected ?? this.usualColumns,
      canSort ? (column) => this.go(sortedBy(this.table, this.query, column)) : undefined,
    );
    this.grid.markSorting(canSort ? sortingOf(this.table, this.query) : null);
    this.grid.element.classList.toggle("chosen", Boolean(selected));
  }

  /** @param {Page} page @param {number} waitMs Until the next one is asked for. */
  receive(page, waitMs) {
    const row = page.data.at(0);
    const hasOtherColumns =
      row &&
      (Object.keys(row).length !== this.table.columns.length ||
        Object.keys(row).some((name) => !findColumn(this.table, name)));
    // A rebuild has swapped in another version of the table.
    if (hasOtherColumns && this.shown) return this.visit.reload();
    const hasReachedTop = this.query.has("before") && !page.previous;
    if (hasReachedTop && !this.shown) {
      setQuery(firstPage(this.query), "replaceState");
      return this.showQuery(firstPage(this.query));
    }

    setMessage(this.problem, "");
    if (this.isPaused && this.shown) return;
    if (this.shown && this.reading.isUnderWay()) {
      const { newCount, isSame } = this.grid.updateInPlace(page.data);
      const more = newCount === page.data.length && page.next ? "+" : "";
      const change = newCount ? counted(newCount, "new row").replace(" ", `${more} `) : "new order";
      if (!isSame) return this.holdBack(page, change);
    }
    this.showPage(page);
    this.setState(waitMs > MAX_LIVE_WAIT_MS ? `every ${formatDuration(waitMs / 1000)}` : "live", "good");
  }

  /** @param {Page} page */
  showPage(page) {
    this.grid.show(page.data, this.shown !== null);
    this.grid.element.ariaBusy = null;
    this.shown = page;
    this.heldBack = null;
    this.pager.show(this.query, page);
    setMessage(this.placeholder, page.data.length ? "" : this.whyEmpty());
  }

  whyEmpty() {
    const filters = filtersOf(this.table, this.query);
    const isOnText = filters.some(({ column }) => findColumn(this.table, column)?.type === "string");
    if (isOnText) return "No rows match. Text is compared whole, so write a coin as in `0x1::supra_coin::SupraCoin`";
    return filters.length || !isFirstPage(this.query) ? "No rows match" : this.source.empty;
  }

  /** @param {Page} page @param {string} change How it differs from the rows that are shown. */
  holdBack(page, change) {
    this.heldBack = page;
    this.pager.show(this.query, this.shown, true);
    this.setState("live", "good");
    setText(this.showHeldBack, `Show ${change}`);
  }

  release() {
    this.reading.end();
    if (this.heldBack) this.showPage(this.heldBack);
    this.setState("live", "good");
  }

  togglePause() {
    this.isPaused = !this.isPaused;
    this.heldBack = null;
    if (this.isPaused) this.pager.show(this.query, this.shown, true);
    else this.reading.end();
    this.setState(this.isPaused ? "paused" : "loading", "plain");
  }

  /**
   * The rows of this query stay, under the cause.
   * @param {unknown} error
   */
  fail(error) {
    const { words, tone, cause } = describeFailure(error);
    this.setState(words, tone);
    setMessage(this.problem, tone === "plain" && this.shown ? "" : cause);
    this.problem.dataset.tone = tone;
    if (this.shown) return;
    // Any rows that are left belong to the query before.
    this.grid.show([]);
    this.grid.element.ariaBusy = null;
    setMessage(this.placeholder, "");
  }

  /** @param {string} words @param {Tone} tone */
  setState(words, tone) {
    setBadge(this.state, { words, tone });
    this.state.hidden = tone === "good" && this.heldBack !== null;
    this.showHeldBack.hidden = !this.state.hidden;
    setText(this.pause, this.isPaused ? "Resume" : "Pause");
  }
}
