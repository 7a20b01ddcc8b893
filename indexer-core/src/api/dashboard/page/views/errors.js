// The view of the events that could not be stored.

import { heading } from "../dom.js";
import { formatCount } from "../format.js";
import { showRow } from "../list/detail.js";
import { Listing } from "../list/listing.js";
import { findList } from "../shell/catalog.js";

/** @import { Row, Visit } from "../types.js" */

const ADVICE =
  "Correct the cause, which is most often a field of the struct, and run the subcommand `replay`. " +
  "A projection of the table waits at the event until then, unless it has `skip_errors`";

/** @param {Visit} visit */
export function showErrors(visit) {
  const table = findList(visit.catalog, "/errors");
  if (!table) return;
  /** @param {Row} row */
  const open = (row) => {
    const title = `Error of ${row.collector} at block ${formatCount(row.block_height)}`;
    showRow(visit.catalog, table, row, { title, advice: row.resolved ? "This one is resolved" : ADVICE });
  };
  const columns = ["collector", "block_height", "reason", "resolved", "tx_hash", "event_index"];
  const listing = new Listing(visit, { table, columns, open, empty: "No event has failed to be stored" });
  visit.element.append(heading("Ingestion errors", `These events could not be stored. ${ADVICE}`), listing.element);
}
