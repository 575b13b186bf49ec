// Lays the rows out under an axis.
import { element, figure } from "../dom.js";
import { format } from "../times.js";
import { MARKS, SPANS, marksOf, spansOf, stretch } from "./pieces.js";
import { ticks } from "./scale.js";

const at = (node, left) => ((node.style.left = `${left}px`), node);
const words = (label, note) => [element("b", {}, label), note && element("small", {}, note)];

function lane(kinds, label, pieces) {
  const track = element("div", { class: "track" });
  for (const piece of pieces) track.append(piece);
  return element("div", { class: ["lane", ...kinds].filter(Boolean).join(" ") }, label, track);
}

function labelOf(row, view) {
  const title = [row.label, row.note].filter(Boolean).join(": ");
  const common = { class: "label", title, tabindex: -1, "data-key": row.key };
  const text = words(row.label, row.note);
  if (row.size) {
    const state = { "aria-expanded": Boolean(row.opened), "data-fold": row.key };
    return element("button", { ...common, type: "button", ...state }, ...text);
  }
  if (!row.pod) return element("span", common, ...text);
  const query = new URLSearchParams({ ...(view.incident && { incident: view.incident }), pod: row.pod });
  return element("a", { ...common, href: `?${query}#evidence` }, ...text);
}

function replicaLanes(rows, view) {
  const lanes = [];
  let fold;
  for (const [index, row] of rows.entries()) {
    const kinds = [row.role === "first" && "first", row.size && "fold", row.inside && "inside"];
    lanes.push(lane(kinds, labelOf(row, view), [...spansOf(row, view), ...marksOf(row, view)]));
    if (row.size) fold = row;
    if (row.inside && !rows[index + 1]?.inside && fold.opened < fold.size) {
      const attributes = { class: "label", type: "button", tabindex: -1, "data-more": fold.key, "data-key": `more ${fold.key}` };
      const text = `${figure(fold.size - fold.opened)} more: show some, or find one by name above`;
      lanes.push(element("div", { class: "lane inside more" }, element("button", attributes, text)));
    }
  }
  return lanes;
}

function jobLanes({ events, shades, counts }, view) {
  const steps = counts.filter(({ counted }) => counted).map(({ at, counted }, index, all) => ({
    kind: "count",
    start: at,
    end: all[index + 1]?.at,
    title: `${figure(counted)} counted against the limit`,
    caption: figure(counted),
  }));
  const rows = [
    { key: "job", label: "Job", spans: shades, marks: events },
    { key: "counted", label: "Backoff count", spans: steps, marks: [] },
  ];
  return rows
    .filter((row) => row.spans.length || row.marks.length)
    .map((row) => {
      const label = element("span", { class: "label" }, ...words(row.label));
      const reach = row.key === "counted" ? { ...view, now: view.window[1] } : view;
      return lane(["own"], label, [...spansOf(row, reach), ...marksOf(row, view)]);
    });
}

/** `training` draws the lanes of loss and step time, if the job has any. */
export function chart(drawing, view, training) {
  const marked = ticks(view.window, view.width);
  const inside = (moment, margin) => view.x(moment) >= margin && view.x(moment) <= view.width - margin;
  const axis = lane(
    ["axis"],
    element("span", { class: "label" }, ...words(format(view.window[0], "dated"))),
    marked.filter((tick) => inside(tick.at, 14)).map((tick) => at(element("span", { class: "tick" }, tick.text), view.x(tick.at))),
  );
  const shades = drawing.shades
    .map(({ kind, start, end }) => [kind, Date.parse(start), end ? Date.parse(end) : view.now])
    .filter(([, start, end]) => view.x(end) > 0 && view.x(start) < view.width)
    .map(([kind, start, end]) => stretch(element("span", { class: `shade ${kind}` }), view, start, end));
  const gridlines = marked.map((tick) => at(element("span", { class: "gridline" }), view.x(tick.at)));
  if (inside(view.fault, 0)) gridlines.push(at(element("span", { class: "gridline fault" }), view.x(view.fault)));
  const backdrop = element("div", { class: "backdrop" }, ...shades, ...gridlines);
  const curves = training?.lanes(drawing.training, view).map((parts) => lane(...parts)) ?? [];
  const lanes = [...curves, ...jobLanes(drawing, view), ...replicaLanes(drawing.rows, view)];
  return [axis, element("div", { class: "lanes" }, backdrop, ...lanes)];
}

/** The legend's entries, for only those shapes that are drawn. */
export function legend(root) {
  const entries = (shape, names) =>
    Object.entries(names)
      .filter(([kind]) => root.querySelector(`.${shape}.${kind}`))
      .map(([kind, name]) => element("li", {}, element("i", { class: `${shape} ${kind}` }), name));
  return [...entries("glyph", MARKS), ...entries("span", SPANS)];
}
