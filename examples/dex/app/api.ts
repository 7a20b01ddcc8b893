// The indexer's API. Another address can be given as in `/?api=https://example.com`.

import { createClient } from "./client.js";

const url = new URLSearchParams(location.search).get("api") ?? "http://localhost:8080";

export const { tables, activity } = createClient(url);

/** The key of a pool. */
export interface Pool {
  pair_x: string;
  pair_y: string;
  curve: string;
}
