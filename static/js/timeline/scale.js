// The stretch of time in view, and its axis. A window is [start, end] in milliseconds.
import { format, inUtc } from "../times.js";

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const NARROWEST = 50;
const TICK_WIDTH = 84;
const STEPS = [
  ...[10, 20, 50, 100, 200, 500],
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14, 30, 90, 365].map((count) => count * DAY),
];

export function padded([start, end], share, least) {
  const margin = Math.max((end - start) * share, least);
  return [start - margin, end + margin];
}

export function within([start, end], [first, last]) {
  const length = Math.min(Math.max(end - start, NARROWEST), last - first);
  const from = Math.max(first, Math.min((start + end - length) / 2, last - length));
  return [from, from + length];
}

export const zoomed = ([start, end], factor, about) => [about - (about - start) * factor, about + (end - about) * factor];

export const shifted = ([start, end], share) => [start, end].map((at) => at + (end - start) * share);

export function ticks([start, end], width) {
  const least = ((end - start) * TICK_WIDTH) / Math.max(width, 2 * TICK_WIDTH);
  const step = STEPS.find((each) => each >= least) ?? least;
  const offset = inUtc() ? 0 : -new Date(start).getTimezoneOffset() * MINUTE;
  const style = step < SECOND ? "exact" : step < MINUTE ? "second" : step < DAY ? "minute" : "day";
  const found = [];
  for (let at = Math.ceil((start + offset) / step) * step - offset; at <= end; at += step) {
    const text = format(at, style === "minute" && (at + offset) % DAY === 0 ? "day" : style);
    found.push({ at, text: step >= 100 && step < SECOND ? text.slice(0, -2) : text });
  }
  return found;
}
