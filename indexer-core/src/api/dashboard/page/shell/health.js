// The state of the indexer, which is asked for once a second and shared by the whole page.

import { ApiError, get, hasStatus } from "../api.js";
import { formatCount } from "../format.js";
import { pause } from "../polling.js";

/** @import { Overview, Summary } from "../types.js" */

/**
 * @typedef {object} Health
 * @property {Summary} summary That of the run, or why it cannot be had.
 * @property {Overview | null} overview The last that was had.
 * @property {boolean} isCurrent Whether that overview still holds.
 * @property {boolean} needsToken
 */

export const OVERVIEW_PATH = "/_dashboard/overview";
const INTERVAL_MS = 1000;
/** The server answers within four seconds, whatever its database does. */
const TIMEOUT_MS = 7000;

/** @type {Health} */
let health = { summary: { words: "connecting", tone: "plain" }, overview: null, isCurrent: false, needsToken: false };
const changes = new EventTarget();

/**
 * Calls `listener` now, and after each poll.
 * @param {(health: Health) => void} listener
 * @param {AbortSignal} [signal]
 */
export function watchHealth(listener, signal) {
  changes.addEventListener("change", () => listener(health), { signal });
  listener(health);
}

/** It goes on in a hidden tab, so as not to miss the end of a run. */
export async function startHealth() {
  for (;;) {
    const due = pause(INTERVAL_MS);
    await checkHealth();
    await due;
  }
}

export async function checkHealth() {
  try {
    /** @type {Overview} */
    const overview = await get(OVERVIEW_PATH, {}, AbortSignal.timeout(TIMEOUT_MS));
    health = { summary: overview.summary, overview, isCurrent: true, needsToken: false };
  } catch (error) {
    const needsToken = hasStatus(error, 401);
    // A process exits after its run, and what it last said stays true.
    const isCurrent = Boolean(health.overview?.has_ended) && !needsToken;
    const summary = isCurrent ? health.summary : summariseFailure(error);
    health = { summary, overview: health.overview, isCurrent, needsToken };
  }
  changes.dispatchEvent(new Event("change"));
}

/** @param {unknown} error @returns {Summary} */
function summariseFailure(error) {
  const summary = describeFailure(error);
  const lastBlock = health.overview?.last_block;
  if (error instanceof ApiError || typeof lastBlock !== "number") return summary;
  return {
    ...summary,
    cause: `${summary.cause}. It was to end at block ${formatCount(lastBlock)}, and may have done so`,
  };
}

/**
 * What a failed request means, and what to do.
 * @param {unknown} error
 * @returns {Summary & {cause: string}}
 */
export function describeFailure(error) {
  if (hasStatus(error, 401)) return { words: "needs a token", tone: "plain", cause: "the server needs its token" };
  if (health.overview?.has_ended && !(error instanceof ApiError && error.status !== 502)) {
    return {
      words: "ended",
      tone: "plain",
      cause: "the run has ended, so nothing more can be loaded; run the subcommand `serve` to go on browsing",
    };
  }
  if (error instanceof ApiError) return { words: "unavailable", tone: "bad", cause: error.message };
  return {
    words: "disconnected",
    tone: "bad",
    cause: "the server does not answer",
    help: "check that the indexer runs; if it has ended, its log says why. This page keeps trying",
  };
}
