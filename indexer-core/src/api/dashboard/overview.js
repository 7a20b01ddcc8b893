// Health, and the progress of each collector and projection.

/** @type {Record<Entry["state"], Tone>} */
const STATE_TONES = {
  ok: "good",
  behind: "busy",
  rebuilding: "busy",
  outdated: "warn",
  waiting: "warn",
  blocked: "warn",
  failing: "bad",
  stopped: "bad",
};

/** @type {Record<string, Tone | undefined>} */
const ACTIVITY_TONES = {
  starting: "plain",
  standby: "plain",
  backfilling: "busy",
  catching_up: "busy",
  retrying: "warn",
  waiting: "warn",
  stopped: "bad",
};

/** Rows change in place, so that a poll does not undo a selection. @type {WeakMap<Element, (entry: Entry) => void>} */
const entryUpdaters = new WeakMap();

/** @param {Status} status */
function showOverview(status) {
  const { collectors, projections, chain_id: chainId } = status;
  const reasons = byId("reasons");
  const notices = [...status.reasons, ...status.warnings];
  reasons.hidden = notices.length === 0;
  resize(reasons, notices.length, () => el("li"));
  reasons.querySelectorAll("li").forEach((item, index) => setText(item, notices[index]));

  const lags = [...collectors, ...projections].flatMap((entry) => entryLag(entry) ?? []);
  setText(byId("chain"), capitalised(status.chain) + (chainId ? ` · ${chainId}` : ""));
  byId("chain").title = chainId ?? "";
  setText(byId("tip"), formatCount(status.tip_height));
  setText(byId("lag"), lags.length ? formatCount(Math.max(...lags)) : "–");
  setText(byId("stream"), capitalised(status.node_stream));
  byId("stream").dataset.tone = status.node_stream === "down" ? "warn" : "";

  const indexing = collectors.some((entry) => entry.live);
  const rate = collectors.reduce((sum, entry) => sum + (entry.live?.events_per_second ?? 0), 0);
  byId("serving").hidden = indexing;
  setText(byId("rate"), indexing ? formatRate(rate) : "–");
  if (indexing) plotRate(rate);

  showEntries(byId("collectors"), collectors);
  showEntries(byId("projections"), projections);
}

/** @param {HTMLElement} list @param {number} length @param {() => HTMLElement} create */
function resize(list, length, create) {
  while (list.children.length < length) list.append(create());
  while (list.children.length > length) list.lastElementChild?.remove();
}

/** @param {HTMLElement} list @param {Entry[]} entries */
function showEntries(list, entries) {
  resize(list, entries.length, entryRow);
  entries.forEach((entry, index) => entryUpdaters.get(list.children[index])?.(entry));
}

/** @param {Entry} entry */
function entryLag(entry) {
  return entry.live?.lag_blocks ?? entry.lag_blocks ?? null;
}

/** @param {Entry} entry */
function entrySource({ inputs, version, event_type: eventType }) {
  if (!inputs) return eventType?.replace(/(0x\w{4})\w{12,}(\w{4})/g, "$1…$2") ?? "";
  return `${typeof version === "number" ? `v${version} ` : ""}from ${inputs.join(", ")}`;
}

/** @param {Entry} entry */
function entryTrouble({ problem, live, unresolved_errors: errors }) {
  const event = problem?.event;
  const place = event ? ` (${event.table}, block ${event.block_height}, event ${event.event_index})` : "";
  const reason = problem ? problem.reason + place : live?.reason;
  return [reason, errors && counted(errors, "unresolved error")].filter(Boolean).join(" · ");
}

function entryRow() {
  const name = el("strong");
  const source = el("span", { class: "source" });
  const badge = el("span", { class: "badge" });
  const share = el("span", { class: "muted" });
  const bar = el("progress", { max: "1", value: "0" });
  const trouble = el("p", { class: "trouble" });
  const figures = ["Height", "Lag", "Events/s", "Time left"].map((label) =>
    el("div", {}, el("dt", {}, label), el("dd")),
  );
  const row = el(
    "li",
    {},
    el("div", { class: "who" }, name, source),
    el("div", { class: "progress" }, badge, share, bar),
    el("dl", {}, ...figures),
    trouble,
  );

  entryUpdaters.set(row, (entry) => {
    const { live, state } = entry;
    // A fault matters more than what the task is doing about it.
    const activity = state === "ok" || state === "behind" ? live?.activity : undefined;
    const tone = (activity && ACTIVITY_TONES[activity]) || STATE_TONES[state];
    row.dataset.tone = tone;
    setText(name, entry.name);
    name.title = entry.name;
    setText(source, entrySource(entry));
    source.title = entry.event_type ?? "";
    setBadge(badge, state === "ok" && !activity ? "OK" : capitalised(activity?.replace("_", " ") ?? state), tone);
    setText(share, live ? `${Math.floor(live.share_done * 1000) / 10}%` : "");
    bar.hidden = !live;
    bar.value = live?.share_done ?? 0;
    bar.setAttribute("aria-label", `Progress of ${entry.name}`);
    const values = [
      formatCount(entry.block_height),
      formatCount(entryLag(entry)),
      live ? formatRate(live.events_per_second) : "–",
      live?.seconds_left ? formatDuration(live.seconds_left) : "–",
    ];
    row.querySelectorAll("dd").forEach((figure, index) => setText(figure, values[index]));
    setNote(trouble, entryTrouble(entry));
  });
  return row;
}
