// The tables that the indexer has.

import { get } from "../api.js";
import { pause } from "../polling.js";

/** @import { Catalog, Table } from "../types.js" */

const RETRY_MS = 500;

/** @type {Catalog | null} */
let lastCatalog = null;

/**
 * It is read for each view, since a rebuild or a deploy may change it. While the server is away, the last one has to
 * do.
 * @param {AbortSignal} signal
 * @returns {Promise<Catalog | null>} Null once the signal has fired.
 */
export async function loadCatalog(signal) {
  while (!signal.aborted) {
    lastCatalog = await get("/_dashboard/catalog", {}, signal).catch(() => lastCatalog);
    if (lastCatalog && !signal.aborted) return lastCatalog;
    await pause(RETRY_MS);
  }
  return null;
}

/** @param {Catalog} catalog @param {string} name */
export function findTable({ tables }, name) {
  return tables.find((table) => table.name.toLowerCase() === name.trim().toLowerCase());
}

/** @param {Catalog} catalog @param {string} path */
export function findList({ lists }, path) {
  return lists.find((list) => list.path === path);
}

/**
 * The route of its pages.
 * @param {Table} table
 */
export function pathOf({ name, path }) {
  return path ?? `/tables/${encodeURIComponent(name)}`;
}
