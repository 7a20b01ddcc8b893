// What may be typed at a place in a GraphQL document.

import { nameOf, writeType } from "./schema.js";
import { endsInProse, tokensOf } from "./tokens.js";

/** @import { Member, Schema } from "./schema.js" */

/** @typedef {{name: string, detail: string, suffix: string}} Suggestion The suffix is typed after the name. */

/**
 * What one open bracket encloses.
 * @typedef {object} Scope
 * @property {"document" | "variables" | "selection" | "input" | "list"} kind An input is arguments, or an object among
 * them.
 * @property {Member[]} members The names that it may have.
 * @property {Member} [member] The last of those that was typed.
 * @property {string} type That of what a bracket would open next.
 */

/**
 * @param {Schema} schema
 * @param {string} before All text before the caret.
 * @returns {{prefix: string, suggestions: Suggestion[]}}
 */
export function complete(schema, before) {
  const [prefix] = /\w*$/.exec(before.slice(-200)) ?? [""];
  if (endsInProse(before)) return { prefix, suggestions: [] };
  const tokens = tokensOf(before.slice(0, before.length - prefix.length));
  const all = suggest(schema, scopeAfter(schema, tokens), tokens.at(-1));
  const placeIn = (/** @type {Suggestion} */ { name }) => name.toLowerCase().indexOf(prefix.toLowerCase());
  return { prefix, suggestions: [...all.filter((it) => placeIn(it) === 0), ...all.filter((it) => placeIn(it) > 0)] };
}

/**
 * The innermost bracket that is open after `tokens`.
 * @param {Schema} schema
 * @param {string[]} tokens
 */
function scopeAfter(schema, tokens) {
  /** @type {Scope[]} */
  const open = [{ kind: "document", members: [], type: schema.roots.query ?? "" }];
  tokens.forEach((token, position) => {
    const scope = open[open.length - 1];
    if (["{", "(", "["].includes(token)) open.push(opened(schema, scope, token));
    else if (["}", ")", "]"].includes(token)) open.length = Math.max(1, open.length - 1);
    else if (/^\w/.test(token)) noteName(schema, scope, token, tokens[position - 1]);
  });
  return open[open.length - 1];
}

/** @param {Schema} schema @param {Scope} outer @param {string} bracket @returns {Scope} */
function opened({ types }, outer, bracket) {
  const type = types.get(outer.type);
  if (outer.kind === "variables" || (bracket === "(" && outer.kind === "document"))
    return { kind: "variables", members: [], type: "" };
  if (bracket === "(") return { kind: "input", members: outer.member?.args ?? [], type: "" };
  if (bracket === "[") return { kind: "list", members: [], type: outer.type };
  if (outer.kind === "input" || outer.kind === "list")
    return { kind: "input", members: type?.inputFields ?? [], type: "" };
  return { kind: "selection", members: type?.fields ?? [], type: "" };
}

/** @param {Schema} schema @param {Scope} scope @param {string} name @param {string | undefined} previous */
function noteName({ roots, types }, scope, name, previous) {
  const isValue = scope.kind === "list" || (scope.kind === "input" && previous === ":");
  if (isValue || previous === "$") return;
  if (previous === "on" && types.has(name)) {
    scope.type = name;
  } else if (scope.kind === "document") {
    if (Object.hasOwn(roots, name) && (previous === undefined || previous === "}")) scope.type = roots[name] ?? "";
  } else {
    scope.member = scope.members.find((member) => member.name === name);
    scope.type = nameOf(scope.member?.type);
  }
}

/** @param {Schema} schema @param {Scope} scope @param {string | undefined} previous @returns {Suggestion[]} */
function suggest({ types }, scope, previous) {
  const words = (/** @type {string[]} */ names, detail = "") => names.map((name) => ({ name, detail, suffix: "" }));
  const typesWith = (/** @type {(type: import("./schema.js").Type) => unknown} */ test) =>
    words([...types.values()].filter((type) => test(type) && !type.name.startsWith("__")).map(({ name }) => name));

  if (previous === "$" || previous === "@") return [];
  if (previous === "on" && !scope.member) return typesWith((type) => type.fields);
  if (scope.kind === "variables") return previous === ":" || previous === "[" ? typesWith((type) => !type.fields) : [];
  if (scope.kind === "document")
    return previous === undefined || previous === "}" ? words(["query", "subscription", "fragment"]) : [];
  if (scope.kind === "list" || (scope.kind === "input" && previous === ":")) {
    const values =
      scope.type === "Boolean" ? ["true", "false"] : (types.get(scope.type)?.enumValues ?? []).map(({ name }) => name);
    return words(values, scope.type);
  }
  return scope.members.map(({ name, type }) => ({
    name,
    detail: writeType(type),
    suffix: scope.kind === "input" ? ": " : "",
  }));
}
