// Keeps the page current. The socket carries only a version; a page that is behind it fetches itself again.
// A page with no version may have data-refresh instead: it is fetched at each heartbeat, or every so many seconds.
import { refresh, version } from "./page.js";

const HEARTBEAT_TIMEOUT = 15000; // three heartbeats
const MAX_RETRY_DELAY = 10000;
const SIGNED_OUT = 4401;
const NOT_FOUND = 4404;
const ACCESS_CHANGED = "access"; // not a close code: the page detects this itself

const indicator = document.getElementById("connection");
const offline = document.getElementById("offline");
const stale = document.getElementById("stale");
let socket, watchdog, retry;
let failures = 0;
let behind = false;
let catchingUp = false;
let drawnAt = Date.now();

const refreshing = () => document.querySelector("[data-refresh]");

function show(state, word, banner = "") {
  if (state) indicator.dataset.state = state;
  else delete indicator.dataset.state;
  indicator.textContent = word;
  offline.hidden = !banner;
  if (offline.textContent !== banner) offline.textContent = banner;
}

function showConnected() {
  const follows = version() || refreshing();
  if (!stale.hidden) show("stale", "Stale");
  else if (follows) show("live", "Live");
  else show(null, "Connected");
}

/** A timed refresh waits while a field has the focus, as it would undo a choice that is being made. */
function isRefreshDue() {
  const seconds = refreshing()?.dataset.refresh;
  if (seconds === undefined) return false;
  const isInForm = document.activeElement.matches("main :is(input, select, textarea)");
  return !isInForm && Date.now() - drawnAt >= seconds * 1000;
}

/** Unlike location.reload(), it does not send a form again. */
function loadAgain() {
  if (location.hash) location.reload();
  else location.replace(location.href);
}

async function catchUp() {
  if (catchingUp) return;
  catchingUp = true;
  try {
    while (behind && !document.hidden) {
      behind = false;
      await refresh();
      drawnAt = Date.now();
      if (socket) showConnected(); // with constant updates, this loop never ends
    }
    if (socket) showConnected();
  } catch {
    behind = true; // the next heartbeat tries again
    show("lost", "Behind", "This page is out of date, and the server did not send a newer one. Trying again…");
  } finally {
    catchingUp = false;
  }
}

function onMessage({ data }) {
  const message = JSON.parse(data);
  const drawnWith = indicator.dataset.access; // either may be missing if the server is of an earlier release
  if (message.access && drawnWith && message.access !== drawnWith) return onDisconnect({ code: ACCESS_CHANGED });
  const missed = failures > 0;
  failures = 0;
  expectHeartbeat();
  const problems = message.problems.join(" ");
  const text = stale.querySelector("span");
  if (text.textContent !== problems) text.textContent = problems;
  stale.hidden = !problems;
  if (version() && (missed || message.version !== version())) behind = true;
  if (isRefreshDue()) behind = true;
  catchUp();
}

function expectHeartbeat() {
  clearTimeout(watchdog);
  watchdog = setTimeout(onDisconnect, HEARTBEAT_TIMEOUT);
}

function onDisconnect({ code } = {}) {
  clearTimeout(watchdog);
  socket.onmessage = socket.onclose = null;
  socket.close();
  socket = null;
  if (code === ACCESS_CHANGED) {
    show("lost", "Offline", "Your access has changed.");
    loadAgain();
    return;
  }
  if (code === SIGNED_OUT || code === NOT_FOUND) {
    // Signing out closes the socket too, and a reload now would cut that navigation short.
    show("lost", "Offline", "Your access to this page has ended.");
    setTimeout(loadAgain, 1000);
    return;
  }
  show("lost", "Offline", "The connection to the server is lost, so this page may be out of date. Reconnecting…");
  retry = setTimeout(connect, Math.min(MAX_RETRY_DELAY, 500 * 2 ** failures++) * (0.5 + Math.random() / 2));
}

function connect() {
  retry = clearTimeout(retry);
  const url = new URL(indicator.dataset.socket, location.href);
  socket = new WebSocket(url.href.replace(/^http/, "ws"));
  socket.onmessage = onMessage;
  socket.onclose = onDisconnect;
  expectHeartbeat();
}

if (indicator) {
  connect();
  addEventListener("online", () => retry && connect());
  document.addEventListener("visibilitychange", () => {
    if (retry) connect();
    else if (behind) catchUp();
  });
}
