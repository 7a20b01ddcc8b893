// Stands in for a program's tables, so that `client.ts` can be checked by itself.

export const TABLES = {
  swap: {
    kind: "event",
    key: ["block_height", "event_index"],
    references: { pool: "pool" },
    columns: {
      block_height: { type: "integer", nullable: false },
      event_index: { type: "integer", nullable: false },
      pair: { type: "string", nullable: false },
      route: { type: "json", nullable: false },
      tx_sender: { type: "address", nullable: true },
    },
  },
  pool: {
    kind: "entity",
    key: ["pair"],
    references: {},
    columns: {
      pair: { type: "string", nullable: false },
      volume: { type: "big_integer", nullable: false },
    },
  },
} as const;

export const ACTIVITY_TABLES = ["swap"] as const;

export interface JsonColumns {
  "swap.route": ReadonlyArray<{ pool: string }>;
}
