// The start of the page, and the way from an address to its view.

import { apiUrl } from "./api.js";
import { byId, el, heading } from "./dom.js";
import { addressOf, takeAddress } from "./route.js";
import { loadCatalog } from "./shell/catalog.js";
import { startHeader } from "./shell/header.js";
import { startHealth } from "./shell/health.js";
import { startNotices } from "./shell/notices.js";
import { closePanel } from "./shell/panel.js";
import { startTheme } from "./shell/theme.js";
import { startLogin } from "./shell/login.js";
import { showErrors } from "./views/errors.js";
import { showGraphql } from "./views/graphql.js";
import { showLookups } from "./views/lookups.js";
import { showOverview } from "./views/overview.js";
import { showPrograms } from "./views/programs.js";
import { showSearch } from "./views/search.js";
import { showSetAside } from "./views/set-aside.js";
import { showTable } from "./views/table.js";
import { showTables } from "./views/tables.js";

/** @import { View, Visit } from "./types.js" */

/** Each view's title and function, by its name in the address. @type {Map<string, [string, View]>} */
const VIEWS = new Map([
  ["overview", ["Overview", showOverview]],
  ["tables", ["Tables", (visit) => (visit.item ? showTable(visit) : showTables(visit))]],
  ["programs", ["Programs", showPrograms]],
  ["errors", ["Errors", showErrors]],
  ["set-aside", ["Rows set aside", showSetAside]],
  ["lookups", ["Lookups", showLookups]],
  ["search", ["Search", showSearch]],
  ["graphql", ["GraphQL", showGraphql]],
]);

let currentVisit = new AbortController();

/** @param {Visit} visit */
function showNotFound({ element }) {
  const back = el("a", { href: addressOf("overview"), class: "link" }, "Go to the overview");
  element.append(heading("No such page", "The dashboard has no view at this address."), back);
}

async function navigate() {
  currentVisit.abort();
  currentVisit = new AbortController();
  const { signal } = currentVisit;
  const { view, item, query } = takeAddress();
  const [title, show] = VIEWS.get(view) ?? ["No such page", showNotFound];

  document.title = `${item || title} · supra-indexer`;
  document.body.dataset.view = view;
  for (const link of byId("views").querySelectorAll("a")) {
    link.setAttribute("aria-current", link.hash === addressOf(view) ? "page" : "false");
  }
  closePanel();
  scrollTo(0, 0);
  /** @type {HTMLInputElement} */ (byId("search-text")).value = view === "search" ? (query.get("q") ?? "") : "";
  const element = byId("view");
  const hadFocus = element.contains(document.activeElement);
  element.replaceChildren(el("p", { class: "card placeholder" }, "Loading…"));
  // The link that was followed is gone, and the next Tab should not begin at the top of the page.
  if (hadFocus) element.focus({ preventScroll: true });

  const catalog = await loadCatalog(signal);
  if (!catalog) return;
  byId("programs-link").hidden = !catalog.lists.some(({ path }) => path === "/programs");
  byId("graphql-link").hidden = !catalog.has_graphql;
  element.replaceChildren();
  show({ element, catalog, item, query, signal, reload: navigate });
}

function start() {
  startTheme();
  startLogin();
  startHeader();
  startNotices();
  startHealth();
  byId("licence").setAttribute("href", apiUrl("/_dashboard/vendor/LICENSE.txt"));
  addEventListener("hashchange", navigate);
  navigate();
}

if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
else start();
