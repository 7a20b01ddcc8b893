// Numbers, times and values as text.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const ROUNDED = new Intl.NumberFormat("en", { maximumSignificantDigits: 6 });

/** @type {[string, number][]} */
const PERIOD_UNITS = [
  ["w", 604800],
  ["d", 86400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];

/** @param {number | null | undefined} count */
export function formatCount(count) {
  return typeof count === "number" ? WHOLE.format(count) : "Unknown";
}

/**
 * As in `12.3K`.
 * @param {number} count
 */
export function formatCompact(count) {
  return Math.abs(count) < 1e15 ? COMPACT.format(count) : count.toExponential(2);
}

/**
 * A number of any size in a few characters, for a chart.
 * @param {number} number
 */
export function formatRounded(number) {
  const size = Math.abs(number);
  if (size >= 1e6) return formatCompact(number);
  return size > 0 && size < 1e-6 ? number.toExponential(4) : ROUNDED.format(number);
}

/** @param {number} rate */
export function formatRate(rate) {
  return rate > 0 && rate < 10 ? rate.toFixed(1) : formatCount(rate);
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Groups the digits of the heights and counts in a message. A port or an id keeps its form.
 * @param {string} message
 */
export function groupCounts(message) {
  const counts = /(?<=\bblocks?,? )\d{4,15}\b|(?<=^|\s)\d{4,15}(?= (?:blocks|events|rows)\b)/g;
  return message.replace(counts, (digits) => formatCount(Number(digits)));
}

/** @param {number} seconds */
export function formatDuration(seconds) {
  const whole = Math.round(seconds);
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(whole / unit));
  if (days) return `${days}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m ${whole % 60}s` : `${whole}s`;
}

/**
 * As a rollup's attribute writes it, such as `15m`.
 * @param {number} seconds
 */
export function formatPeriod(seconds) {
  const [unit, length] = PERIOD_UNITS.find(([, length]) => seconds % length === 0) ?? ["s", 1];
  return `${seconds / length}${unit}`;
}

/**
 * The reverse of {@link formatPeriod}. It also takes bare seconds.
 * @param {string} text
 */
export function parsePeriod(text) {
  const [, count, unit] = /^(\d+)\s*([a-z]?)/.exec(text.trim().toLowerCase()) ?? [];
  return Number(count) * (new Map(PERIOD_UNITS).get(unit) ?? 1);
}

/** @param {string} text */
export function capitalised(text) {
  // A URL or a name in code keeps its case.
  return text.replace(/^[a-z](?=[a-z]*[,.]?(\s|$))/, (letter) => letter.toUpperCase());
}

/**
 * A value exactly as the API has it.
 * @param {unknown} value
 * @param {number} [indent]
 */
export function exactText(value, indent) {
  return typeof value === "string" ? value : JSON.stringify(value ?? null, null, indent);
}

/**
 * The ends of a hash or an address. The zeros that pad an address are left out.
 * @param {string} text
 */
export function shortHash(text) {
  const bare = text.replace(/^0x0{16,}(?=[0-9a-f])/, "0x");
  return bare.length > 14 ? `${bare.slice(0, 6)}…${bare.slice(-4)}` : bare;
}

/**
 * Whether `text` is a Move type, such as a coin's.
 * @param {string} text
 */
export function isMoveType(text) {
  return /^(0x)?[0-9a-f]{1,64}::\w+::\w/i.test(text);
}

/**
 * A Move type with only the names of its structs, as in `LP<SupraCoin, USD>`.
 * @param {string} type
 */
export function structNames(type) {
  return type.replace(/\b(0x)?[0-9a-f]{1,64}::\w+::/gi, "");
}

/**
 * `text` with each long address or key in it cut down to its ends.
 * @param {string} text
 */
export function withShortHashes(text) {
  return text.replace(/\b\w{32,}\b/g, (word) => (word.includes("_") ? word : shortHash(word)));
}
