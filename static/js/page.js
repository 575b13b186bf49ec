// Redraws a page from its URL: when a link or form stays on the page, and when the server has a new version.
import { debounced, pause } from "./dom.js";
import { patch } from "./patch.js";
import { writeTimes } from "./times.js";

const LEAST_PAUSE = 300; // between redraws that nobody asked for
const main = document.getElementById("main");
let latest = 0;
let userRedraws = 0;
let drawn = location.search;

export const version = () => main.dataset.version;

/** Fetches the page and patches it in. Returns false if the answer was dropped because a later request was made. */
async function draw() {
  const request = ++latest;
  const response = await fetch(location.href, { signal: AbortSignal.timeout(30000), cache: "no-store" });
  if (response.redirected || [403, 404].includes(response.status)) {
    location.reload();
    return false;
  }
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (request !== latest) return false;
  writeTimes(fresh);
  patch(main, fresh.getElementById("main"));
  document.title = fresh.title;
  drawn = location.search;
  document.dispatchEvent(new Event("redrawn"));
  return true;
}

/** Redraws for a live update, and then pauses. The pause grows with the time taken, to spare a slow server. */
export async function refresh() {
  while (userRedraws) await pause(50);
  const began = performance.now();
  await draw();
  await pause(Math.max(LEAST_PAUSE, performance.now() - began));
}

async function redrawForUser() {
  userRedraws++;
  main.setAttribute("aria-busy", "true");
  try {
    return await draw();
  } catch {
    location.reload(); // the browser then says what is wrong
    return false;
  } finally {
    if (!--userRedraws) main.removeAttribute("aria-busy");
  }
}

async function go(url, { replace = false, top = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  if (!(await redrawForUser())) return;
  const target = top ? main : document.getElementById(location.hash.slice(1));
  target?.scrollIntoView();
}

/** Puts a choice that the page already shows into the URL, with no redraw. */
export function remember(url) {
  history.replaceState(null, "", url);
  drawn = location.search;
}

function submit(form, options) {
  const given = [...new FormData(form)].filter(([, value]) => value);
  go(given.length ? `?${new URLSearchParams(given)}` : location.pathname, options);
}

if (version()) {
  main.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    const plain = !(event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
    if (!link || !plain || link.origin !== location.origin || link.pathname !== location.pathname) return;
    event.preventDefault();
    go(link.href, { top: link.matches("#list .pager a") });
  });
}

const whileTyping = debounced((form) => submit(form, { replace: new URLSearchParams(location.search).has("q") }), 200);
for (const type of ["submit", "change", "input"]) {
  main.addEventListener(type, (event) => {
    const field = event.target;
    const form = field.form ?? field;
    if (!form.matches("form[data-instant]")) return;
    // A period from the menu ends now, whatever date was chosen before.
    if (field.name === "since" && form.elements.until) form.elements.until.checked = false;
    const typed = field.matches('[type="search"]');
    if (type === "submit") event.preventDefault();
    if (typed && type === "input") whileTyping(form);
    else if (!typed && type !== "input") submit(form);
  });
}
addEventListener("popstate", () => {
  if (location.search === drawn) return;
  document.activeElement.blur(); // or a field would keep what was typed in it
  redrawForUser();
});
