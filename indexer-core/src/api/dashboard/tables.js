// The view of event tables.

// These go last, so that the event's own fields are seen first.
const TRAILING_COLUMNS = ["tx_hash", "tx_sender", "type_args"];

/** @param {HTMLElement} view @param {Route} route */
async function showTables(view, route) {
  // Changing tables removes the link that had the focus; its replacement gets it back.
  const focusLost = document.activeElement === document.body;
  const placeholder = el("p", { class: "card placeholder" }, "Loading…");
  view.append(placeholder);
  const reply = await load("events", route.signal, (text) => setText(placeholder, text));
  if (!reply || route.signal.aborted) return;
  /** @type {Table[]} */
  const tables = reply.data;
  if (tables.length === 0) return setText(placeholder, "This indexer has no event tables.");

  const table = route.item ? tables.find(({ name }) => name === route.item) : tables[0];
  const links = tables.map(({ name }) =>
    el("a", { href: `#/tables/${name}`, "aria-current": String(name === table?.name) }, name),
  );
  view.prepend(el("nav", { class: "tabs", "aria-label": "Tables" }, ...links));
  if (!table) return setText(placeholder, `There is no table named ${route.item}.`);
  if (focusLost && route.item) links[tables.indexOf(table)].focus();

  /** @param {Column} column */
  const rank = (column) => TRAILING_COLUMNS.indexOf(column.name);
  const source = {
    label: table.name,
    path: `events/${table.name}`,
    columns: [...table.columns].sort((a, b) => rank(a) - rank(b)),
    empty: "No events yet. They will appear here as they are indexed.",
    /** @param {Row} row */
    open: (row) => showDetail(`${table.name} at block ${row.block_height}`, row),
    live: true,
    filterable: true,
  };
  placeholder.replaceWith(heading(table.name, table.event), new Listing(source, route).element);
}
