// The header's switches, popups, and the keys that work on every page.
import { inUtc, zoneName } from "./times.js";

const root = document.documentElement;
const POPUPS = "details:is(.menu, .dates)[open]";

function prefer(name, value) {
  root.dataset[name] = value;
  try {
    localStorage.setItem(`firstfault.${name}`, value);
  } catch {
    // The choice then lasts for this page only.
  }
}

function showZone() {
  for (const name of document.querySelectorAll(".zone-name")) name.textContent = zoneName();
}

showZone();
for (const button of document.querySelectorAll("#zone, #zone-in-menu")) {
  button.addEventListener("click", () => {
    prefer("zone", inUtc() ? "local" : "utc");
    showZone();
    document.dispatchEvent(new Event("zonechange"));
  });
}

document.getElementById("theme")?.addEventListener("click", () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  prefer("theme", dark ? "light" : "dark");
});

// A popup closes when the pointer or the focus goes elsewhere, so that it never covers what is in use.
for (const type of ["click", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    for (const popup of document.querySelectorAll(POPUPS)) popup.open = popup.contains(target);
  });
}

document.addEventListener("keydown", (event) => {
  const popup = event.key === "Escape" && document.querySelector(POPUPS);
  if (popup) {
    popup.open = false;
    popup.querySelector("summary").focus();
  }
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, textarea, select")) return;
  const search = document.querySelector('[aria-keyshortcuts="/"]');
  if (search) {
    event.preventDefault();
    search.focus();
  }
});
