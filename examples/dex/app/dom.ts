// What the panels draw with. Text from the chain is only ever added as text.

export function element(id: string): HTMLElement {
  const found = document.getElementById(id);
  if (found === null) throw new Error(`the page has no #${id}`);
  return found;
}

export function fillTable(id: string, rows: (string | Node)[][]): void {
  const lines = rows.map((cells) => {
    const line = document.createElement("tr");
    for (const cell of cells) line.insertCell().append(cell);
    return line;
  });
  element(id).replaceChildren(...lines);
}

export function button(label: string, onClick: () => void, isPressed = false): HTMLButtonElement {
  const made = document.createElement("button");
  made.textContent = label;
  made.ariaPressed = String(isPressed);
  made.addEventListener("click", onClick);
  return made;
}

/** Returns a function that starts a task for one part of the page, and stops the one before it. */
export function latestTask(): (task: (signal: AbortSignal) => Promise<unknown>) => void {
  const failure = element("failures").appendChild(document.createElement("div"));
  let running = new AbortController();
  return (task) => {
    running.abort();
    running = new AbortController();
    const { signal } = running;
    failure.textContent = "";
    task(signal).catch((error: unknown) => {
      if (!signal.aborted) failure.textContent = String(error);
    });
  };
}
