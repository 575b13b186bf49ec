// Keeps the page current. The socket carries only a version; a page that is behind it fetches itself again.
import { refresh, version } from "./page.js";

const SILENCE = 15000; // three heartbeats
const LONGEST_WAIT = 10000;
const SIGNED_OUT = 4401;
const NOT_FOUND = 4404;

const light = document.getElementById("connection");
const offline = document.getElementById("offline");
const stale = document.getElementById("stale");
let socket, watchdog, retry;
let failures = 0;
let behind = false;
let catchingUp = false;

function show(state, word, banner = "") {
  light.dataset.state = state;
  light.textContent = word;
  offline.hidden = !banner;
  if (offline.textContent !== banner) offline.textContent = banner;
}

function showConnected() {
  if (stale.hidden) show("live", "Live");
  else show("stale", "Stale");
}

async function catchUp() {
  if (catchingUp) return;
  catchingUp = true;
  try {
    while (behind && !document.hidden) {
      behind = false;
      await refresh();
    }
    if (socket) showConnected();
  } catch {
    behind = true; // the next heartbeat tries again
    show("lost", "Behind", "This page is out of date, and the server did not send a newer one. Trying again…");
  } finally {
    catchingUp = false;
  }
}

function hear({ data }) {
  const news = JSON.parse(data);
  const missed = failures > 0;
  failures = 0;
  expectHeartbeat();
  const problems = news.problems.join(" ");
  const said = stale.querySelector("span");
  if (said.textContent !== problems) said.textContent = problems;
  stale.hidden = !problems;
  if (version() && (missed || news.version !== version())) behind = true;
  if (document.querySelector("[data-refresh]")) behind = true;
  catchUp();
}

function expectHeartbeat() {
  clearTimeout(watchdog);
  watchdog = setTimeout(lose, SILENCE);
}

function lose({ code } = {}) {
  clearTimeout(watchdog);
  socket.onmessage = socket.onclose = null;
  socket.close();
  socket = null;
  if (code === SIGNED_OUT || code === NOT_FOUND) {
    // Signing out closes the socket too, and a reload now would cut that navigation short.
    show("lost", "Offline", "Your access to this page has ended.");
    setTimeout(() => location.reload(), 1000);
    return;
  }
  show("lost", "Offline", "The connection to the server is lost, so this page may be out of date. Reconnecting…");
  retry = setTimeout(connect, Math.min(LONGEST_WAIT, 500 * 2 ** failures++) * (0.5 + Math.random() / 2));
}

function connect() {
  retry = clearTimeout(retry);
  const url = new URL(light.dataset.socket, location.href);
  socket = new WebSocket(url.href.replace(/^http/, "ws"));
  socket.onmessage = hear;
  socket.onclose = lose;
  expectHeartbeat();
}

if (light) {
  connect();
  addEventListener("online", () => retry && connect());
  document.addEventListener("visibilitychange", () => {
    if (retry) connect();
    else if (behind) catchUp();
  });
}
