// The spans and marks of one lane, as elements. What is out of view or finer than a pixel is left out.
import { element, figure } from "../dom.js";
import { duration, format, precisely, utc } from "../times.js";

export const SPANS = {
  pending: "Pending",
  starting: "Starting",
  running: "Running",
  stopping: "Stopping",
  backoff: "Back-off",
  suspended: "Suspended",
  unwatched: "Not watched",
  productive: "Steps kept",
  startup: "Start-up",
  redone: "Redone work",
  stalled: "Stall",
  recovery: "Recovery",
  unknown: "Not known",
  diverged: "Loss not finite",
};
// Where marks would cover each other, the earlier kind here is drawn.
export const MARKS = {
  cause: "Cause",
  eviction: "Evicted",
  node: "Node trouble",
  victim: "Victim",
  unexplained: "Unexplained",
  torn_down: "Torn down",
  succeeded: "Succeeded",
  job: "Job event",
  checkpoint: "Checkpoint",
};
const PRIORITY = Object.keys(MARKS);
const MARK_WIDTH = 9;
const MOST_LISTED = 4;

const when = (at) => `${format(at, "day")}, ${precisely(at)} (${utc(at).slice(11)})`;

function piece(tag, attributes, details, ...children) {
  const role = tag === "a" ? undefined : "img";
  const label = details.filter(Boolean).join("\n");
  return element(tag, { ...attributes, role, tabindex: -1, "aria-label": label, "data-piece": "" }, ...children);
}

export function stretch(node, { x, width }, start, end) {
  const left = Math.max(0, x(start));
  node.style.left = `${left}px`;
  node.style.width = `${Math.max(0, Math.min(width, x(end)) - left - 1)}px`;
  return node;
}

/** A container that was told to stop may run on for its grace period, which should not look like work. */
function withStops({ spans = [], marks = [] }) {
  const stops = marks.filter((mark) => mark.kind === "torn_down");
  return spans.flatMap((span) => {
    const during = (at) => at > Date.parse(span.start) && at < (span.end ? Date.parse(span.end) : Infinity);
    const stop = span.kind === "running" && stops.find((mark) => mark.pod_uid === span.pod_uid && during(Date.parse(mark.at)));
    return stop ? [{ ...span, end: stop.at }, { ...span, kind: "stopping", start: stop.at }] : [span];
  });
}

export function spansOf(row, view) {
  const drawn = [];
  let taken = -Infinity;
  for (const span of withStops(row)) {
    const start = Date.parse(span.start);
    const end = span.end ? Date.parse(span.end) : view.now;
    if (view.x(end) < 0 || view.x(start) > view.width || view.x(end) < taken + 2) continue;
    taken = view.x(end);
    const details = [
      span.title ?? `${SPANS[span.kind]} for ${duration(Math.max(0, end - start))}${span.end ? "" : " so far"}`,
      span.text,
      row.size ? "In one typical lane of this fold" : [span.pod, span.node].filter(Boolean).join(" on "),
      `From ${when(start)}`,
    ];
    const attributes = { class: `span ${span.kind}`, "data-key": `${row.key} ${span.kind} ${start}` };
    const roomy = Math.min(view.width, view.x(end)) - Math.max(0, view.x(start)) > 20;
    drawn.push(stretch(piece("span", attributes, details, roomy && span.caption), view, start, end));
  }
  return drawn;
}

function clusters(marks, view) {
  const found = [];
  const placed = marks.map((mark) => ({ ...mark, at: Date.parse(mark.at) })).sort((a, b) => a.at - b.at);
  for (const mark of placed) {
    if (view.x(mark.at) < 0 || view.x(mark.at) > view.width) continue;
    const last = found.at(-1);
    if (last && view.x(mark.at) - view.x(last[0].at) < MARK_WIDTH) last.push(mark);
    else found.push([mark]);
  }
  return found;
}

function link(mark) {
  const query = new URLSearchParams();
  if (mark.incident) query.set("incident", mark.incident);
  if (mark.pod_uid) query.set("pod", mark.pod_uid);
  const tab = { job: "events", node: "node", eviction: "pod" }[mark.kind] ?? (mark.count > 1 && "affected");
  if (tab) query.set("tab", tab);
  return `?${query}#evidence`;
}

const isPlain = ({ kind }) => kind === "job" || kind === "checkpoint"; // its own text serves as its title

function title(mark) {
  if (isPlain(mark)) return mark.text;
  const name = mark.first ? "First failure" : MARKS[mark.kind];
  if (mark.count > 1) return `${name} × ${figure(mark.count)}, within ${duration(Date.parse(mark.until) - mark.at)}`;
  return mark.pod ? `${name}: ${mark.pod}` : name;
}

export function marksOf(row, view) {
  const bursts = (row.bursts ?? []).map(({ mark, until, count }) => ({ ...mark, until, count }));
  const reaches = bursts
    .filter(({ at, until }) => view.x(Date.parse(until)) > 0 && view.x(Date.parse(at)) < view.width)
    .map(({ at, until }) => stretch(element("span", { class: "reach" }), view, Date.parse(at), Date.parse(until)));
  const weight = (mark) => PRIORITY.indexOf(mark.kind) - (mark.first ? PRIORITY.length : 0);
  const marks = clusters([...(row.marks ?? []), ...bursts], view).map((cluster) => {
    const [mark, ...others] = cluster.toSorted((a, b) => weight(a) - weight(b));
    const details = [
      title(mark),
      !isPlain(mark) && mark.text,
      when(mark.at),
      ...others.slice(0, MOST_LISTED).map((other) => `Also at ${precisely(other.at)}: ${title(other)}`),
      others.length > MOST_LISTED && `Zoom in for ${figure(others.length - MOST_LISTED)} more`,
    ];
    const elsewhere = cluster.every(({ incident }) => incident && incident !== view.incident);
    const hasEvidence = mark.kind !== "checkpoint";
    const attributes = {
      class: elsewhere ? "mark other" : "mark",
      href: hasEvidence ? link({ incident: view.incident, ...mark }) : undefined,
      "data-key": `${row.key} ${mark.kind} ${mark.at}`,
      draggable: "false",
    };
    const node = piece(hasEvidence ? "a" : "span", attributes, details, element("i", { class: `glyph ${mark.kind}` }));
    node.style.left = `${view.x(mark.at)}px`;
    return node;
  });
  return [...reaches, ...marks];
}
