// A row's full values, in a dialog.

/** Opens the dialog, and returns the element that holds the values. @param {string} title @param {Row} row */
function showDetail(title, row) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("detail"));
  const values = el("dl", {}, ...Object.entries(row).map(([name, value]) => detailField(name, value)));
  setText(byId("detail-title"), title);
  byId("detail-body").replaceChildren(values);
  byId("detail-close").onclick = () => dialog.close();
  // The content fills the dialog, so a click on the dialog itself is on its backdrop.
  dialog.onmousedown = (event) => {
    if (event.target === dialog) dialog.close();
  };
  dialog.showModal();
  byId("detail-body").scrollTop = 0;
  return values;
}

/** @param {string} name @param {unknown} value */
function detailField(name, value) {
  const text = fullText(value, 2);
  const block = name === "raw_event" || text.includes("\n");
  const content = block ? el("pre", {}, visible(text)) : isolated(text);
  return el("div", {}, el("dt", {}, name), el("dd", { class: value === null ? "muted" : "" }, content));
}
