// The bar at the top of the page, and the links at its foot.

import { apiUrl, currentToken } from "../api.js";
import { byId, setBadge, setText } from "../dom.js";
import { formatCompact } from "../format.js";
import { addressOf } from "../route.js";
import { watchHealth } from "./health.js";

export function startHeader() {
  byId("openapi").setAttribute("href", apiUrl("/openapi.json"));
  byId("metrics").setAttribute("href", apiUrl("/metrics"));
  startSearchBox();
  watchHealth(({ summary, overview }) => {
    setBadge(byId("health"), summary);
    const errors = (overview?.workers ?? []).reduce((sum, worker) => sum + (worker.errors?.rows ?? 0), 0);
    setText(byId("error-count"), formatCompact(errors));
    byId("error-count").hidden = errors === 0;
    // A plain link cannot carry the token.
    byId("links").hidden = Boolean(currentToken());
  });
}

function startSearchBox() {
  const box = /** @type {HTMLInputElement} */ (byId("search-text"));
  byId("search").onsubmit = (event) => {
    event.preventDefault();
    const address = addressOf("search", "", { q: box.value.trim() });
    // The same search again may find rows that have come since.
    if (location.hash === address) dispatchEvent(new HashChangeEvent("hashchange"));
    else location.hash = address;
  };
  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
    if (event.key !== "/" || isTyping) return;
    event.preventDefault();
    box.select();
    box.focus();
  });
}
