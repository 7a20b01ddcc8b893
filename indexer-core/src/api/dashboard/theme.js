// The system's theme, unless the user has chosen one.

const systemDark = matchMedia("(prefers-color-scheme: dark)");
let chosenTheme = recall("localStorage", "theme");

function applyTheme() {
  const theme = chosenTheme ?? (systemDark.matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  document.getElementById("theme")?.setAttribute("aria-pressed", String(theme === "dark"));
}

function startTheme() {
  applyTheme();
  systemDark.onchange = applyTheme;
  byId("theme").onclick = () => {
    chosenTheme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    remember("localStorage", "theme", chosenTheme);
    applyTheme();
  };
}

// Before the body is parsed, so that the other theme never flashes.
applyTheme();
