// Requests to the server that sent this page.
"use strict";

const RETRY_MS = 2000;

/** A reply with an error status, as opposed to no reply. */
class ApiError extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** The page may be mounted under a prefix. @param {string} path */
function apiUrl(path) {
  return `${location.origin}${location.pathname.replace(/\/$/, "")}/${path}`;
}

/**
 * A successful reply, after asking for a token if the server wants one.
 * @param {string} path
 * @param {() => AbortSignal} signal Called for each try, so that a timeout leaves out the typing.
 * @param {Record<string, string>} [headers]
 * @returns {Promise<Response>}
 */
async function request(path, signal, headers = {}) {
  for (;;) {
    const token = currentToken();
    const response = await fetch(apiUrl(path), {
      signal: signal(),
      cache: "no-store",
      headers: token ? { ...headers, Authorization: `Bearer ${token}` } : headers,
    });
    if (response.ok) return response;
    const body = await response.json().catch(() => null);
    if (response.status !== 401) {
      throw new ApiError(response.status, body?.error ?? `The server answered ${response.status}.`);
    }
    if (token === currentToken()) await askForToken();
  }
}

/** Whether the same request would fail again. @param {unknown} error */
function isRefusal(error) {
  return error instanceof ApiError && error.status < 500 && ![408, 429].includes(error.status);
}

/** @param {unknown} error */
function explain(error) {
  return error instanceof ApiError ? error.message : "The server does not answer.";
}

/**
 * Fetches JSON, and keeps trying through an outage.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {(message: string) => void} report Told of each failure.
 * @returns {Promise<any>} Null if the request was refused or abandoned.
 */
async function load(path, signal, report) {
  while (!signal.aborted) {
    try {
      return parseJson(await (await request(path, () => signal)).text());
    } catch (error) {
      if (signal.aborted) break;
      report(isRefusal(error) ? explain(error) : `${explain(error)} (trying again)`);
      if (isRefusal(error)) break;
      await pause(RETRY_MS);
    }
  }
  return null;
}

/**
 * Raw chain JSON can hold integers beyond 2^53; keep their digits where the browser can.
 * @param {string} text
 * @returns {any}
 */
function parseJson(text) {
  const { rawJSON } = /** @type {{rawJSON?: (source: string) => unknown}} */ (JSON);
  if (!rawJSON || !/[:,[]\s*-?\d{16}/.test(text)) return JSON.parse(text);
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const keepDigits = (_key, value, { source = "" } = {}) =>
    /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? rawJSON(source) : value;
  return JSON.parse(text, keepDigits);
}

/** @param {number} ms @returns {Promise<void>} */
function pause(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
