// The view of the rows that receivers have refused for good.

import { heading } from "../dom.js";
import { showRow } from "../list/detail.js";
import { Listing } from "../list/listing.js";
import { findList } from "../shell/catalog.js";

/** @import { Row, Visit } from "../types.js" */

const TITLE = "Rows set aside";
const ADVICE = "Correct the receiver, and run the subcommand `replay`, which sends them again";

/** @param {Visit} visit */
export function showSetAside(visit) {
  const table = findList(visit.catalog, "/set-aside");
  if (!table) {
    visit.element.append(
      heading(
        TITLE,
        "This process has no sink that sets rows aside. To see those of another, give it that one's flags",
      ),
    );
    return;
  }
  const open = (/** @type {Row} */ row) =>
    showRow(visit.catalog, table, row, { title: `Refused row of ${row.sink}`, advice: ADVICE });
  const columns = ["sink", "block_height", "reason", "row_json", "id", "is_removal"];
  const listing = new Listing(visit, { table, columns, open, empty: "No row is set aside" });
  visit.element.append(
    heading(TITLE, `A receiver has refused these rows, and its sink has gone on without them. ${ADVICE}`),
    listing.element,
  );
}
