// A table of rows. They are one tab stop, and the arrow keys move among them.

import { arrange, el, fillFrom, isolated, visible } from "../dom.js";
import { exactText } from "../format.js";
import { cellContent, isNumeric } from "./cells.js";
import { addressOfTarget } from "./references.js";

/** @import { Catalog, Column, Row, Table } from "../types.js" */

/** @typedef {{column: string, isDescending: boolean}} Sorting */
/** @typedef {{row: Row, element: HTMLTableRowElement}} Line */

/** Marking more rows than this as new would only flicker. */
const MAX_MARKED_ROWS = 10;
const MAX_TITLE_CHARACTERS = 500;

export class Grid {
  /** @param {Catalog} catalog @param {Table} table @param {(row: Row) => void} open */
  constructor(catalog, table, open) {
    this.catalog = catalog;
    this.table = table;
    this.open = open;
    /** @type {Column[]} */
    this.columns = [];
    /** The rows that are shown, in their order, by their keys. @type {Map<string, Line>} */
    this.lines = new Map();
    this.headings = el("tr");
    this.body = el("tbody");
    this.element = el(
      "div",
      { class: "grid" },
      el("table", { "aria-label": table.name }, el("thead", {}, this.headings), this.body),
    );
    this.body.onkeydown = (event) => this.moveFocus(event);
    this.body.addEventListener("focusin", () => this.placeTabStop());
  }

  /** @param {Column[]} columns @param {(column: Column) => void} [onSort] */
  setColumns(columns, onSort) {
    this.columns = columns;
    const hasChanged = fillFrom(this.headings, columns, () =>
      columns.map((column) => {
        const canSort = onSort && column.type !== "json";
        const label = el(canSort ? "button" : "span", {}, isolated(column.name));
        if (canSort) label.onclick = () => onSort(column);
        return el("th", { scope: "col", class: isNumeric(column) ? "numeric" : "" }, label);
      }),
    );
    if (!hasChanged) return;
    const rows = [...this.lines.values()].map(({ row }) => row);
    this.lines.clear();
    this.show(rows);
  }

  /** @param {Sorting | null} sorting */
  markSorting(sorting) {
    this.columns.forEach(({ name }, position) => {
      const direction = sorting?.isDescending ? "descending" : "ascending";
      this.headings.children[position].ariaSort = sorting?.column === name ? direction : null;
    });
  }

  /**
   * Shows these rows and no others. A row that is shown already keeps its element.
   * @param {Row[]} rows
   * @param {boolean} [isUpdate] Whether to mark those that are new.
   */
  show(rows, isUpdate = false) {
    const keys = this.keysOf(rows);
    const newCount = keys.filter((key) => !this.lines.has(key)).length;
    const marksNew = isUpdate && newCount <= MAX_MARKED_ROWS;
    this.lines = new Map(
      keys.map((key, position) => [key, this.lines.get(key) ?? this.addLine(rows[position], marksNew)]),
    );
    this.updateInPlace(rows);
    arrange(
      this.body,
      [...this.lines.values()].map(({ element }) => element),
    );
    this.placeTabStop();
  }

  /**
   * Gives the shown rows the values that they have in `rows`, and moves none.
   * @param {Row[]} rows
   * @returns {{newCount: number, isSame: boolean}} How many of `rows` are not shown, and whether all are, in this
   * order.
   */
  updateInPlace(rows) {
    const keys = this.keysOf(rows);
    const current = new Map(keys.map((key, position) => [key, rows[position]]));
    // An event never changes, but the last values of any other row may be out of date by now.
    const canChange = this.table.kind !== "event";
    for (const [key, line] of this.lines) {
      line.element.classList.toggle("stale", canChange && !current.has(key));
      line.row = current.get(key) ?? line.row;
      this.fillCells(line);
    }
    const shownKeys = [...this.lines.keys()];
    const isSame = keys.length === shownKeys.length && keys.every((key, position) => key === shownKeys[position]);
    return { newCount: keys.filter((key) => !this.lines.has(key)).length, isSame };
  }

  /**
   * A view has no key, so its rows are known by all of their values.
   * @param {Row[]} rows
   */
  keysOf(rows) {
    const { key } = this.table;
    if (key.length) return rows.map((row) => JSON.stringify(key.map((column) => row[column])));
    /** @type {Map<string, number>} */
    const copies = new Map();
    return rows.map((row) => {
      const values = JSON.stringify(row);
      copies.set(values, (copies.get(values) ?? 0) + 1);
      return `${copies.get(values)} ${values}`;
    });
  }

  /** @param {Row} row @param {boolean} isMarked @returns {Line} */
  addLine(row, isMarked) {
    const cells = this.columns.map((column) => {
      const kind = isNumeric(column) ? "numeric" : column.name === "reason" ? "sentence" : column.type;
      return el("td", { class: kind, "data-column": visible(column.name) });
    });
    const element = el("tr", { class: isMarked ? "fresh" : "", tabindex: "-1" }, ...cells);
    const line = { row, element };
    element.onclick = ({ target }) => {
      const isOnLink = target instanceof Element && target.closest("a");
      // A drag that selects text is not a click on the row.
      const selection = getSelection();
      const isSelecting = selection && !selection.isCollapsed && element.contains(selection.focusNode);
      if (!isOnLink && !isSelecting) this.open(line.row);
    };
    element.onkeydown = (event) => {
      if (event.target !== element || !["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      this.open(line.row);
    };
    return line;
  }

  /** @param {Line} line */
  fillCells({ row, element }) {
    this.columns.forEach((column, position) => {
      const cell = element.cells[position];
      const value = row[column.name];
      const reference = this.table.references.find(({ columns }) => columns.includes(column.name));
      const address = reference && addressOfTarget(this.catalog, reference, row);
      const hadValue = cell.hasChildNodes();
      const hasChanged = fillFrom(cell, [value, address], () => {
        const content = cellContent(this.table, column, value);
        // The keyboard reaches these links through the row's dialog.
        return [address ? el("a", { class: "link", href: address, tabindex: "-1" }, content) : content];
      });
      if (hasChanged) cell.title = visible(exactText(value).slice(0, MAX_TITLE_CHARACTERS));
      if (hasChanged && hadValue) markChange(cell);
    });
  }

  placeTabStop() {
    const rows = [...this.body.rows];
    const stop = rows.find((row) => row === document.activeElement) ?? rows.at(0);
    for (const row of rows) row.tabIndex = row === stop ? 0 : -1;
  }

  /** @param {KeyboardEvent} event */
  moveFocus(event) {
    const row = document.activeElement?.closest("tr");
    const target = {
      ArrowUp: row?.previousElementSibling,
      ArrowDown: row?.nextElementSibling,
      Home: this.body.firstElementChild,
      End: this.body.lastElementChild,
    }[event.key];
    if (!(target instanceof HTMLElement)) return;
    event.preventDefault();
    const { scrollLeft } = this.element;
    target.focus({ preventScroll: true });
    target.scrollIntoView({ block: "nearest", inline: "nearest" });
    this.element.scrollLeft = scrollLeft;
  }
}

/** @param {HTMLElement} cell */
function markChange(cell) {
  cell.classList.add("fresh");
  cell.onanimationend = () => cell.classList.remove("fresh");
}
