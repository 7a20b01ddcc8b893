// The search of one column for one value.
//
// A column of events that has no index is read in ranges of blocks, newest first. So each request is short,
// however large the table is, and what has happened lately is found at once.

import { get, hasStatus } from "../api.js";
import { filterKey } from "../list/query.js";
import { pathOf } from "../shell/catalog.js";

/** @import { Column, Page, Row, Table } from "../types.js" */

/** What one search has found that spares the others work. @typedef {{blockOfTransaction: number | null}} Clues */

const MAX_ROWS = 5;
const FIRST_RANGE_BLOCKS = 5000;
/** Ranges grow or shrink so that a request takes about this long. */
const STEP_MS = 300;

export class ColumnSearch {
  /** @param {Table} table @param {Column} column @param {string} value @param {Clues} clues */
  constructor(table, column, value, clues) {
    this.table = table;
    this.column = column;
    this.value = value;
    this.clues = clues;
    /** Those that give all of its rows. @type {Record<string, string>} */
    this.filters = { [filterKey(column.name)]: value };
    /** @type {Row[]} */
    this.rows = [];
    this.hasMore = false;
    this.isDone = false;
    /** Why its last step has failed. @type {unknown} */
    this.failure = null;
    /** The lowest block of the ranges that have been read. @type {number | null} */
    this.searchedFrom = null;
    /** The table's first block. */
    this.firstBlock = 0;
    this.rangeBlocks = FIRST_RANGE_BLOCKS;
  }

  /**
   * Makes one short request, or a few.
   * @param {AbortSignal} signal
   */
  async step(signal) {
    try {
      await this.tryStep(signal);
    } catch (error) {
      if (hasStatus(error, 504) && this.searchedFrom !== null && this.rangeBlocks > 1) {
        this.rangeBlocks = Math.ceil(this.rangeBlocks / 32);
      } else {
        this.failure = error;
      }
    }
    if (this.isOfRowsOwnTransaction() && this.rows.length > 0)
      this.clues.blockOfTransaction ??= this.rows[0].block_height ?? this.rows[0].slot;
  }

  /** An entity or a view may keep the hash of a transaction that is in another block than its own. */
  isOfRowsOwnTransaction() {
    return ["event", "internal"].includes(this.table.kind) && ["tx_hash", "signature"].includes(this.column.name);
  }

  /** @param {AbortSignal} signal */
  async tryStep(signal) {
    if (this.table.path === "/transactions/{signature}") return this.readTransaction(signal);
    const block = this.isOfRowsOwnTransaction() ? this.clues.blockOfTransaction : null;
    // All rows of a transaction are in one block.
    if (block !== null) this.filters.block_height = String(block);
    if (block === null && this.table.kind === "event" && !this.column.indexed) return this.readNextRange(signal);
    this.rows = [];
    await this.read({}, signal);
    this.isDone = true;
  }

  /**
   * Solana's own table of transactions has a route for one of them.
   * @param {AbortSignal} signal
   */
  async readTransaction(signal) {
    try {
      this.rows = [await get(`/transactions/${encodeURIComponent(this.value)}`, {}, signal)];
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
    this.isDone = true;
  }

  /** @param {AbortSignal} signal */
  async readNextRange(signal) {
    if (this.searchedFrom === null) {
      const [first, last] = await Promise.all(["asc", "desc"].map((order) => this.blockAtEnd(order, signal)));
      this.firstBlock = first ?? 0;
      this.searchedFrom = last === undefined ? 0 : last + 1;
    }
    const from = Math.max(this.firstBlock, this.searchedFrom - this.rangeBlocks);
    const began = performance.now();
    await this.read({ "block_height.gte": String(from), "block_height.lt": String(this.searchedFrom) }, signal);
    const growth = Math.min(4, STEP_MS / (performance.now() - began));
    this.rangeBlocks = Math.ceil(this.rangeBlocks * growth);
    this.searchedFrom = from;
    this.isDone = this.hasMore || from <= this.firstBlock;
  }

  /** @param {string} order @param {AbortSignal} signal @returns {Promise<number | undefined>} */
  async blockAtEnd(order, signal) {
    /** @type {Page} */
    const page = await get(pathOf(this.table), { order, limit: "1", select: "block_height" }, signal);
    return page.data.at(0)?.block_height;
  }

  /**
   * Adds the rows that also meet `narrowing`.
   * @param {Record<string, string>} narrowing
   * @param {AbortSignal} signal
   */
  async read(narrowing, signal) {
    const query = { ...this.filters, ...narrowing, order: "desc", limit: String(MAX_ROWS) };
    /** @type {Page} */
    const page = await get(pathOf(this.table), query, signal);
    const rows = [...this.rows, ...page.data];
    this.rows = rows.slice(0, MAX_ROWS);
    this.hasMore = rows.length > MAX_ROWS || page.next !== null;
  }
}
