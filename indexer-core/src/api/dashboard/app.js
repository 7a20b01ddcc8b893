// Start-up, navigation and the status poll.

const POLL_MS = 1000;
const POLL_TIMEOUT_MS = 10000;

/**
 * @typedef {object} Route What follows `#/VIEW` in the address: `/ITEM?FILTERS`.
 * @property {string} item
 * @property {URLSearchParams} filters
 * @property {AbortSignal} signal Fires when the user leaves.
 */

let currentVisit = new AbortController();

function navigate() {
  currentVisit.abort();
  currentVisit = new AbortController();
  const [, name, item = "", query] = /^#\/(\w+)(?:\/(\w*))?(?:\?(.*))?$/.exec(location.hash) ?? [];
  const show = new Map([
    ["tables", showTables],
    ["errors", showErrors],
    ["programs", showPrograms],
  ]).get(name);

  const current = show ? name : "overview";
  document.title = `${capitalised(current)} · supra-indexer`;
  for (const link of byId("views").querySelectorAll("a")) {
    link.setAttribute("aria-current", link.hash === `#/${current}` ? "page" : "false");
  }
  byId("overview").hidden = Boolean(show);
  /** @type {HTMLDialogElement} */ (byId("detail")).close();
  byId("view").replaceChildren();
  show?.(byId("view"), { item, filters: new URLSearchParams(query), signal: currentVisit.signal });
}

/** @param {Status} status */
function showHealth({ ready, chain, collectors }) {
  setBadge(byId("health"), ready ? "Ready" : "Not ready", ready ? "good" : "warn");
  setNote(byId("outage"), "");
  byId("programs-link").hidden = chain !== "solana";
  const errors = collectors.reduce((sum, entry) => sum + (entry.unresolved_errors ?? 0), 0);
  setNote(byId("error-count"), errors ? COMPACT.format(errors) : "");
}

/** @param {unknown} error */
function showOutage(error) {
  setBadge(byId("health"), error instanceof ApiError ? "Unavailable" : "Disconnected", "bad");
  setNote(byId("outage"), `${explain(error).replace(/\.$/, "")}. Trying again every second.`);
}

async function pollStatus() {
  for (;;) {
    try {
      const response = await request("status", () => AbortSignal.timeout(POLL_TIMEOUT_MS));
      const status = await response.json();
      showHealth(status);
      showOverview(status);
      // A plain link cannot carry the token.
      byId("links").hidden = Boolean(currentToken());
    } catch (error) {
      showOutage(error);
    }
    byId("overview").classList.toggle("stale", !byId("outage").hidden);
    await pause(POLL_MS);
  }
}

document.addEventListener("DOMContentLoaded", () => {
  startTheme();
  byId("openapi").setAttribute("href", apiUrl("openapi.json"));
  byId("metrics").setAttribute("href", apiUrl("metrics"));
  addEventListener("hashchange", navigate);
  navigate();
  pollStatus();
});
