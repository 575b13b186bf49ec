// A job's page: starts the timeline and the log viewer, and updates them after each redraw.
import { LogViewer } from "./log.js";
import { remember } from "./page.js";
import { Timeline } from "./timeline/timeline.js";

const timeline = new Timeline(document.getElementById("timeline"));
let viewer;

function update() {
  timeline.update();
  const root = document.querySelector(".viewer");
  if (root !== viewer?.root) viewer = root ? new LogViewer(root) : undefined;
  viewer?.update();
}

// The page follows the latest incident until someone starts to read one.
function pinIncident({ target }) {
  const incident = target.closest?.("[data-incident]")?.dataset.incident;
  const url = new URL(location.href);
  if (!incident || url.searchParams.has("incident")) return;
  url.searchParams.set("incident", incident);
  remember(url);
}

update();
document.addEventListener("redrawn", update);
document.addEventListener("zonechange", () => {
  timeline.draw();
  viewer?.draw();
});
document.addEventListener("pointerdown", pinIncident);
document.addEventListener("keydown", pinIncident);
document.addEventListener("wheel", (event) => event.target.closest?.(".lines") && pinIncident(event), { passive: true });
