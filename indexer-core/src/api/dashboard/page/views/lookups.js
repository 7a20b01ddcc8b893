// The view of the keys that lookups have asked about.

import { heading } from "../dom.js";
import { showRow } from "../list/detail.js";
import { Listing } from "../list/listing.js";
import { findList } from "../shell/catalog.js";

/** @import { Row, Visit } from "../types.js" */

const TITLE = "Keys of lookups";

/** @param {Visit} visit */
export function showLookups(visit) {
  const table = findList(visit.catalog, "/lookups");
  if (!table) {
    visit.element.append(heading(TITLE, "This program has no lookup"));
    return;
  }
  const open = (/** @type {Row} */ row) => showRow(visit.catalog, table, row, { title: `Key of ${row.lookup}` });
  const columns = ["lookup", "key", "error", "first_answer", "asked_at", "block_height"];
  const about =
    "Each key has its first answer, or why it was refused. A lookup with `refresh` asks again, and so does one whose `VERSION` is raised";
  visit.element.append(
    heading(TITLE, about),
    new Listing(visit, { table, columns, open, empty: "No key has been asked about yet" }).element,
  );
}
