// The timeline's state: what was fetched, what is unfolded, and which stretch of time is in view.
import { debounced, element, fetchJson } from "../dom.js";
import { chart, legend } from "./chart.js";
import { moveByKeys, showDetails, zoomByPointer } from "./gestures.js";
import { loadLibrary } from "./plots.js";
import { padded, shifted, within, zoomed } from "./scale.js";
import { Training } from "./training.js";

const FIND_ABOVE = 8; // lanes
const UNFOLD = 25;
const RETRY = 3000;

export class Timeline {
  choice = "whole"; // or "incident", or a window
  opened = new Map();
  requests = 0;
  answered = 0;

  constructor(root) {
    this.root = root;
    this.chart = root.querySelector(".chart");
    this.note = root.querySelector(".note");
    this.values = root.querySelector(".values");
    this.field = root.querySelector(".find");
    this.field.addEventListener("input", debounced(() => this.update(), 150));
    root.addEventListener("click", ({ target }) => this.press(target.closest("button")?.dataset ?? {}));
    showDetails(this.chart, root.querySelector(".tip"));
    zoomByPointer(this.chart, this);
    moveByKeys(this.chart, this);
    new ResizeObserver(() => root.clientWidth !== this.width && this.draw()).observe(root);
    // The curves are on a canvas, which does not follow the theme by itself.
    new MutationObserver(() => this.draw()).observe(document.documentElement, { attributeFilter: ["data-theme"] });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
    // A live job's lanes grow, but not under someone's pointer or focus.
    setInterval(() => {
      if (this.skew !== undefined && !document.hidden && !this.chart.matches(":hover, :focus-within")) this.draw();
    }, 1000);
  }

  async update() {
    const { source, incident, version } = this.root.dataset;
    const query = new URLSearchParams({ incident, find: this.field.value, version });
    for (const [key, size] of this.opened) query.append("open", `${size}:${key}`);
    const url = `${source}?${query}`;
    if (url === this.asked) return;
    this.asked = url;
    const request = ++this.requests;
    try {
      const { now, drawing } = await fetchJson(url);
      const uPlot = drawing.training && (await loadLibrary());
      if (uPlot) this.training ??= new Training(uPlot, this.values);
      if (request < this.answered) return;
      this.answered = request;
      this.skew = now ? Date.parse(now) - Date.now() : undefined;
      Object.assign(this, { drawing, incident });
      this.draw();
    } catch {
      if (url !== this.asked) return;
      this.asked = undefined;
      this.showNote("The timeline could not be loaded. Trying again…");
      setTimeout(() => this.update(), RETRY);
    }
  }

  press({ view, move, fold, more }) {
    if (view) this.choose(view);
    if (move === "in" || move === "out") this.zoom(move === "in" ? 1 / 2 : 2);
    else if (move) this.shift(move === "later" ? 1 / 3 : -1 / 3);
    if (fold && !this.opened.delete(fold)) this.opened.set(fold, UNFOLD);
    if (more) this.opened.set(more, this.opened.get(more) + 2 * UNFOLD);
    if (fold || more) this.update();
  }

  get now() {
    const last = Date.parse(this.drawing.whole[1]);
    return this.skew === undefined ? last : Math.max(last, Date.now() + this.skew);
  }

  get whole() {
    return padded([Date.parse(this.drawing.whole[0]), this.now], 0.015, 300);
  }

  get window() {
    const { incident } = this.drawing;
    if (this.choice === "incident" && incident) return padded(incident.map(Date.parse), 0.15, 500);
    return Array.isArray(this.choice) ? this.choice : this.whole;
  }

  choose(choice) {
    this.choice = choice;
    this.draw();
  }

  setWindow(window) {
    const [first, last] = this.whole;
    this.choose(window[1] - window[0] >= last - first ? "whole" : within(window, this.whole));
  }

  moment(share) {
    const [start, end] = this.window;
    return start + (end - start) * share;
  }

  select(from, to) {
    this.setWindow([this.moment(from), this.moment(to)]);
  }

  /** `share` is the position to zoom about. Without one, it is the fault if that is in view, or else the middle. */
  zoom(factor, share) {
    const [start, end] = this.window;
    const fault = Date.parse(this.drawing.incident?.[0]);
    const about = share === undefined && fault > start && fault < end ? fault : this.moment(share ?? 0.5);
    this.setWindow(zoomed(this.window, factor, about));
  }

  shift(share) {
    this.setWindow(shifted(this.window, share));
  }

  get remark() {
    const { whole, lanes, rows } = this.drawing;
    if (!whole) return "The evidence has no times to draw. Logs saved with kubectl logs --timestamps have them.";
    if (!lanes) return "No pod has been seen.";
    const found = rows.some((row) => row.role !== "first");
    return this.field.value.trim() && !found ? "No other replica, pod or node has that name." : "";
  }

  showNote(text) {
    this.note.textContent = text;
    this.note.hidden = !text;
  }

  draw() {
    if (!this.drawing) return;
    const { whole, incident, lanes } = this.drawing;
    this.width = this.root.clientWidth;
    this.root.classList.toggle("blank", !whole);
    this.showNote(this.remark);
    if (!whole) return;
    this.field.hidden = lanes <= FIND_ABOVE;
    for (const button of this.root.querySelectorAll("[data-view]")) {
      button.setAttribute("aria-pressed", button.dataset.view === this.choice);
      button.disabled = button.dataset.view === "incident" && !incident;
    }
    if (!this.chart.firstChild) {
      this.chart.append(element("div", { class: "lane" }, element("span"), element("div", { class: "track" })));
    }
    const width = this.trackWidth;
    this.redraw(width);
    if (this.trackWidth !== width) this.redraw(this.trackWidth); // a scrollbar came or went
    this.root.querySelector(".legend").replaceChildren(...legend(this.chart));
  }

  get trackWidth() {
    return this.chart.querySelector(".track").clientWidth;
  }

  redraw(width) {
    const focused = this.chart.contains(document.activeElement);
    const key = this.chart.querySelector('[tabindex="0"]')?.dataset.key;
    const { scrollTop } = this.chart;
    const [start, end] = this.window;
    const view = {
      window: [start, end],
      width,
      x: (at) => ((at - start) / (end - start)) * width,
      now: this.now,
      incident: this.incident,
      fault: Date.parse(this.drawing.fault),
    };
    const training = this.drawing.training ? this.training : undefined;
    this.chart.replaceChildren(...chart(this.drawing, view, training));
    training?.draw();
    this.values.hidden = !training;
    this.chart.scrollTop = scrollTop;
    const stops = [...this.chart.querySelectorAll("[data-key]")];
    const stop = stops.find((each) => each.dataset.key === key) ?? this.chart.querySelector(".label[data-key]") ?? stops[0];
    if (stop) stop.tabIndex = 0;
    if (focused) stop?.focus({ preventScroll: true });
  }
}
