// The curves of loss and step time. uPlot draws them; the timeline owns the axis and the zoom.
import { element, figure } from "../dom.js";
import { duration } from "../times.js";

const HEIGHT = 84;
const SCALE_WIDTH = 48; // the scale hangs into the lane's label, so that the curve lines up with the other lanes
const LOGARITHMIC_ABOVE = 100; // the ratio of greatest to least value. On a linear scale, one spike flattens the rest

function number(value) {
  const size = Math.abs(value);
  return size && (size < 1e-3 || size >= 1e5) ? value.toExponential(1).replace(".0", "") : String(+value.toPrecision(4));
}

export const CURVES = {
  loss: { title: "Loss", words: number },
  seconds_per_step: { title: "Step time", words: (seconds) => duration(seconds * 1000) },
};

/** uPlot is loaded only for a job that has a curve. */
export const loadLibrary = async () => (await import("../../vendor/uplot-1.6.32/uPlot.esm.js")).default;

function isWide(values) {
  const known = values.filter((value) => value !== null);
  return Math.min(...known) > 0 && Math.max(...known) > LOGARITHMIC_ABOVE * Math.min(...known);
}

export class Plot {
  node = element("div", { class: "plot", role: "img" });
  reading = element("small");

  constructor(uPlot, name) {
    Object.assign(this, { uPlot, name }, CURVES[name]);
  }

  options(logarithmic) {
    // A canvas cannot read light-dark(), so its colours come from elements that the style sheet has coloured.
    const colour = (node) => () => getComputedStyle(node).color;
    const fromZero = (_, least, most) => [0, most * 1.1 || 1];
    const y = logarithmic ? { distr: 3 } : this.name === "loss" ? {} : { range: fromZero };
    const values = (_, ticks) => ticks.map((tick) => (tick === null ? null : this.words(tick)));
    const grid = { stroke: "#8882", width: 1, show: !logarithmic };
    const scale = { size: SCALE_WIDTH, gap: 4, space: 22, font: "10px sans-serif", stroke: colour(this.reading), values };
    return {
      width: 100,
      height: HEIGHT,
      padding: [8, 0, 8, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false, y: false }, bind: { dblclick: () => null, mousedown: () => null } },
      scales: { x: { time: false, range: () => this.window }, y },
      axes: [{ show: false }, { ...scale, ticks: { show: false }, grid }],
      series: [{}, { stroke: colour(this.node), width: 1.5, points: { size: 3.5, fill: colour(this.node) } }],
      hooks: { setCursor: [({ cursor }) => this.read(cursor.idx)] },
    };
  }

  /** Call it once the node is on the page. */
  draw(series, { window, width }) {
    Object.assign(this, { series, window });
    const values = series[this.name];
    const isInView = (index) => series.at[index] >= window[0] && series.at[index] <= window[1];
    const shown = [...values.keys()].filter((index) => isInView(index) && this.text(index));
    const logarithmic = isWide(values);
    if (logarithmic !== this.logarithmic) {
      this.logarithmic = logarithmic;
      this.plot?.destroy();
      this.plot = new this.uPlot(this.options(logarithmic), [[], []], this.node);
    }
    this.plot.setSize({ width: width + SCALE_WIDTH, height: HEIGHT });
    this.plot.setData([series.at, values]);
    this.latest = shown.at(-1);
    this.read(this.plot.cursor.idx);
    const ends = shown.length ? `from ${this.at(shown[0])} to ${this.at(this.latest)}` : "has no value in view";
    this.node.setAttribute("aria-label", `${this.title} ${ends}`);
  }

  /** Empty where the trainer reported no such value. */
  text(index) {
    const value = this.series[this.name][index] ?? null;
    if (value !== null) return this.words(value);
    const isNotFinite = this.name === "loss" && this.series.not_finite.some(({ from, to }) => from <= index && index <= to);
    return isNotFinite ? "NaN or ∞" : "";
  }

  at(index) {
    return `${this.text(index)} at step ${figure(this.series.step[index])}`;
  }

  /** The value under the pointer, or else the latest in view. */
  read(pointed) {
    const index = pointed != null && this.text(pointed) ? pointed : this.latest;
    this.reading.textContent = index === undefined ? "" : this.at(index);
  }
}
