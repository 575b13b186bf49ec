// The lanes that show training: loss, step time, checkpoints, and what the held time went into.
import { element, figure } from "../dom.js";
import { format } from "../times.js";
import { marksOf, spansOf } from "./pieces.js";
import { CURVES, Plot } from "./plots.js";

const TABLE_ROWS = 20;

const label = (title, ...more) => element("span", { class: "label" }, element("b", {}, title), ...more);

export class Training {
  constructor(uPlot, details) {
    this.plots = Object.keys(CURVES).map((name) => new Plot(uPlot, name));
    this.details = details;
    details.addEventListener("toggle", () => this.fillTable());
  }

  /** Returns [CSS classes, label, pieces] for each lane. */
  lanes(series, view) {
    Object.assign(this, { series, view });
    const hasValues = ({ name }) => series[name].some((value) => value !== null);
    this.shown = this.plots.filter((plot) => hasValues(plot) || (plot.name === "loss" && series.not_finite.length));
    const curves = this.shown.map((plot) => {
      const notFinite = plot.name === "loss" ? spansOf({ key: "loss", spans: series.not_finite }, view) : [];
      return [["own", "curve"], label(plot.title, plot.reading), [plot.node, ...this.incidents(), ...notFinite]];
    });
    const checkpoints = marksOf({ key: "checkpoints", marks: series.checkpoints }, view);
    const phases = spansOf({ key: "phases", spans: series.phases }, view);
    return [
      ...curves,
      series.checkpoints.length && [["own"], label("Checkpoints"), checkpoints],
      series.phases.length && [["own"], label("Goodput"), phases],
    ].filter(Boolean);
  }

  incidents() {
    const lefts = this.series.incidents.map((at) => this.view.x(Date.parse(at)));
    return lefts
      .filter((left) => left >= 0 && left <= this.view.width)
      .map((left) => {
        const line = element("span", { class: "incident" });
        line.style.left = `${left}px`;
        return line;
      });
  }

  /** Call it once the lanes are on the page. */
  draw() {
    for (const plot of this.shown) plot.draw(this.series, this.view);
    this.fillTable();
  }

  /** The curves as text: evenly chosen points of those in view, with the last. */
  fillTable() {
    if (!this.details.open) return;
    const { series } = this;
    const [start, end] = this.view.window;
    const inView = [...series.at.keys()].filter((i) => series.step[i] !== null && series.at[i] >= start && series.at[i] <= end);
    const every = Math.ceil(inView.length / TABLE_ROWS);
    const rows = inView.filter((_, place) => (inView.length - 1 - place) % every === 0).map((index) => this.cells(index));
    if (String(rows) === this.tabled) return; // or a reader would lose their place each second
    this.tabled = String(rows);
    const row = (cells) => element("tr", {}, ...cells.map((text) => element("td", {}, text)));
    this.details.querySelector("tbody").replaceChildren(...rows.map(row));
  }

  cells(index) {
    const values = this.plots.map((plot) => (this.shown.includes(plot) ? plot.text(index) : ""));
    return [format(this.series.at[index], "full"), figure(this.series.step[index]), ...values];
  }
}
