// As much of the GraphQL schema as completion needs.

import { execute } from "./transport.js";

/** @typedef {{kind: string, name: string | null, ofType?: TypeReference | null}} TypeReference */
/**
 * @typedef {{name: string, type: TypeReference, args?: Member[]}} Member A field, an argument, or a field of an input.
 */
/**
 * @typedef {{name: string, fields: Member[] | null, inputFields: Member[] | null, enumValues: {name: string}[] |
 * null}} Type
 */
/**
 * @typedef {{types: Map<string, Type>, roots: Record<string, string | undefined>}} Schema `roots` has the type of each
 * kind of operation.
 */

const INTROSPECTION = `
  {
    __schema {
      queryType { name }
      subscriptionType { name }
      types {
        name
        fields { name type { ...Reference } args { name type { ...Reference } } }
        inputFields { name type { ...Reference } }
        enumValues { name }
      }
    }
  }
  fragment Reference on __Type { kind name ofType { kind name ofType { kind name ofType { kind name } } } }`;

/** @param {AbortSignal} signal @returns {Promise<Schema>} */
export async function loadSchema(signal) {
  const { data } = await execute({ query: INTROSPECTION, variables: "" }, signal);
  /** @type {{types: Type[], queryType: {name: string}, subscriptionType: {name: string} | null}} */
  const { types, queryType, subscriptionType } = data.__schema;
  return {
    types: new Map(types.map((type) => [type.name, type])),
    roots: { query: queryType.name, subscription: subscriptionType?.name },
  };
}

/**
 * The name of the type within any lists.
 * @param {TypeReference | null | undefined} type
 * @returns {string}
 */
export function nameOf(type) {
  return type ? (type.name ?? nameOf(type.ofType)) : "";
}

/**
 * As a schema writes it, such as `[String!]`.
 * @param {TypeReference | null | undefined} type
 * @returns {string}
 */
export function writeType(type) {
  if (type?.kind === "NON_NULL") return `${writeType(type.ofType)}!`;
  return type?.kind === "LIST" ? `[${writeType(type.ofType)}]` : (type?.name ?? "");
}
