// The system's theme, unless the user has chosen one.

import { byId } from "../dom.js";
import { remember } from "./storage.js";

const systemDark = matchMedia("(prefers-color-scheme: dark)");
const changes = new EventTarget();

function isDark() {
  const chosen = document.documentElement.dataset.theme;
  return chosen ? chosen === "dark" : systemDark.matches;
}

function announce() {
  byId("theme").setAttribute("aria-pressed", String(isDark()));
  changes.dispatchEvent(new Event("change"));
}

export function startTheme() {
  announce();
  systemDark.onchange = announce;
  byId("theme").onclick = () => {
    const theme = isDark() ? "light" : "dark";
    document.documentElement.dataset.theme = theme;
    remember("localStorage", "theme", theme);
    announce();
  };
}

/** @param {() => void} listener @param {AbortSignal} signal */
export function onThemeChange(listener, signal) {
  changes.addEventListener("change", listener, { signal });
}

/**
 * The present value of one of the style sheet's colours, for a canvas.
 * @param {string} name
 */
export function themeColour(name) {
  const probe = document.body.appendChild(document.createElement("span"));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
