// The links from a row to the entities that it refers to, and back.

import { exactText } from "../format.js";
import { addressOf } from "../route.js";
import { findTable } from "../shell/catalog.js";
import { filterKey } from "./query.js";

/** @import { Catalog, Reference, Row, Table } from "../types.js" */

/**
 * The address of the entity that `row` refers to, unless a value is null.
 * @param {Catalog} catalog
 * @param {Reference} reference
 * @param {Row} row
 */
export function addressOfTarget(catalog, { table, columns }, row) {
  const target = findTable(catalog, table);
  return target
    ? addressOfRows(
        table,
        target.key,
        columns.map((column) => row[column]),
      )
    : null;
}

/**
 * A label and an address for the rows of each table that may refer to `row`.
 * @param {Catalog} catalog
 * @param {Table} table
 * @param {Row} row
 */
export function linksToReferrers(catalog, table, row) {
  const key = table.key.map((column) => row[column]);
  return catalog.tables.flatMap(({ name, references }) => {
    const ours = references.filter((reference) => reference.table === table.name);
    return ours.map(({ columns }) => ({
      label: ours.length > 1 ? `${name} by ${columns.join(", ")}` : name,
      address: addressOfRows(name, columns, key),
    }));
  });
}

/** @param {string} table @param {string[]} columns @param {unknown[]} values */
function addressOfRows(table, columns, values) {
  if (values.some((value) => value === null || value === undefined)) return null;
  const filters = columns.map((column, position) => [filterKey(column), exactText(values[position])]);
  return addressOf("tables", table, new URLSearchParams(filters));
}
