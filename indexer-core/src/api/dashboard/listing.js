// Rows from one endpoint: the newest page, older ones on demand, and new rows as they arrive.

const PAGE_ROWS = 50;
const MOST_ROWS = 300;
const BATCH_MS = 250;

/**
 * @typedef {object} Source
 * @property {string} label
 * @property {string} path
 * @property {Column[]} columns
 * @property {string} empty What to say when there are no rows.
 * @property {(row: Row) => void} open
 * @property {boolean} [live] Whether the path has a stream.
 * @property {boolean} [filterable]
 * @property {string} [more] The label of the button for the next page.
 */

class Listing {
  /** @param {Source} source @param {Route} route */
  constructor(source, route) {
    this.source = source;
    this.filters = route.filters;
    this.reading = new AbortController();
    this.following = new AbortController();
    /** The cursor of the next older page. @type {string | null} */
    this.next = null;
    this.loading = false;
    this.paused = false;

    this.grid = new Grid(source.label, source.columns, source.open);
    this.problem = el("p", { class: "problem", role: "alert", hidden: "" });
    this.placeholder = el("p", { class: "placeholder" });
    this.count = el("span", { class: "muted" });
    this.state = el("span", { class: "badge", role: "status", hidden: "" });
    this.control = el("button");
    this.control.onclick = () => (source.live && !this.paused ? this.hold() : this.reload());
    this.more = el("button", { hidden: "" }, source.more ?? "Load older");
    this.more.onclick = () => this.loadOlder();

    const filters = source.filterable ? filterBar(source.columns, this.filters, () => this.reload()) : el("h2", {}, source.label);
    this.element = el(
      "section",
      { class: "card listing" },
      el("header", {}, filters, el("div", { class: "controls" }, this.state, this.control)),
      this.problem,
      this.grid.element,
      this.placeholder,
      el("footer", {}, this.count, this.more),
    );
    route.signal.addEventListener("abort", () => this.stop());
    this.reload();
  }

  stop() {
    this.reading.abort();
    this.following.abort();
  }

  hold() {
    this.following.abort();
    this.paused = true;
    setBadge(this.state, "Paused", "plain");
    setText(this.control, "Resume");
  }

  async reload() {
    this.stop();
    this.reading = new AbortController();
    this.next = null;
    this.paused = false;
    this.state.hidden = true;
    this.grid.body.replaceChildren();
    this.summarise("Loading…");
    setText(this.control, this.source.live ? "Pause" : "Refresh");
    if ((await this.loadPage()) && this.source.live && !this.paused) this.followNewRows();
  }

  async loadOlder() {
    if (this.loading) return;
    // Otherwise new rows would push out the ones just asked for.
    if (this.source.live) this.hold();
    const last = this.grid.body.lastElementChild;
    if (await this.loadPage()) last?.nextElementSibling?.querySelector("button")?.focus();
  }

  /** @returns {Promise<boolean>} Whether a page was added. */
  async loadPage() {
    const { signal } = this.reading;
    const query = new URLSearchParams(this.filters);
    query.set("limit", String(PAGE_ROWS));
    if (this.source.live) query.set("order", "desc");
    if (this.next) query.set("after", this.next);
    this.loading = true;
    setNote(this.problem, "");
    const page = await load(`${this.source.path}?${query}`, signal, (text) => setNote(this.problem, text));
    if (signal.aborted) return false;
    this.loading = false;
    if (!page) {
      this.summarise("Nothing to show.");
      return false;
    }
    setNote(this.problem, "");
    this.next = page.next;
    this.grid.add("append", page.data, MOST_ROWS);
    this.summarise(String(this.filters) ? "No rows match these filters." : this.source.empty);
    return true;
  }

  followNewRows() {
    this.following = new AbortController();
    const { signal } = this.following;
    const { rows } = this.grid.body;
    /** Unparsed, since most rows of a backfill are never drawn. @type {string[]} */
    let arrived = [];
    const timer = setInterval(() => {
      if (arrived.length === 0) return;
      const newest = arrived.slice(-MOST_ROWS).reverse().map(parseJson);
      const dropped = this.grid.add("prepend", newest, MOST_ROWS);
      if (dropped || arrived.length > MOST_ROWS) this.next = rows[rows.length - 1].dataset.cursor ?? null;
      arrived = [];
      this.summarise("");
    }, BATCH_MS);
    signal.addEventListener("abort", () => clearInterval(timer));

    follow(
      `${this.source.path}/stream?${this.filters}`,
      // An empty table is followed from its start, to catch rows written since the page was read.
      rows[0]?.dataset.cursor ?? "0-0",
      signal,
      (json) => {
        // A hidden tab's timers are slow, so the backlog needs a bound of its own.
        if (arrived.push(json) > 4 * MOST_ROWS) arrived = arrived.slice(-2 * MOST_ROWS);
      },
      (text, tone) => {
        setBadge(this.state, text, tone);
        this.state.hidden = false;
      },
    );
  }

  /** @param {string} whenEmpty */
  summarise(whenEmpty) {
    const { length } = this.grid.body.rows;
    setNote(this.placeholder, length ? "" : whenEmpty);
    setText(this.count, `${counted(length, "row")} shown`);
    this.more.hidden = !this.next;
  }
}
