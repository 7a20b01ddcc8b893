// GraphQL's requests: a query over HTTP, and a subscription over a WebSocket.

import { ApiError, apiUrl, authorization, currentToken, parseJson } from "../api.js";

/** @typedef {{query: string, variables: string}} Request Its variables are JSON, or empty. */
/** @typedef {{data?: any, errors?: unknown[]}} Reply */

/**
 * The variables go as they were typed, so that no number is rounded.
 * @param {Request} request
 */
function toJson({ query, variables }) {
  if (variables) JSON.parse(variables);
  return `{"query":${JSON.stringify(query)},"variables":${variables || "null"}}`;
}

/** @param {Request} request @param {AbortSignal} signal @returns {Promise<Reply>} */
export async function execute(request, signal) {
  const headers = { ...authorization(), "Content-Type": "application/json" };
  const response = await fetch(apiUrl("/graphql"), { method: "POST", body: toJson(request), headers, signal });
  if (!response.headers.get("Content-Type")?.includes("json")) {
    throw new ApiError(response.status);
  }
  return parseJson(await response.text());
}

/**
 * Gives each result to `onData`, until the signal fires or the server ends it.
 * @param {Request} request
 * @param {AbortSignal} signal
 * @param {(reply: Reply) => void} onData
 * @returns {Promise<Reply | null>} The errors with which the server has ended it, if any.
 */
export function subscribe(request, signal, onData) {
  const payload = toJson(request);
  const socket = new WebSocket(apiUrl("/graphql").replace(/^http/, "ws"), "graphql-transport-ws");
  const token = currentToken();
  signal.addEventListener("abort", () => socket.close());
  return new Promise((resolve, reject) => {
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    socket.onopen = () => socket.send(JSON.stringify({ type: "connection_init", payload: { headers } }));
    socket.onclose = ({ reason }) => reject(reason ? new ApiError(400, reason) : new Error("closed"));
    socket.onmessage = ({ data }) => {
      const message = parseJson(data);
      if (message.type === "connection_ack") socket.send(`{"type":"subscribe","id":"1","payload":${payload}}`);
      if (message.type === "ping") socket.send(JSON.stringify({ type: "pong" }));
      if (message.type === "next") onData(message.payload);
      if (message.type === "error") resolve({ errors: message.payload });
      if (message.type === "complete") resolve(null);
    };
  });
}
