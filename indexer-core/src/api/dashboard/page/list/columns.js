// Which columns a list shows, and in which order.

import { button, el, isolated } from "../dom.js";
import { showPanel } from "../shell/panel.js";
import { findColumn, namesIn } from "./query.js";

/** @import { Column, Table } from "../types.js" */

/** So many of an event's own fields come before its sender and its transaction. */
const LEADING_FIELDS = 7;

/**
 * All columns, with those that matter most first.
 * @param {Table} table
 * @returns {Column[]}
 */
export function rankedColumns(table) {
  const names = table.columns.map(({ name }) => name);
  const own = names.filter((name) => !table.built_in.includes(name));
  const ifBuiltIn = (/** @type {string[]} */ ...wanted) => wanted.filter((name) => table.built_in.includes(name));
  let leading = table.kind === "internal" ? [] : [...ifBuiltIn("start"), ...own];
  if (table.kind === "event") {
    const [when] = ifBuiltIn("block_time", "block_height");
    const fields = own.slice(0, LEADING_FIELDS);
    leading = [
      when,
      ...ifBuiltIn("success", "object_id", "change"),
      ...fields,
      ...ifBuiltIn("tx_sender", "tx_hash"),
      ...own,
    ];
  }
  return named(table, [...leading, ...names]);
}

/**
 * The columns of `table` with these names, each once.
 * @param {Table} table
 * @param {string[]} names
 */
export function named(table, names) {
  return [...new Set(names.flatMap((name) => findColumn(table, name) ?? []))];
}

/**
 * The columns that `select` names, if it names any.
 * @param {Table} table
 * @param {URLSearchParams} query
 */
export function selectedColumns(table, query) {
  const selected = named(table, namesIn(query, "select"));
  return selected.length ? selected : null;
}

/**
 * Opens the choice of columns.
 * @param {Column[]} all
 * @param {Column[]} usual
 * @param {Column[]} shown
 * @param {(select: string | null) => void} onChoice Gets null for the usual ones.
 */
export function chooseColumns(all, usual, shown, onChoice) {
  // The shown ones keep the order that the address gave them.
  const ordered = shown.every((column, at) => all.indexOf(column) > all.indexOf(shown[at - 1]))
    ? all
    : [...new Set([...shown, ...all])];
  const boxes = ordered.map((column) =>
    el("input", { type: "checkbox", ...(shown.includes(column) ? { checked: "" } : {}) }),
  );
  for (const box of boxes) {
    box.onchange = () => {
      // A list needs one column.
      if (boxes.every(({ checked }) => !checked)) box.checked = true;
      onChoice(
        ordered
          .filter((_, position) => boxes[position].checked)
          .map(({ name }) => name)
          .join(","),
      );
    };
  }
  const reset = button("Show the usual columns", () => {
    boxes.forEach((box, position) => (box.checked = usual.includes(ordered[position])));
    onChoice(null);
  });
  const labels = ordered.map(({ name }, position) => el("label", {}, boxes[position], isolated(name)));
  showPanel("Columns", el("div", { class: "section choices" }, ...labels), el("div", { class: "section" }, reset));
}
