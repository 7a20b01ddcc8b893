// The view of ingestion errors.

/** @param {HTMLElement} view @param {Route} route */
function showErrors(view, route) {
  const source = {
    label: "Ingestion errors",
    path: "errors",
    columns: [
      { name: "collector", type: "string" },
      { name: "block_height", type: "integer" },
      { name: "event_index", type: "integer" },
      { name: "reason", type: "string" },
      { name: "resolved", type: "boolean" },
      { name: "tx_hash", type: "string" },
    ],
    empty: "No ingestion errors.",
    /** @param {Row} row */
    open: (row) => showDetail(`Error of ${row.collector} at block ${row.block_height}`, row),
    filterable: true,
  };
  view.append(
    heading(source.label, "Events that could not be stored. Open one to see its raw event."),
    new Listing(source, route).element,
  );
}
