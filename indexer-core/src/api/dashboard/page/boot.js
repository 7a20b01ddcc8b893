// The one script that is in the page itself. It runs before the body is parsed, so no other theme flashes.

try {
  const chosen = localStorage.getItem("supra-indexer.theme");
  if (chosen) document.documentElement.dataset.theme = chosen;
} catch {
  // Where storage is blocked, the system's theme applies.
}

// The page may be mounted under a prefix, with or without a slash at its end.
import(`${location.origin}${location.pathname.replace(/\/$/, "")}/_dashboard/app.js`);
