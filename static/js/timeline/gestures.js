// Pointer and keyboard on the chart: details, zooming, and moving between pieces.
import { element } from "../dom.js";

const LEAST_DRAG = 6;

export function showDetails(chart, tip) {
  const show = ({ target }) => {
    const piece = target.closest("[data-piece]");
    tip.hidden = !piece;
    if (!piece) return;
    tip.replaceChildren(...piece.getAttribute("aria-label").split("\n").map((line) => element("div", {}, line)));
    const box = piece.getBoundingClientRect();
    const below = box.bottom + 8 + tip.offsetHeight < innerHeight;
    const left = box.left + (box.width - tip.offsetWidth) / 2;
    tip.style.left = `${Math.max(8, Math.min(left, innerWidth - tip.offsetWidth - 8))}px`;
    tip.style.top = `${below ? box.bottom + 8 : box.top - 8 - tip.offsetHeight}px`;
  };
  const hide = () => (tip.hidden = true);
  chart.addEventListener("pointerover", show);
  chart.addEventListener("focusin", show);
  chart.addEventListener("pointerleave", hide);
  chart.addEventListener("focusout", hide);
  chart.addEventListener("keydown", ({ key }) => key === "Escape" && hide());
  // Focus may scroll its piece into view, and the details must follow it there.
  const follow = () => (chart.querySelector(":focus-visible") ? show({ target: document.activeElement }) : hide());
  addEventListener("scroll", follow, { capture: true, passive: true });
}

/** Positions are passed to `timeline` as fractions of the track's width. */
export function zoomByPointer(chart, timeline) {
  const track = () => chart.querySelector(".track").getBoundingClientRect();
  const share = (x) => Math.max(0, Math.min(1, (x - track().left) / track().width));

  chart.addEventListener("pointerdown", (down) => {
    if (down.button || !down.target.closest(".track") || down.target.closest("a")) return;
    const brush = element("div", { class: "brush" });
    const done = new AbortController();
    const during = (type, action) => addEventListener(type, action, { signal: done.signal });
    const range = ({ clientX }) => [share(down.clientX), share(clientX)].sort((a, b) => a - b);
    const finish = () => (done.abort(), brush.remove());
    during("pointermove", (event) => {
      const [from, to] = range(event);
      brush.style.left = `${track().left - chart.getBoundingClientRect().left + from * track().width}px`;
      brush.style.width = `${(to - from) * track().width}px`;
      chart.querySelector(".lanes").append(brush);
    });
    during("pointercancel", finish);
    during("pointerup", (event) => {
      finish();
      if (Math.abs(event.clientX - down.clientX) >= LEAST_DRAG) timeline.select(...range(event));
    });
  });

  chart.addEventListener("wheel", (event) => {
    const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (event.ctrlKey || event.metaKey) timeline.zoom(Math.exp(event.deltaY / 250), share(event.clientX));
    else if (sideways && timeline.choice !== "whole") timeline.shift(event.deltaX / track().width);
    else return;
    event.preventDefault();
  }, { passive: false });
}

/** The chart is one stop for the Tab key, and the arrow keys move within it. */
export function moveByKeys(chart, timeline) {
  const middle = (node) => node.getBoundingClientRect().left + node.offsetWidth / 2;
  const stops = (lane) => [...lane.querySelectorAll("[data-key]")].sort((a, b) => middle(a) - middle(b));

  chart.addEventListener("focusin", ({ target }) => {
    if (!target.dataset.key) return;
    chart.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
    target.tabIndex = 0;
  });
  chart.addEventListener("keydown", (event) => {
    const { target, key } = event;
    const lane = target.closest(".lane");
    if (!lane || event.ctrlKey || event.metaKey || event.altKey) return;
    const along = (by) => stops(lane)[stops(lane).indexOf(target) + by]?.focus();
    const across = (by) => {
      const lanes = [...chart.querySelectorAll(".lane:has([data-key])")];
      const next = lanes[lanes.indexOf(lane) + by];
      const distance = (node) => Math.abs(middle(node) - middle(target));
      if (next) stops(next).sort((a, b) => distance(a) - distance(b))[0].focus();
    };
    const zoom = (factor) => {
      const box = chart.querySelector(".track").getBoundingClientRect();
      timeline.zoom(factor, target.matches(".label") ? undefined : (middle(target) - box.left) / box.width);
    };
    const action = {
      ArrowLeft: () => along(-1),
      ArrowRight: () => along(1),
      ArrowUp: () => across(-1),
      ArrowDown: () => across(1),
      "+": () => zoom(1 / 2),
      "=": () => zoom(1 / 2),
      "-": () => zoom(2),
    }[key];
    if (action) {
      event.preventDefault();
      action();
    }
  });
}
