// The form that adds filters, and a chip for each one in force.

const OPERATORS = new Map([
  ["eq", "="],
  ["gt", ">"],
  ["gte", "≥"],
  ["lt", "<"],
  ["lte", "≤"],
]);

/** @type {Record<string, string | undefined>} */
const VALUE_HINTS = { boolean: "true or false", time: "2025-01-31T12:00:00Z", address: "0x…" };

/**
 * @param {Column[]} columns
 * @param {URLSearchParams} filters Changed in place.
 * @param {() => void} onChange
 */
function filterBar(columns, filters, onChange) {
  const names = columns.map(({ name, indexed }) => new Option(indexed ? `${name} (indexed)` : name, name));
  const signs = [...OPERATORS].map(([name, sign]) => new Option(sign, name));
  const column = el("select", { "aria-label": "Column" }, ...names);
  const operator = el("select", { "aria-label": "Operator" }, ...signs);
  const value = el("input", { "aria-label": "Value", autocomplete: "off", autocapitalize: "off", spellcheck: "false" });
  const form = el("form", {}, column, operator, value, el("button", {}, "Add filter"));
  const chips = el("div", { class: "chips" });

  function fitColumn() {
    const { type } = columns[column.selectedIndex];
    value.placeholder = VALUE_HINTS[type] ?? type.replace("_", " ");
    operator.disabled = type === "json";
    if (operator.disabled) operator.value = "eq";
  }

  /** @param {[string, string]} filter */
  function chip([key, wanted]) {
    const [name, comparison = "eq"] = key.split(".");
    const text = `${name} ${OPERATORS.get(comparison) ?? comparison} ${wanted}`;
    const button = el("button", { "aria-label": `Remove filter ${text}` }, isolated(text), "×");
    button.onclick = () => {
      filters.delete(key);
      column.focus();
      apply();
    };
    return button;
  }

  function apply() {
    // Filters live in the address, so that a view can be shared or reloaded.
    const query = String(filters);
    history.replaceState(null, "", location.hash.split("?")[0] + (query && `?${query}`));
    chips.replaceChildren(...[...filters].map(chip));
    onChange();
  }

  column.onchange = fitColumn;
  form.onsubmit = (event) => {
    event.preventDefault();
    filters.set(`${column.value}.${operator.value}`, value.value);
    value.value = "";
    apply();
  };
  fitColumn();
  chips.append(...[...filters].map(chip));
  return el("div", { class: "filters" }, form, chips);
}
