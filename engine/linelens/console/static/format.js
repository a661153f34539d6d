// Numbers and times, for people.

export const number = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
export const count = (value) => value.toLocaleString("en");
export const total = (counts) => counts.pass + counts.fail + counts.review + counts.error;
export const model = (ref) => (ref ? `${ref.name}@${ref.version}` : "no model");

/** Rounded down, so that 100% means all. */
export const percent = (share) => `${Math.floor(share * 1000 + 1e-9) / 10}%`;

export function rate(perSecond) {
  return perSecond >= 0.95
    ? `${number(+perSecond.toFixed(1))}/s`
    : `${Math.round(perSecond * 60)}/min`;
}

export function milliseconds(value) {
  return value >= 1000 ? `${number(value / 1000)} s` : `${+value.toFixed(value < 10 ? 1 : 0)} ms`;
}

export function duration(seconds) {
  const [size, unit] = [
    [86400, "d"],
    [3600, "h"],
    [60, "min"],
  ].find(([s]) => seconds >= s) ?? [1, "s"];
  return `${Math.max(0, Math.floor(seconds / size))} ${unit}`;
}

const two = (value) => String(value).padStart(2, "0");
export const day = (at) => `${at.getFullYear()}-${two(at.getMonth() + 1)}-${two(at.getDate())}`;
export const minute = (at) => `${two(at.getHours())}:${two(at.getMinutes())}`;
export const second = (at) => `${minute(at)}:${two(at.getSeconds())}`;

/** In the browser's time zone, with the date unless it is today. */
export function time(moment) {
  const at = new Date(moment);
  return day(at) === day(new Date()) ? second(at) : `${day(at)} ${second(at)}`;
}

/** Such as "3 × coil, 1 × fan". */
export function tally(counts) {
  const all = Object.entries(counts).map(([label, times]) => `${times} × ${label}`);
  return all.slice(0, 20).join(", ") + (all.length > 20 ? ` and ${all.length - 20} more` : "");
}
