// The form that adds and edits filters, and a chip for each one in force.

import { button, el, fillFrom, isolated, setMessage, visible } from "../dom.js";
import { findTable } from "../shell/catalog.js";
import { describeFailure } from "../shell/health.js";
import { shortText } from "./cells.js";
import { filtersOf, withFilter, withoutFilters } from "./query.js";

/** @import { Catalog, Column, Table } from "../types.js" */
/** @import { Listing } from "./listing.js" */
/** @import { Filter } from "./query.js" */

/** What the menu calls each operator. The API has the last two as `null=true` and `null=false`. */
const OPERATORS = new Map([
  ["eq", "="],
  ["ne", "≠"],
  ["gt", ">"],
  ["gte", "≥"],
  ["lt", "<"],
  ["lte", "≤"],
  ["in", "is one of"],
  ["prefix", "begins with"],
  ["null", "is null"],
  ["not-null", "is not null"],
]);

/** @type {Record<string, string | undefined>} */
const VALUE_HINTS = {
  boolean: "true or false",
  time: "2026-01-31 12:00 or -24h",
  address: "0x…",
  big_integer: "integer",
  string: "text",
};

/** @param {Column} column @param {string} operator */
function applies({ type, nullable }, operator) {
  if (operator.endsWith("null")) return Boolean(nullable);
  if (operator === "prefix") return ["string", "address", "pubkey"].includes(type);
  return type !== "json" || operator === "eq" || operator === "ne";
}

/**
 * Its operator as the menu has it.
 * @param {Filter} filter
 */
function menuOperator({ operator, value }) {
  return operator === "null" && value.trim().toLowerCase() === "false" ? "not-null" : operator;
}

export class FilterBar {
  /**
   * @param {Catalog} catalog
   * @param {Table} table
   * @param {Column[]} columns
   * @param {Pick<Listing, "go" | "goIfAccepted">} list
   */
  constructor(catalog, table, columns, list) {
    const related = table.references.flatMap(({ name, table }) =>
      (findTable(catalog, table)?.columns ?? []).map((column) => ({
        ...column,
        name: `${name}.${column.name}`,
        indexed: false,
      })),
    );
    this.table = table;
    this.columns = [...columns, ...related];
    this.list = list;
    this.query = new URLSearchParams();
    /** The filter that the form will replace. @type {Filter | null} */
    this.edited = null;

    const options = this.columns.map(
      ({ name, indexed }) => new Option(visible(indexed ? `${name} (indexed)` : name), name),
    );
    this.column = el("select", { "aria-label": "Column" }, ...options);
    this.operator = el("select", { "aria-label": "Operator" });
    this.value = el("input", {
      "aria-label": "Value",
      autocomplete: "off",
      autocapitalize: "off",
      spellcheck: "false",
    });
    this.submit = el("button", {}, "Add filter");
    this.problem = el("p", { class: "problem", role: "alert", hidden: "" });
    this.chips = el("div", { class: "chips" });
    const form = el("form", {}, this.column, this.operator, this.value, this.submit);
    this.element = el("div", { class: "filters" }, form, this.problem, this.chips);

    this.column.onchange = () => this.fitToColumn(this.operator.value);
    this.operator.onchange = () => this.fitToColumn(this.operator.value);
    form.onsubmit = (event) => {
      event.preventDefault();
      this.submitEntry();
    };
    form.onkeydown = ({ key }) => {
      if (key === "Escape") this.clearEntry();
    };
    this.fitToColumn("eq");
  }

  /** @param {URLSearchParams} query */
  show(query) {
    this.query = query;
    const filters = filtersOf(this.table, query);
    fillFrom(this.chips, filters, () => filters.map((filter) => this.chip(filter)));
  }

  /** @param {string} wantedOperator */
  fitToColumn(wantedOperator) {
    const column = this.columns[this.column.selectedIndex];
    const operators = [...OPERATORS].filter(([name]) => applies(column, name));
    fillFrom(this.operator, operators, () => operators.map(([name, words]) => new Option(words, name)));
    this.operator.value = applies(column, wantedOperator) ? wantedOperator : "eq";
    this.value.disabled = this.operator.value.endsWith("null");
    const hint = this.operator.value === "in" ? "a, b, c" : (VALUE_HINTS[column.type] ?? column.type);
    this.value.placeholder = this.value.disabled ? "" : hint;
  }

  /** An entry that is refused stays, and so do the filters in force. */
  async submitEntry() {
    const column = this.column.value;
    const chosen = this.operator.value;
    const filter = chosen.endsWith("null")
      ? { column, operator: "null", value: String(chosen === "null") }
      : { column, operator: chosen, value: this.value.value };
    const others = withoutFilters(this.query, this.edited ? [this.edited] : []);
    try {
      await this.list.goIfAccepted(withFilter(this.table, others, filter));
      this.clearEntry();
    } catch (error) {
      setMessage(this.problem, describeFailure(error).cause);
      this.value.ariaInvalid = "true";
      this.value.focus();
    }
  }

  clearEntry() {
    this.edited = null;
    this.value.value = "";
    this.value.ariaInvalid = null;
    this.submit.textContent = "Add filter";
    setMessage(this.problem, "");
  }

  /** @param {Filter} filter */
  edit(filter) {
    this.clearEntry();
    this.edited = filter;
    if (this.columns.some(({ name }) => name === filter.column)) this.column.value = filter.column;
    this.fitToColumn(menuOperator(filter));
    this.value.value = this.value.disabled ? "" : filter.value;
    this.submit.textContent = "Update filter";
    (this.value.disabled ? this.operator : this.value).focus();
  }

  /** @param {Filter} filter */
  remove(filter) {
    if (this.edited?.key === filter.key) this.clearEntry();
    this.column.focus();
    this.list.go(withoutFilters(this.query, [filter]));
  }

  /** @param {Filter} filter */
  chip(filter) {
    const value = filter.operator === "null" ? "" : ` ${shortText(filter.value)}`;
    const text = `${filter.column} ${OPERATORS.get(menuOperator(filter))}${value}`;
    const edit = el(
      "button",
      { type: "button", "aria-label": `Edit filter ${text}`, title: visible(filter.value) },
      isolated(text),
    );
    edit.onclick = () => this.edit(filter);
    return el(
      "span",
      { class: "chip" },
      edit,
      button("×", () => this.remove(filter), { "aria-label": `Remove filter ${text}` }),
    );
  }
}
