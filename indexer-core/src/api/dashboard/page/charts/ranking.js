// The chart of a rollup without periods: its greatest rows, as bars.

import { get } from "../api.js";
import { el, fillFrom, isolated, setText, visible } from "../dom.js";
import { exactText, formatRounded } from "../format.js";
import { shortText } from "../list/cells.js";
import { changed, findColumn, onlyFilters } from "../list/query.js";
import { keepCurrent } from "../polling.js";
import { pathOf } from "../shell/catalog.js";
import { ChartCard } from "./canvas.js";
import { chosenMeasure, measureMenu, measuresOf } from "./measures.js";

/** @import { Page, Row, Table } from "../types.js" */
/** @import { ChangeQuery, TableChart } from "./table-chart.js" */

const BARS = 8;

/** @param {Table} table @param {ChangeQuery} changeQuery @returns {TableChart} */
export function rankingChart(table, changeQuery) {
  const card = new ChartCard("ranking");
  const list = card.plot.appendChild(el("ol"));
  const all = measuresOf(table).map(({ column }) => column);
  // An index is the author's word on what the table is ranked by, and keeps the query quick.
  const columns = [...new Set([...all.filter((name) => findColumn(table, name)?.indexed), ...all])];
  const measureOf = (/** @type {URLSearchParams} */ query) => chosenMeasure(columns, query) ?? "";
  return {
    element: card.element,
    subject: (query) => `${measureOf(query)} ${onlyFilters(query)}`,
    follow(query, signal) {
      const measure = measureOf(query);
      setText(card.title, `Greatest ${measure}`);
      fillFrom(card.menus, columns, () => measureMenu("Ranked by", columns, measure, changeQuery));
      const greatest = changed(onlyFilters(query), { sort: `-${measure}`, limit: String(BARS) });
      keepCurrent({
        signal,
        load: () => get(pathOf(table), greatest, signal),
        show: (/** @type {Page} */ { data }) => {
          const rows = data.filter((row) => row[measure] !== null);
          const longest = Math.max(...rows.map((row) => Math.abs(Number(row[measure]))));
          fillFrom(list, [rows, measure], () => rows.map((row) => bar(table, row, measure, longest)));
          card.say(rows.length ? "" : "No rows to draw");
        },
        fail: (error) => card.fail(error),
      });
    },
  };
}

/** @param {Table} table @param {Row} row @param {string} measure @param {number} longest */
function bar(table, row, measure, longest) {
  const value = Number(row[measure]);
  const key = table.key.map((column) => row[column]);
  const length = el("span", { class: value < 0 ? "bar negative" : "bar" });
  length.style.width = `${longest ? (100 * Math.abs(value)) / longest : 0}%`;
  return el(
    "li",
    { title: visible(`${key.map((part) => exactText(part)).join(" · ")}: ${exactText(row[measure])}`) },
    isolated(key.map(shortText).join(" · ")),
    el("span", {}, length),
    el("span", { class: "numeric" }, formatRounded(value)),
  );
}
