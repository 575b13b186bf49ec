// The log viewer. It holds every line and draws a window of them, so a long log costs no more than a short one.
import { debounced, element, fetchJson, figure } from "./dom.js";
import { remember } from "./page.js";
import { format, utc } from "./times.js";

const REACH = 300; // lines drawn on each side of the one in question

function marked(text, needle) {
  if (!needle) return [text];
  return text.split(needle).map((part, index) => (index % 2 ? element("mark", {}, part) : part));
}

/** Two pods of a job differ only in how their names end. */
function shortNames(names) {
  const [one, other] = names.map((name) => name.split("-"));
  const differ = one.findIndex((part, index) => part !== other[index]);
  const from = Math.max(0, /^\d+$/.test(one[differ]) ? differ - 1 : differ);
  return [one, other].map((parts) => parts.slice(Math.min(from, parts.length - 1)).join("-"));
}

export class LogViewer {
  lines = [];
  matches = [];
  match = -1;

  constructor(root) {
    this.root = root;
    this.box = root.querySelector(".lines");
    this.field = root.querySelector("input");
    this.field.addEventListener("input", debounced(() => this.search(), 120));
    this.field.addEventListener("keydown", ({ key, shiftKey }) => key === "Enter" && this.step(shiftKey ? -1 : 1));
    root.addEventListener("click", (event) => this.click(event));
  }

  async update() {
    const { source, saved, line } = this.root.dataset;
    if (saved === this.saved) return;
    this.saved = saved;
    let rows;
    try {
      rows = await fetchJson(source);
    } catch {
      this.saved = undefined;
      const again = element("button", { type: "button", "data-do": "again" }, "Try again");
      if (!this.lines.length) this.box.replaceChildren(element("p", {}, "The log could not be loaded."), again);
      return;
    }
    if (saved !== this.saved) return;
    const first = !this.lines.length;
    const following = this.box.scrollTop + this.box.clientHeight >= this.box.scrollHeight - 4;
    this.lines = rows.map(([source, number, at, text, role]) => ({ source, number, at: at && at * 1000, text, role }));
    this.chosen = this.lines.findIndex((each) => !each.source && each.number === +line);
    this.error = this.lines[this.chosen]?.role ? this.chosen : this.lines.findLastIndex((each) => !each.source && each.role);
    this.root.querySelector('[data-do="error"]').hidden = this.error < 0;
    this.find();
    if (first) this.show([this.chosen, this.error].find((index) => index >= 0) ?? this.lines.length - 1);
    else if (following && this.error < 0) this.show(this.lines.length - 1);
    else this.draw();
  }

  click(event) {
    const link = event.target.closest(".line > a");
    if (link && !this.root.dataset.otherLink && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      // The viewer's id holds its line, and the next redraw must take this for the same viewer.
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
      wrap: () => this.keeping(() => button.setAttribute("aria-pressed", this.box.classList.toggle("wrap"))),
      earlier: () => this.widen(this.from - 3 * REACH, this.to),
      later: () => this.widen(this.from, this.to + 3 * REACH),
    };
    actions[button?.dataset.do]?.();
  }

  widen(from, to) {
    Object.assign(this, { from: Math.max(0, from), to });
    this.keeping(() => this.draw());
    this.box.focus({ preventScroll: true });
  }

  /** Makes a change without moving the line at the top of the box. */
  keeping(change) {
    const top = [...this.box.querySelectorAll(".line")].find((row) => row.offsetTop >= this.box.scrollTop);
    const offset = top && top.offsetTop - this.box.scrollTop;
    change();
    if (top) this.box.scrollTop = this.row(top.dataset.index).offsetTop - offset;
  }

  find() {
    const text = this.field.value;
    this.needle = text && new RegExp(`(${text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")})`, "i");
    this.matches = text ? [...this.lines.keys()].filter((index) => this.needle.test(this.lines[index].text)) : [];
  }

  search() {
    this.find();
    this.match = -1;
    this.step(1);
  }

  step(by) {
    const total = this.matches.length;
    this.match = total ? (this.match + by + total) % total : -1;
    const count = total ? `${figure(this.match + 1)} of ${figure(total)}` : "No match";
    this.root.querySelector(".matches").textContent = this.needle ? count : "";
    if (!total) return this.draw();
    this.show(this.matches[this.match]);
    this.row(this.matches[this.match]).scrollIntoView({ block: "nearest" });
  }

  row(index) {
    return this.box.querySelector(`[data-index="${index}"]`);
  }

  /** Most of the box goes to what came before, since a traceback leads up to its error. */
  show(index) {
    this.from = Math.max(0, index - REACH);
    this.to = index + REACH;
    this.draw();
    if (index >= 0) this.box.scrollTop = this.row(index).offsetTop - this.box.clientHeight * 0.6;
  }

  draw() {
    if (this.from === undefined) return;
    const { link, otherLink, name, otherName } = this.root.dataset;
    const names = otherName && shortNames([name, otherName]);
    const rows = this.lines.slice(this.from, this.to).map(({ source, number, at, text, role }, offset) => {
      const index = this.from + offset;
      const kinds = [role, source && "second", index === this.chosen && "chosen", index === this.matches[this.match] && "found"];
      return element(
        "div",
        { class: ["line", ...kinds].filter(Boolean).join(" "), "data-index": index },
        element("a", { href: `${source ? otherLink : link}&line=${number}#evidence`, tabindex: role ? 0 : -1 }, `${number}`),
        names && element("span", { class: "who" }, names[source]),
        at && element("span", { class: "at", title: utc(at) }, format(at, "exact")),
        element("span", {}, ...marked(text, this.needle)),
      );
    });
    const more = (way, count) =>
      count > 0 ? [element("button", { type: "button", "data-do": way }, `Show ${way} lines (${figure(count)})`)] : [];
    if (!rows.length) rows.push(element("p", { class: "muted" }, "The container wrote nothing to its log."));
    const { scrollTop } = this.box;
    this.box.replaceChildren(...more("earlier", this.from), ...rows, ...more("later", this.lines.length - this.to));
    this.box.scrollTop = scrollTop;
  }
}
