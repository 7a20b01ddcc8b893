// The views of Solana's programs and their transactions.

import { get } from "../api.js";
import { el, heading, setMessage } from "../dom.js";
import { field, showRow } from "../list/detail.js";
import { Listing } from "../list/listing.js";
import { addressOf } from "../route.js";
import { findList } from "../shell/catalog.js";
import { describeFailure } from "../shell/health.js";

/** @import { Catalog, Row, Table, Visit } from "../types.js" */

/** @param {Visit} visit */
export function showPrograms(visit) {
  const programs = findList(visit.catalog, "/programs");
  const transactions = findList(visit.catalog, "/programs/{id}/transactions");
  if (!programs || !transactions) {
    visit.element.append(heading("Programs", "Only an indexer of Solana has programs"));
  } else if (visit.item) {
    showTransactions(visit, { ...transactions, path: `/programs/${encodeURIComponent(visit.item)}/transactions` });
  } else {
    const listing = new Listing(visit, {
      table: programs,
      columns: ["program_id", "first_slot", "indexed_slot", "last_seen_slot", "last_seen_signature"],
      empty: "No program's transactions are stored. Name one with `--program`",
      open: (row) => (location.hash = addressOf("programs", row.program_id)),
    });
    visit.element.append(heading("Programs", "Open a program to see its transactions"), listing.element);
  }
}

/** @param {Visit} visit @param {Table} table */
function showTransactions(visit, table) {
  const listing = new Listing(visit, {
    table,
    columns: ["block_time", "signature", "success", "fee", "slot", "position"],
    empty: "This program has no transactions yet",
    open: (row) => showTransaction(visit.catalog, table, row),
  });
  const back = el("a", { href: addressOf("programs"), class: "link back" }, "← All programs");
  visit.element.append(back, heading(visit.item, "Open a transaction to see its raw JSON"), listing.element);
}

/** @param {Catalog} catalog @param {Table} table @param {Row} row */
async function showTransaction(catalog, table, row) {
  const { fields, closed } = showRow(catalog, table, row, { title: "Transaction" });
  const waiting = el("p", { class: "placeholder" }, "Loading…");
  fields.after(waiting);
  try {
    const { raw } = await get(`/transactions/${encodeURIComponent(row.signature)}`, {}, closed);
    fields.append(field({ name: "raw", type: "json" }, raw, table));
    waiting.remove();
  } catch (error) {
    setMessage(waiting, describeFailure(error).cause);
  }
}
