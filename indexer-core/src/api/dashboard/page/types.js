// The shapes of the server's replies, and what every view is given.

/** @typedef {"plain" | "good" | "busy" | "warning" | "bad"} Tone */
/** @typedef {Record<string, any>} Row */
/** @typedef {{data: Row[], next: string | null, previous?: string | null, pruned_through?: number, pending_indexes?: string[]}} Page */
/** @typedef {{name: string, type: string, nullable?: boolean, indexed?: boolean}} Column */
/** @typedef {{name: string, table: string, columns: string[]}} Reference */
/** @typedef {{column: string, function: string, value: string}} Formula */

/**
 * A table under `/tables`, or one of the library's own lists.
 * @typedef {object} Table
 * @property {string} name
 * @property {"event" | "entity" | "rollup" | "table" | "view" | "internal"} kind
 * @property {string} noun What one row is. It tells calls from events, and lookups from entities.
 * @property {string[]} key
 * @property {Column[]} columns
 * @property {string[]} built_in The columns that the library fills.
 * @property {Reference[]} references
 * @property {string} [event]
 * @property {string} [writer] The worker that fills it.
 * @property {number[]} [periods]
 * @property {Formula[]} [formulas]
 * @property {string} [path] The route of a list.
 */

/** @typedef {{tables: Table[], lists: Table[], has_graphql: boolean}} Catalog */

/**
 * @typedef {object} Summary
 * @property {string} words
 * @property {Tone} tone
 * @property {string | null} [cause]
 * @property {string | null} [help]
 * @property {{table: string, block_height: number, event_index: number} | null} [event]
 */

/**
 * A figure that is not known is null.
 * @typedef {object} Worker
 * @property {string} name
 * @property {"collector" | "lookup" | "projection" | "rebuild" | "sink"} role
 * @property {Summary} summary
 * @property {number | null} block_height
 * @property {number | null} blocks_behind
 * @property {number | null} share_done
 * @property {number | null} events_per_second
 * @property {number | null} seconds_left
 * @property {string | null} [event_type]
 * @property {number | null} [pruned_through]
 * @property {{rows: number, help: string}} [errors]
 * @property {string[]} [inputs]
 * @property {number} [blocks_behind_inputs]
 * @property {{rows: number, reason: string, help: string}} [set_aside]
 */

/**
 * @typedef {object} Overview
 * @property {string} chain
 * @property {string | null} chain_id
 * @property {number | null} newest_block
 * @property {number | null} last_block
 * @property {{words: string, tone: Tone} | null} stream
 * @property {Summary} summary
 * @property {boolean} has_ended
 * @property {number | null} most_blocks_behind
 * @property {Worker[]} workers
 * @property {{table: string, period: string | null, window: string}[]} keep
 * @property {string[]} notices
 */

/**
 * One stay at the address `#/VIEW/ITEM?QUERY`.
 * @typedef {object} Visit
 * @property {HTMLElement} element What the view fills.
 * @property {Catalog} catalog
 * @property {string} item
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal Fires when the user leaves.
 * @property {() => void} reload Shows the address anew, with a new catalog.
 */

/** @typedef {(visit: Visit) => void} View */

export {};
