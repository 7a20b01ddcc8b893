// An application's use of the types that `graphql-codegen` writes for `operations.graphql`.
import type { Tag_Bool_Exp, TagsQuery, TagsQueryVariables } from "./types.js";

export async function totals(ask: (variables: TagsQueryVariables) => Promise<TagsQuery>): Promise<[string, bigint][]> {
  const { tag } = await ask({
    where: { name: { _ilike: "G%" }, entries_aggregate: { count: { predicate: { _gt: 1 } } } },
    order: [{ entries_aggregate: { max: { block_time: "desc_nulls_last" } } }],
    distinct: ["owner"],
    least: "0",
  });
  return tag.map(({ name, entries_aggregate }) => [name, BigInt(entries_aggregate.aggregate?.sum?.amount ?? 0)]);
}

// @ts-expect-error The table has no such column.
export const misspelt: Tag_Bool_Exp = { nmae: { _eq: "gold" } };
