// Requests to the server that sent this page.

import { withQuery } from "./route.js";
import { recall, remember } from "./shell/storage.js";

/** Longer than the server takes to give up on a query. */
const TIMEOUT_MS = 20000;

let token = recall("sessionStorage", "token");

/** A reply with an error status, as opposed to no reply. */
export class ApiError extends Error {
  /** @param {number} status @param {string} [message] The server's own, if it gave one. */
  constructor(status, message) {
    super(message ?? `the server has answered ${status}; see its log, or that of its proxy`);
    this.status = status;
  }
}

/** @param {unknown} error @param {number} status */
export function hasStatus(error, status) {
  return error instanceof ApiError && error.status === status;
}

/**
 * Whether the same request would fail again.
 * @param {unknown} error
 */
export function isRefusal(error) {
  return error instanceof ApiError && error.status < 500 && ![401, 408, 429].includes(error.status);
}

export function currentToken() {
  return token;
}

/** @param {string} text */
export function setToken(text) {
  token = text;
  remember("sessionStorage", "token", text);
}

/**
 * The page may be mounted under a prefix.
 * @param {string} path
 * @param {URLSearchParams | Record<string, string>} [query]
 */
export function apiUrl(path, query = {}) {
  return withQuery(`${location.origin}${location.pathname.replace(/\/$/, "")}${path}`, query);
}

/** @param {string | null} bearer @returns {Record<string, string>} */
export function authorization(bearer = token) {
  if (!bearer) return {};
  // `fetch` sends each character of a header as one byte, and the server reads UTF-8.
  return { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(bearer))}` };
}

/**
 * The JSON of a successful reply.
 * @param {string} path
 * @param {URLSearchParams | Record<string, string>} query
 * @param {AbortSignal} signal
 * @param {Record<string, string>} [headers]
 * @returns {Promise<any>}
 */
export async function get(path, query, signal, headers = authorization()) {
  const response = await fetch(apiUrl(path, query), {
    signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
    cache: "no-store",
    headers,
  });
  if (response.ok) return parseJson(await response.text());
  const body = await response.json().catch(() => null);
  throw new ApiError(response.status, body?.error);
}

/**
 * Chain JSON can hold numbers that a float would round. They keep their digits where the browser can do that.
 * @param {string} text
 * @returns {any}
 */
export function parseJson(text) {
  const { rawJSON } = /** @type {{rawJSON?: (source: string) => unknown}} */ (JSON);
  if (!rawJSON || !/(^|[:,[])\s*-?\d{16}/.test(text)) return JSON.parse(text);
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const keepDigits = (_key, value, { source = "" } = {}) =>
    /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? rawJSON(source) : value;
  return JSON.parse(text, keepDigits);
}
