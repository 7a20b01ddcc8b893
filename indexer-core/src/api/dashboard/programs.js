// The views of Solana programs and their transactions.

/** @param {HTMLElement} view @param {Route} route */
function showPrograms(view, route) {
  if (route.item) return showTransactions(view, route);
  const source = {
    label: "Programs",
    path: "programs",
    columns: [
      { name: "program_id", type: "string" },
      { name: "first_slot", type: "integer" },
      { name: "indexed_slot", type: "integer" },
      { name: "last_seen_slot", type: "integer" },
      { name: "last_seen_signature", type: "bytes" },
    ],
    empty: "No programs are indexed.",
    /** @param {Row} row */
    open: (row) => (location.hash = `#/programs/${row.program_id}`),
    more: "Load more",
  };
  view.append(heading("Program activity", "Open a program to see its transactions."), new Listing(source, route).element);
}

/** @param {HTMLElement} view @param {Route} route */
function showTransactions(view, route) {
  const source = {
    label: "Transactions",
    path: `programs/${route.item}/transactions`,
    columns: [
      { name: "signature", type: "bytes" },
      { name: "slot", type: "integer" },
      { name: "position", type: "integer" },
      { name: "block_time", type: "time" },
      { name: "success", type: "boolean" },
      { name: "fee", type: "big_integer" },
    ],
    empty: "This program has no transactions yet.",
    /** @param {Row} row */
    open: (row) => showTransaction(row, route.signal),
  };
  const back = el("a", { href: "#/programs", class: "back" }, "← All programs");
  view.append(back, heading(route.item, "Open a transaction to see its raw JSON."), new Listing(source, route).element);
  back.focus();
}

/** @param {Row} row @param {AbortSignal} signal */
async function showTransaction(row, signal) {
  const waiting = el("p", { class: "placeholder" }, "Loading…");
  showDetail("Transaction", row).after(waiting);
  const path = `transactions/${encodeURIComponent(row.signature)}`;
  const transaction = await load(path, signal, (text) => setText(waiting, text));
  if (transaction) waiting.replaceWith(el("dl", {}, detailField("raw", transaction.raw)));
}
