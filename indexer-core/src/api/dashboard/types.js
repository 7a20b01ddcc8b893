// The shapes of the API's replies.

/**
 * @typedef {object} Live
 * @property {string} activity
 * @property {string | null} reason
 * @property {number} lag_blocks
 * @property {number} share_done
 * @property {number} events
 * @property {number} events_per_second
 * @property {number | null} seconds_left
 */

/**
 * @typedef {object} Problem
 * @property {string} reason
 * @property {{table: string, block_height: number, event_index: number} | null} event
 */

/**
 * A collector or a projection.
 * @typedef {object} Entry
 * @property {string} name
 * @property {"ok" | "behind" | "rebuilding" | "outdated" | "waiting" | "blocked" | "failing" | "stopped"} state
 * @property {number | null} block_height
 * @property {Problem | null} problem
 * @property {Live | null} live
 * @property {string | null} [event_type]
 * @property {number} [unresolved_errors]
 * @property {number | null} [version]
 * @property {string[]} [inputs]
 * @property {number} [lag_blocks]
 */

/**
 * @typedef {object} Status
 * @property {"supra" | "sui" | "solana"} chain
 * @property {string | null} chain_id
 * @property {number | null} tip_height
 * @property {"off" | "down" | "flowing"} node_stream
 * @property {boolean} ready
 * @property {string[]} reasons
 * @property {string[]} warnings
 * @property {Entry[]} collectors
 * @property {Entry[]} projections
 */

/** @typedef {{name: string, type: string, indexed?: boolean}} Column */
/** @typedef {{name: string, event: string, columns: Column[]}} Table */
/** @typedef {Record<string, any>} Row */
