// The page's addresses, which have the form `#/VIEW/ITEM?QUERY`.

/** @param {string} hash */
export function parseAddress(hash) {
  const [, path, query] = /^#?([^?]*)\??(.*)$/s.exec(hash) ?? ["", "", ""];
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
  const address = withQuery(location.hash.split("?")[0] || "#/", query);
  if (address !== location.hash) history[how](null, "", address);
}
