// A view as code that gets the same rows. A value from the chain is only ever a literal in it.

import { apiUrl, currentToken } from "../api.js";
import { visible } from "../dom.js";
import { parsePeriod } from "../format.js";
import { apiQuery, filtersOf, findColumn, namesIn, sortTermsOf } from "../list/query.js";
import { findTable, pathOf } from "../shell/catalog.js";

/** @import { Catalog, Column, Table } from "../types.js" */
/** @import { Filter } from "../list/query.js" */

/**
 * An object of the code. Each member is the text of a literal, or another object.
 * @typedef {Map<string, any>} Members
 */

/**
 * The token is left to a variable, so that the line can be shared.
 * @param {Table} table
 * @param {URLSearchParams} query
 */
export function curlLine(table, query) {
  const header = currentToken() ? ' -H "Authorization: Bearer $INDEXER_API_TOKEN"' : "";
  return `curl${header} '${apiUrl(pathOf(table), apiQuery(table, query)).replaceAll("'", "%27")}'`;
}

/** @param {Catalog} catalog @param {Table} table @param {URLSearchParams} query */
export function typescriptCall(catalog, table, query) {
  /** @type {Members} */
  const options = new Map();
  const filters = filtersOf(table, query);
  for (const filter of filters) addFilter(options, catalog, table, filter);
  const single = filters
    .filter(({ operator }) => operator !== "in")
    .map(({ column, operator }) => `${column} ${operator}`);
  const warning = "// This gives more rows than the view: the client takes each operator only once for a column.";
  const parameters = apiQuery(table, query);
  // The client's types have each name in the letter case of its column.
  const select = namesIn(parameters, "select").map((name) => findColumn(table, name)?.name ?? name);
  const sort = sortTermsOf(table, parameters).map(
    ({ name, column, isDescending }) => (isDescending ? "-" : "") + (column?.name ?? name),
  );
  for (const [option, names] of Object.entries({ select, sort })) {
    if (names.length) options.set(option, `[${names.map(string).join(", ")}]`);
  }
  for (const name of ["order", "after", "before"]) {
    const value = parameters.get(name)?.trim();
    if (value) options.set(name, string(name === "order" ? value.toLowerCase() : value));
  }
  options.set("limit", String(Number(parameters.get("limit"))));

  const access = isPlainName(table.name) ? `.${table.name}` : `[${string(table.name)}]`;
  return [
    'import { createClient } from "./client.js";',
    "",
    `const { tables } = createClient(${string(apiUrl(""))}${currentToken() ? ", { token }" : ""});`,
    ...(new Set(single).size < single.length ? [warning] : []),
    `const page = await tables${access}.page(${object(options, "")});`,
  ].join("\n");
}

/** @param {Members} options @param {Catalog} catalog @param {Table} table @param {Filter} filter */
function addFilter(options, catalog, table, { column, operator, value }) {
  const reference = findColumn(table, column)
    ? undefined
    : table.references.find(({ name }) => column.toLowerCase().startsWith(`${name}.`));
  const owner = (reference && findTable(catalog, reference.table)) ?? table;
  const name = reference ? column.slice(reference.name.length + 1) : column;
  const found = findColumn(owner, name) ?? { name, type: "string" };

  let members = options;
  for (const step of [...(reference ? ["related", reference.name] : ["where"]), found.name]) {
    if (!members.has(step)) members.set(step, new Map());
    members = members.get(step);
  }
  if (operator === "null") {
    members.set(operator, String(value.trim().toLowerCase() !== "false"));
  } else if (operator === "in") {
    const earlier = members.get(operator)?.slice(1, -1);
    const values = splitList(value).map((item) => literal(found, item));
    members.set(operator, `[${[earlier ?? [], values].flat().join(", ")}]`);
  } else {
    members.set(operator, literal(found, value));
  }
}

/**
 * As the server splits it: a JSON list, or else at the commas outside of `<…>`.
 * @param {string} list
 * @returns {string[]}
 */
function splitList(list) {
  const parsed = parseOrNull(list);
  if (Array.isArray(parsed) && parsed.every((item) => typeof item === "string")) return parsed;
  const items = [""];
  let depth = 0;
  for (const character of list) {
    depth = Math.max(0, depth + Number(character === "<") - Number(character === ">"));
    if (character === "," && depth === 0) items.push("");
    else items[items.length - 1] += character;
  }
  return items.map((item) => item.trim());
}

/** @param {Column} column @param {string} value */
function literal({ name, type }, value) {
  const word = value.trim();
  const isInteger = /^[-+]?\d+$/.test(word);
  if (type === "big_integer" && isInteger) return `${BigInt(word)}n`;
  if (type === "integer" && isInteger)
    return Number.isSafeInteger(Number(word)) ? String(Number(word)) : `${BigInt(word)}n`;
  if (type === "integer" && name === "period")
    return /^\d+[smhdw]$/.test(word) ? string(word) : String(parsePeriod(word));
  if (type === "number") return String(Number(word));
  if (type === "boolean") return String(word.toLowerCase() === "true");
  if (type === "json") return visible(JSON.stringify(parseOrNull(word)));
  return string(value);
}

/** @param {string} json @returns {unknown} */
function parseOrNull(json) {
  try {
    return JSON.parse(json);
  } catch {
    return null;
  }
}

/** @param {string} text */
function string(text) {
  return visible(JSON.stringify(text));
}

/** @param {string} name */
function isPlainName(name) {
  return /^[a-z_]\w*$/i.test(name);
}

/** @param {Members} members @param {string} indent @returns {string} */
function object(members, indent) {
  const inner = `${indent}  `;
  const texts = [...members].map(
    ([name, value]) =>
      `${isPlainName(name) ? name : string(name)}: ${typeof value === "string" ? value : object(value, inner)}`,
  );
  const isFlat = indent !== "" && [...members.values()].every((value) => typeof value === "string");
  return isFlat ? `{ ${texts.join(", ")} }` : `{\n${texts.map((text) => `${inner}${text},\n`).join("")}${indent}}`;
}
