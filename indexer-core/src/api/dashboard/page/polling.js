// Keeping something current, by asking for it again and again.

import { hasStatus, isRefusal } from "./api.js";

const RETRY_MS = 1500;
/** A request that is still open after this long is reported. */
const SLOW_MS = 2500;
/** The wait is at least this many times as long as the request took, so that an open page spares the database. */
const REST_FACTOR = 10;

/**
 * @template T
 * @typedef {object} Poll
 * @property {AbortSignal} signal
 * @property {() => Promise<T>} load
 * @property {(value: T, waitMs: number) => void} show
 * @property {(error: unknown) => void} fail Is told of each failure. After a refusal no request follows.
 * @property {() => void} [slow]
 * @property {() => boolean} [isPaused] While it is, nothing is asked for.
 * @property {number} [intervalMs] The least wait between two requests.
 */

/**
 * Asks until the signal fires, but not while the tab is hidden.
 * @template T
 * @param {Poll<T>} poll
 */
export async function keepCurrent({ signal, load, show, fail, slow, isPaused, intervalMs = 1000 }) {
  while (!signal.aborted) {
    const began = performance.now();
    const rest = () => Math.max(intervalMs, REST_FACTOR * (performance.now() - began));
    const slowTimer = setTimeout(() => signal.aborted || slow?.(), SLOW_MS);
    const [outcome] = await Promise.allSettled([load()]);
    clearTimeout(slowTimer);
    if (signal.aborted) return;

    let waitMs = rest();
    if (outcome.status === "fulfilled") {
      show(outcome.value, waitMs);
    } else {
      fail(outcome.reason);
      if (isRefusal(outcome.reason)) return;
      // Only a query that has run out of time has cost the database anything.
      if (!hasStatus(outcome.reason, 504)) waitMs = RETRY_MS;
    }
    await pause(waitMs);
    while (isPaused?.() && !signal.aborted) await pause(intervalMs);
    await untilVisible();
  }
}

/** @param {number} ms @returns {Promise<void>} */
export function pause(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

async function untilVisible() {
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}
