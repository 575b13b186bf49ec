// Writes times in the reader's zone, or in UTC if that was chosen.

const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const DAY = { month: "short", day: "numeric" };
const STYLES = {
  day: DAY,
  minute: CLOCK,
  second: { ...CLOCK, second: "2-digit" },
  exact: { ...CLOCK, second: "2-digit", fractionalSecondDigits: 3 },
  short: { ...DAY, ...CLOCK },
  full: { ...DAY, ...CLOCK, second: "2-digit" },
  dated: { ...DAY, year: "numeric" },
  zone: { timeZoneName: "short" },
};
const formats = new Map();

export const inUtc = () => document.documentElement.dataset.zone === "utc";

function formatter(style) {
  const key = `${style} ${inUtc()}`;
  if (!formats.has(key)) {
    formats.set(key, new Intl.DateTimeFormat("en-US", { ...STYLES[style], timeZone: inUtc() ? "UTC" : undefined }));
  }
  return formats.get(key);
}

export const zoneName = () => formatter("zone").formatToParts().find((part) => part.type === "timeZoneName").value;

export const utc = (at) => new Date(at).toISOString().replace("T", " ").replace(/(\.000)?Z/, " UTC");

export const format = (at, style) => formatter(style).format(at);

/** Kubernetes stamps whole seconds, so ".000" is left off as false precision. */
export const precisely = (at) => format(at, at % 1000 ? "exact" : "second");

export function duration(milliseconds) {
  const seconds = milliseconds / 1000;
  if (seconds < 10) return `${+seconds.toFixed(seconds < 1 ? 3 : 1)} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  const parts = hours < 24 ? [[hours, "h"], [minutes % 60, "min"]] : [[Math.floor(hours / 24), "d"], [hours % 24, "h"]];
  return parts.filter(([amount]) => amount).map((part) => part.join(" ")).join(" ");
}

function ago(at) {
  const minutes = Math.floor((Date.now() - at) / 60000);
  if (minutes < -5 || minutes > 30 * 1440) return format(at, "dated");
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} d ago`;
}

export function writeTimes(root, only) {
  for (const time of root.querySelectorAll(only ? `time[data-style="${only}"]` : "time[data-style]")) {
    const at = Date.parse(time.dateTime);
    const { style } = time.dataset;
    const text = style === "ago" ? ago(at) : style === "exact" ? precisely(at) : format(at, style);
    if (time.textContent !== text) time.textContent = text;
    time.title = utc(at);
  }
}
