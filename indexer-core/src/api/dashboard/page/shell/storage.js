// Browser storage, which throws where the user has blocked it.

/** @typedef {"localStorage" | "sessionStorage"} StoreName */

/** @param {StoreName} store @param {string} key */
export function recall(store, key) {
  try {
    return window[store].getItem(`supra-indexer.${key}`);
  } catch {
    return null;
  }
}

/** @param {StoreName} store @param {string} key @param {string} value */
export function remember(store, key, value) {
  try {
    window[store].setItem(`supra-indexer.${key}`, value);
  } catch {
    // The value then lasts as long as the page.
  }
}
