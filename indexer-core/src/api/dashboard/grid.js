// A table of rows that is one tab stop: the arrow keys move within it.

const NUMERIC_TYPES = ["integer", "number", "big_integer"];

class Grid {
  /** @param {string} label @param {Column[]} columns @param {(row: Row) => void} open */
  constructor(label, columns, open) {
    this.columns = columns;
    this.open = open;
    this.body = el("tbody");
    const names = columns.map(({ name, type }) => el("th", { scope: "col", class: Grid.align(type) }, name));
    const table = el("table", { "aria-label": label }, el("thead", {}, el("tr", {}, ...names)), this.body);
    this.element = el("div", { class: "grid" }, table);
    this.body.onkeydown = (event) => this.move(event);
    this.body.addEventListener("focusin", () => this.placeTabStop());
  }

  /** @param {string} type */
  static align(type) {
    return NUMERIC_TYPES.includes(type) ? "numeric" : "";
  }

  /** @param {Row} row */
  render(row) {
    const cells = this.columns.map((column, index) => {
      const value = row[column.name] ?? null;
      const text = value === null ? el("span", { class: "muted" }, "null") : isolated(cellText(value, column));
      const content = index === 0 ? el("button", { tabindex: "-1", title: "Open this row" }, text) : text;
      return el("td", { class: Grid.align(column.type) }, content);
    });
    const line = el("tr", { "data-cursor": `${row.block_height}-${row.event_index}` }, ...cells);
    line.onclick = (event) => {
      // A drag that selects text is not a click on the row.
      if (event.detail === 0 || getSelection()?.isCollapsed) this.open(row);
    };
    return line;
  }

  /**
   * Adds rows at one end, and drops from the other end whatever exceeds the limit.
   * @param {"prepend" | "append"} end @param {Row[]} rows @param {number} limit
   * @returns {boolean} Whether any were dropped.
   */
  add(end, rows, limit) {
    const hadFocus = this.body.contains(document.activeElement);
    const lines = rows.map((row) => this.render(row));
    // Marking a flood of rows as new would only flicker.
    if (end === "prepend" && lines.length <= 10) lines.forEach((line) => line.classList.add("fresh"));
    this.body[end](...lines);
    const excess = this.body.rows.length - limit;
    for (let count = 0; count < excess; count++) this.body.deleteRow(end === "append" ? 0 : -1);
    const stop = this.placeTabStop();
    if (hadFocus) stop?.focus({ preventScroll: true });
    return excess > 0;
  }

  placeTabStop() {
    const buttons = [...this.body.querySelectorAll("button")];
    const stop = buttons.find((button) => button === document.activeElement) ?? buttons.at(0);
    for (const button of buttons) button.tabIndex = button === stop ? 0 : -1;
    return stop;
  }

  /** @param {KeyboardEvent} event */
  move(event) {
    const line = document.activeElement?.closest("tr");
    const target = {
      ArrowUp: line?.previousElementSibling,
      ArrowDown: line?.nextElementSibling,
      Home: this.body.firstElementChild,
      End: this.body.lastElementChild,
    }[event.key];
    if (!target) return;
    event.preventDefault();
    target.querySelector("button")?.focus();
  }
}
