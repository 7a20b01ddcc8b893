// Server-sent events, read with fetch because EventSource cannot send a token.

// Longer than the server's keep-alives: a silence this long means a dead connection.
const STREAM_SILENCE_MS = 60000;

/**
 * Follows a stream until the signal fires, resuming after each break.
 * @param {string} path
 * @param {string} cursor The last row already seen.
 * @param {AbortSignal} signal
 * @param {(json: string) => void} onRow
 * @param {(text: string, tone: Tone) => void} onState
 */
async function follow(path, cursor, signal, onRow, onState) {
  while (!signal.aborted) {
    const connection = new AbortController();
    const hangUp = () => connection.abort();
    signal.addEventListener("abort", hangUp);
    let watchdog = 0;
    try {
      const { body } = await request(path, () => connection.signal, { "Last-Event-ID": cursor });
      const reader = /** @type {ReadableStream} */ (body).pipeThrough(new TextDecoderStream()).getReader();
      onState("Live", "good");
      let unfinished = "";
      for (;;) {
        clearTimeout(watchdog);
        watchdog = setTimeout(hangUp, STREAM_SILENCE_MS);
        const { done, value } = await reader.read();
        if (done) break;
        const messages = (unfinished + value).split("\n\n");
        unfinished = messages.pop() ?? "";
        for (const lines of messages.map((message) => message.split("\n"))) {
          const [id, data] = [streamField(lines, "id:"), streamField(lines, "data:")];
          if (id) cursor = id;
          if (id && data) onRow(data);
        }
      }
    } catch (error) {
      if (isRefusal(error)) return onState(explain(error), "bad");
    } finally {
      clearTimeout(watchdog);
      signal.removeEventListener("abort", hangUp);
    }
    if (!signal.aborted) onState("Reconnecting", "warn");
    await pause(RETRY_MS);
  }
}

/** @param {string[]} lines @param {string} prefix */
function streamField(lines, prefix) {
  return lines.find((line) => line.startsWith(prefix))?.slice(prefix.length).trim();
}
