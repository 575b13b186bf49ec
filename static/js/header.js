// The header's switches, and the keys that work on every page.
import { inUtc, zoneName } from "./times.js";

const root = document.documentElement;
const zone = document.getElementById("zone");
const menu = document.querySelector(".menu");

function prefer(name, value) {
  root.dataset[name] = value;
  try {
    localStorage.setItem(`firstfault.${name}`, value);
  } catch {
    // The choice then lasts for this page only.
  }
}

if (zone) zone.textContent = zoneName();
zone?.addEventListener("click", () => {
  prefer("zone", inUtc() ? "local" : "utc");
  zone.textContent = zoneName();
  document.dispatchEvent(new Event("zonechange"));
});

document.getElementById("theme")?.addEventListener("click", () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  prefer("theme", dark ? "light" : "dark");
});

document.addEventListener("click", ({ target }) => {
  if (menu && !menu.contains(target)) menu.open = false;
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && menu) menu.open = false;
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, textarea, select")) return;
  const search = document.querySelector('[aria-keyshortcuts="/"]');
  if (search) {
    event.preventDefault();
    search.focus();
  }
});
