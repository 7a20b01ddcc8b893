// The overview's card of what `--keep` keeps, and what it has deleted.

import { el, fillFrom, isolated } from "../../dom.js";
import { formatCount, groupCounts } from "../../format.js";
import { addressOf } from "../../route.js";

/** @import { Overview } from "../../types.js" */

export function retentionCard() {
  const list = el("ul", { class: "retention" });
  const element = el(
    "section",
    { class: "card", id: "retention", hidden: "" },
    el("header", {}, el("h2", {}, "Retention")),
    list,
  );
  return {
    element,
    /** @param {Overview} overview */
    show(overview) {
      const lines = describe(overview);
      element.hidden = lines.length === 0;
      fillFrom(list, lines, () =>
        lines.map(([table, text]) =>
          el(
            "li",
            {},
            el("strong", {}, el("a", { href: addressOf("tables", table) }, isolated(table))),
            el("span", {}, text),
          ),
        ),
      );
    },
  };
}

/**
 * A table's name and a sentence, for each rule and each table that is pruned.
 * @param {Overview} overview
 * @returns {[string, string][]}
 */
function describe({ keep, workers }) {
  const pruned = new Map(
    workers.flatMap(({ name, pruned_through: through }) => (typeof through === "number" ? [[name, through]] : [])),
  );
  /** @param {string} table */
  const deleted = (table) =>
    pruned.has(table) ? `Rows through block ${formatCount(pruned.get(table))} are deleted.` : "Nothing is deleted yet.";

  /** @type {[string, string][]} */
  const lines = keep.map(({ table, period, window }) => [
    table,
    period
      ? `Keeps its ${period} periods for ${window}.`
      : `Keeps the newest ${groupCounts(window)}. ${deleted(table)}`,
  ]);
  for (const table of pruned.keys()) {
    if (!keep.some((rule) => rule.table === table))
      lines.push([table, `${deleted(table)} This process has no rule for it.`]);
  }
  return lines;
}
