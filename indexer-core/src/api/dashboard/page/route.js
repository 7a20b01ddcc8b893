// The page's addresses, which have the form `#/VIEW/ITEM?QUERY`.

/** The address of the view on the page. The browser changes its own a moment before it reports a change. */
let shownAddress = "";

/** The parts of the browser's address, whose view the caller is about to show. */
export function takeAddress() {
  shownAddress = location.hash;
  const [, path, query] = /^#?([^?]*)\??(.*)$/s.exec(shownAddress) ?? ["", "", ""];
  const [view = "overview", item = ""] = path.split("/").filter(Boolean).map(decode);
  return { view: view.toLowerCase(), item, query: new URLSearchParams(query) };
}

/** @param {string} segment */
function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    // A `%` that begins no escape stands for itself.
    return segment;
  }
}

/** @param {string} view @param {string} [item] @param {URLSearchParams | Record<string, string>} [query] */
export function addressOf(view, item = "", query = {}) {
  return withQuery(item ? `#/${view}/${encodeURIComponent(item)}` : `#/${view}`, query);
}

/** @param {string} path @param {URLSearchParams | Record<string, string>} query */
export function withQuery(path, query) {
  // These two are safe in a query, and keep a coin's type and a list readable.
  const text = String(new URLSearchParams(query)).replaceAll("%3A", ":").replaceAll("%2C", ",");
  return text ? `${path}?${text}` : path;
}

/**
 * Puts `query` in the address, and leaves the view as it is.
 * @param {URLSearchParams} query
 * @param {"pushState" | "replaceState"} [how] With the first, Back undoes it.
 */
export function setQuery(query, how = "pushState") {
  // The user has gone elsewhere, and a late reply to the old view must not undo that.
  if (location.hash !== shownAddress) return;
  const address = withQuery(shownAddress.split("?")[0] || "#/", query);
  if (address !== shownAddress) history[how](null, "", address);
  shownAddress = location.hash;
}
