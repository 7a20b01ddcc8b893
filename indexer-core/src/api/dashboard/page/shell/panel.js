// The dialog in which a row, the choice of columns or an export is shown.

import { byId, setText } from "../dom.js";

function dialog() {
  return /** @type {HTMLDialogElement} */ (byId("panel"));
}

/**
 * @param {string} title
 * @param {Node[]} content
 * @returns {AbortSignal} Fires when it closes.
 */
export function showPanel(title, ...content) {
  const panel = dialog();
  const opening = new AbortController();
  setText(byId("panel-title"), title);
  byId("panel-body").replaceChildren(...content);
  byId("panel-close").onclick = closePanel;
  // The content fills the dialog, so a click on the dialog itself is on its backdrop.
  panel.onmousedown = (event) => {
    if (event.target === panel) closePanel();
  };
  panel.addEventListener("close", () => opening.abort(), { once: true });
  panel.showModal();
  byId("panel-body").scrollTop = 0;
  return opening.signal;
}

export function closePanel() {
  dialog().close();
}

export function isPanelOpen() {
  return dialog().open;
}
