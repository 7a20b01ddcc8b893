// The buttons that go from page to page. Each page begins right beside the rows that are shown, so none is missed.

import { button, el, setText } from "../dom.js";
import { counted, formatCount } from "../format.js";
import { changed, firstPage, isFirstPage } from "./query.js";

/** @import { Page, Table } from "../types.js" */

export class Pager {
  /** @param {Table} table @param {(query: URLSearchParams) => void} go */
  constructor(table, go) {
    this.table = table;
    this.go = go;
    this.count = el("span", { class: "muted" });
    this.buttons = {
      first: button("First", () => {}),
      previous: button("Previous", () => {}),
      next: button("Next", () => {}),
    };
    this.element = el("footer", {}, this.count, el("nav", { "aria-label": "Pages" }, ...Object.values(this.buttons)));
  }

  /**
   * @param {URLSearchParams} query
   * @param {Page | null} page The one whose rows are shown.
   * @param {boolean} [hasNewRows] Whether rows may have come that are not shown.
   */
  show(query, page, hasNewRows = false) {
    const first = firstPage(query);
    const isOnFirst = isFirstPage(query);
    const previous = page?.previous ?? (hasNewRows ? this.cursorOfFirstRow(query, page) : null);
    this.aim("first", isOnFirst ? null : first);
    this.aim("previous", previous ? changed(first, { before: previous }) : null);
    this.aim("next", page?.next ? changed(first, { after: page.next }) : null);

    const isWhole = isOnFirst && !page?.next;
    const count = page ? `${counted(page.data.length, "row")}${isWhole ? " in all" : " on this page"}` : "";
    const pruned =
      page?.pruned_through === undefined ? "" : `. Rows through block ${formatCount(page.pruned_through)} are pruned.`;
    const slow = page?.pending_indexes
      ? ". Filters may be slow until the backfill is over and the indexes are built."
      : "";
    setText(this.count, count + (pruned || slow));
  }

  /**
   * A disabled button would lose the focus, so it only looks that way.
   * @param {keyof Pager["buttons"]} name
   * @param {URLSearchParams | null} target
   */
  aim(name, target) {
    this.buttons[name].ariaDisabled = String(!target);
    this.buttons[name].onclick = () => target && this.go(target);
  }

  /**
   * The server gives none for a first page, but that of an event in chain order is just its key.
   * @param {URLSearchParams} query
   * @param {Page | null} page
   */
  cursorOfFirstRow(query, page) {
    const row = page?.data.at(0);
    return row && this.table.kind === "event" && !query.has("sort") ? `${row.block_height}-${row.event_index}` : null;
  }
}
