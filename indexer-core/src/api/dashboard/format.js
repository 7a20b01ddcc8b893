// Numbers, times and values as text.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const CELL_CHARACTERS = 120;

/** @param {number | null} count */
function formatCount(count) {
  return count === null ? "–" : WHOLE.format(count);
}

/** @param {number} rate */
function formatRate(rate) {
  return rate > 0 && rate < 10 ? rate.toFixed(1) : formatCount(rate);
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
function formatDuration(seconds) {
  const whole = Math.round(seconds);
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(whole / unit));
  if (days) return `${days}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m ${whole % 60}s` : `${whole}s`;
}

/** @param {string} text */
function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {unknown} value @param {number} [indent] */
function fullText(value, indent) {
  return typeof value === "string" ? value : JSON.stringify(value ?? null, null, indent);
}

/** A value cut down to fit a cell. @param {unknown} value @param {Column} column */
function cellText(value, { name, type }) {
  const text = fullText(value);
  if (type === "time") return text.replace(/T([\d:]{8})(\.\d+)?(Z|\+00:00)$/, " $1Z");
  const opaque = ["address", "pubkey", "bytes"].includes(type) || name === "tx_hash";
  if (opaque && text.length > 18) return `${text.slice(0, 8)}…${text.slice(-6)}`;
  return text.length > CELL_CHARACTERS ? `${text.slice(0, CELL_CHARACTERS)}…` : text;
}
