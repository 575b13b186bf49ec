// The log viewer. It draws only the lines around the one being read, so a long log is as quick as a short one.
// The server sends only part of a very long log, so each search of such a log is a new request.
import { debounced, element, fetchOk, figure } from "./dom.js";
import { remember } from "./page.js";
import { patch } from "./patch.js";
import { format, utc } from "./times.js";

const CONTEXT = 300; // lines drawn on each side of the one that is shown
const SKIPPED = "skipped"; // the role of a row that stands for lines left out

function marked(text, needle) {
  if (!needle) return [text];
  return text.split(needle).map((part, index) => (index % 2 ? element("mark", {}, part) : part));
}

/** Drops the prefix that two pods' names share, and the random suffix after an index. */
function shortNames(names) {
  const [one, other] = names.map((name) => name.split("-"));
  const differ = one.findIndex((part, index) => part !== other[index]);
  const from = Math.max(0, /^\d+$/.test(one[differ]) ? differ - 1 : differ);
  return [one, other].map((parts) => {
    const index = parts.findLastIndex((part) => /^\d+$/.test(part));
    const isIndexEnough = index >= differ && /^\d+$/.test(parts[differ]);
    return parts.slice(Math.min(from, parts.length - 1), isIndexEnough ? index + 1 : undefined).join("-");
  });
}

export class LogViewer {
  lines = [];
  matches = [];
  match = -1;
  requests = 0;
  abridged = true; // assumed until the server answers

  constructor(root) {
    this.root = root;
    this.box = root.querySelector(".lines");
    this.field = root.querySelector("input");
    this.status = root.querySelector(".matches");
    this.field.addEventListener("input", debounced(() => this.search(), 120));
    this.field.addEventListener("keydown", ({ key, shiftKey }) => key === "Enter" && this.step(shiftKey ? -1 : 1));
    root.addEventListener("click", (event) => this.click(event));
  }

  /** Fetches the lines. Returns false if the answer was dropped because a later request was made. */
  async load() {
    const { source, line, rank = "" } = this.root.dataset;
    const request = ++this.requests;
    const find = this.field.value;
    const response = await fetchOk(`${source}?${new URLSearchParams({ line, find, rank })}`);
    const rows = await response.json();
    if (request !== this.requests) return false;
    const top = this.topRow();
    const reading = top && { ...this.lines[top.dataset.index], offset: top.offsetTop - this.box.scrollTop };
    const found = this.lines[this.matches[this.match]];
    this.abridged = response.headers.get("Log-Abridged") === "true";
    this.matchesLeftOut = +response.headers.get("Log-Matches-Left-Out");
    this.lines = rows.map(([source, number, at, text, role]) => ({ source, number, at: at && at * 1000, text, role }));
    this.chosen = this.lines.findIndex((each) => !each.source && each.number === +line && each.role !== SKIPPED);
    const isError = (each) => each && !each.source && each.role && each.role !== SKIPPED;
    this.error = isError(this.lines[this.chosen]) ? this.chosen : this.lines.findLastIndex(isError);
    this.root.querySelector('[data-do="error"]').hidden = this.error < 0;
    this.find(this.abridged ? find : this.field.value); // more may have been typed meanwhile
    this.match = found ? this.matches.indexOf(this.indexOf(found)) : -1;
    if (reading && this.lines.length) this.returnTo(reading);
    else this.show([this.chosen, this.error].find((index) => index >= 0) ?? this.lines.length - 1);
    this.count();
    return true;
  }

  /** The index of that line, or else of the nearest before it. */
  indexOf({ source, number }) {
    return Math.max(0, this.lines.findLastIndex((each) => each.source === source && each.number <= number));
  }

  /** Scrolls back to the line that was being read, as lines above it may have been added or removed. */
  returnTo(reading) {
    const index = this.indexOf(reading);
    this.show(index);
    this.box.scrollTop = this.row(index).offsetTop - reading.offset;
  }

  /** Clears the lines before another rank's are loaded. The search text is kept. */
  clear() {
    Object.assign(this, { lines: [], matches: [], from: undefined, abridged: true });
    this.box.replaceChildren(element("p", { class: "muted loading" }, "Loading the log…"));
  }

  async update() {
    const { saved, rank } = this.root.dataset;
    if (saved === this.saved && rank === this.rank) return;
    if (rank !== this.rank && this.from !== undefined) this.clear();
    Object.assign(this, { saved, rank });
    const following = this.lines.length && this.box.scrollTop + this.box.clientHeight >= this.box.scrollHeight - 4;
    try {
      if ((await this.load()) && following && this.error < 0 && !this.needle) this.show(this.lines.length - 1);
    } catch {
      this.saved = undefined;
      const again = element("button", { type: "button", "data-do": "again" }, "Try again");
      if (!this.lines.length) this.box.replaceChildren(element("p", {}, "The log could not be loaded."), again);
    }
  }

  click(event) {
    const link = event.target.closest(".line > a");
    if (link && !this.root.dataset.otherLink && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      // The viewer's id includes the line. It must match the server's next id, or a redraw would replace the viewer.
      this.root.id = this.root.id.replace(/[^-]*$/, link.textContent);
      this.root.dataset.line = link.textContent;
      this.box.querySelector(".chosen")?.classList.remove("chosen");
      link.parentNode.classList.add("chosen");
      this.chosen = +link.parentNode.dataset.index;
      remember(link.href);
    }
    const button = event.target.closest("[data-do]");
    const actions = {
      again: () => this.update(),
      error: () => {
        this.show(this.error);
        this.row(this.error).scrollIntoView({ block: "nearest" });
      },
      wrap: () => this.keepingScroll(() => button.setAttribute("aria-pressed", this.box.classList.toggle("wrap"))),
      earlier: () => this.widen(this.from - 3 * CONTEXT, this.to),
      later: () => this.widen(this.from, this.to + 3 * CONTEXT),
    };
    actions[button?.dataset.do]?.();
  }

  widen(from, to) {
    Object.assign(this, { from: Math.max(0, from), to });
    this.keepingScroll(() => this.draw());
    this.box.focus({ preventScroll: true });
  }

  topRow() {
    return [...this.box.querySelectorAll(".line")].find((row) => row.offsetTop >= this.box.scrollTop);
  }

  /** Makes a change without moving the line at the top of the box. */
  keepingScroll(change) {
    const top = this.topRow();
    const offset = top && top.offsetTop - this.box.scrollTop;
    change();
    if (top) this.box.scrollTop = this.row(top.dataset.index).offsetTop - offset;
  }

  find(text) {
    this.needle = text && new RegExp(`(${text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")})`, "i");
    const matches = (line) => line.role !== SKIPPED && this.needle.test(line.text);
    this.matches = text ? [...this.lines.keys()].filter((index) => matches(this.lines[index])) : [];
  }

  async search() {
    if (this.abridged) {
      this.status.textContent = "Searching…";
      try {
        if (!(await this.load())) return;
      } catch {
        this.status.textContent = "The search failed. Type it again, or download the log.";
        return;
      }
    } else this.find(this.field.value);
    this.match = -1;
    this.step(1);
  }

  count() {
    const total = this.matches.length;
    const place = this.match < 0 ? `${figure(total)} found` : `${figure(this.match + 1)} of ${figure(total)}`;
    const more = this.matchesLeftOut ? `, and ${figure(this.matchesLeftOut)} more in the download` : "";
    this.status.textContent = this.needle ? (total ? place + more : "No match") : "";
  }

  step(by) {
    const total = this.matches.length;
    this.match = total ? (this.match + by + total) % total : -1;
    this.count();
    if (!total) return this.draw();
    this.show(this.matches[this.match]);
    this.row(this.matches[this.match]).scrollIntoView({ block: "nearest" });
  }

  row(index) {
    return this.box.querySelector(`[data-index="${index}"]`);
  }

  /** Scrolls a line to below the middle of the box, since a traceback is above its error. */
  show(index) {
    this.from = Math.max(0, index - CONTEXT);
    this.to = index + CONTEXT;
    this.draw();
    if (index >= 0) this.box.scrollTop = this.row(index).offsetTop - this.box.clientHeight * 0.6;
  }

  /** The row for lines that were left out, with a link to each end of them. */
  skipped(index, href, who) {
    const { source, number, text } = this.lines[index];
    const next = this.lines.find((each, at) => at > index && each.source === source).number;
    const last = this.rank ? next : next - 1; // the line before may be another rank's
    const link = (line) => element("a", { href: href(line) }, `Go to line ${figure(line)}`);
    const links = last > number ? [link(number), " · ", link(last)] : [link(number)];
    return element("div", { class: `line ${SKIPPED}`, "data-index": index }, element("span", {}, who && `${who}: `, text, " ", ...links));
  }

  draw() {
    if (this.from === undefined) return;
    const { link, otherLink, name, otherName } = this.root.dataset;
    const names = otherName && shortNames([name, otherName]);
    const rows = this.lines.slice(this.from, this.to).map(({ source, number, at, text, role }, offset) => {
      const index = this.from + offset;
      const href = (line) => `${source ? otherLink : link}&line=${line}#evidence`;
      if (role === SKIPPED) return this.skipped(index, href, names && names[source]);
      const kinds = [role, source && "second", index === this.chosen && "chosen", index === this.matches[this.match] && "found"];
      return element(
        "div",
        { id: `line-${source}-${number}`, class: ["line", ...kinds].filter(Boolean).join(" "), "data-index": index },
        element("a", { href: href(number), tabindex: role ? 0 : -1 }, `${number}`),
        names && element("span", { class: "who" }, names[source]),
        at && element("span", { class: "at", title: utc(at) }, format(at, "exact")),
        element("span", {}, ...marked(text, this.needle)),
      );
    });
    const more = (way, count) =>
      count > 0 ? [element("button", { id: `show-${way}`, type: "button", "data-do": way }, `Show ${way} lines (${figure(count)})`)] : [];
    const empty = this.rank ? `No line of this log is known to be rank ${this.rank}’s.` : "The container wrote nothing to its log.";
    if (!rows.length) rows.push(element("p", { class: "muted" }, empty));
    const { scrollTop } = this.box;
    this.fill([...more("earlier", this.from), ...rows, ...more("later", this.lines.length - this.to)]);
    this.box.scrollTop = scrollTop;
  }

  /** Replacing the rows is quicker than patching them, but would drop a selection or the focus among them. */
  fill(rows) {
    const isInUse = this.box.querySelector(":focus") || (!getSelection().isCollapsed && getSelection().containsNode(this.box, true));
    const target = isInUse ? this.box.cloneNode() : this.box;
    target.replaceChildren(...rows);
    if (isInUse) patch(this.box, target);
  }
}
