// The form that narrows the history, and the exports of what it finds.

import { query } from "./api.js";
import { address, h, select } from "./dom.js";
import { feed } from "./feed.js";

export const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
export const PERIODS = [
  ["", "All time"],
  ["1", "Last hour"],
  ["8", "Last 8 hours"],
  ["today", "Today"],
  ["yesterday", "Yesterday"],
  ["24", "Last 24 hours"],
  ["168", "Last 7 days"],
  ["720", "Last 30 days"],
];
const OUTCOMES = [["", "Any"], ...["pass", "fail", "review", "error"].map((each) => [each, each])];
const WORDS = { product: "Product", lot: "Lot", reason: "Reason", kind: "Kind", part: "Part" };

/** It ends now at the latest, so that an export has just the frames that were counted. */
export function spanOf({ hours, since, until, upto }) {
  const now = new Date(Number(upto) || feed.line.now * 1000);
  // By the calendar, since a day may have 23 or 25 hours.
  const midnight = (days) => new Date(now.getFullYear(), now.getMonth(), now.getDate() + days);
  const [from, to] = {
    today: [midnight(0)],
    yesterday: [midnight(-1), midnight(0)],
  }[hours] ?? [Number(hours) && now - hours * 3600e3];
  const stamp = (moment) => (moment ? new Date(moment).toISOString() : undefined);
  return {
    since: stamp(since || from),
    until: stamp(Math.min(new Date(until || to || now), +now)),
  };
}

export function exportLink(text, wanted, table, format = "csv") {
  const href = `api/export${query({ ...wanted, table, format, zone: ZONE })}`;
  return h("a.button", { href, download: true }, text);
}

export function reportLink(text, kind, wanted) {
  const href = `api/reports/${kind}${query({ ...wanted, zone: ZONE })}`;
  return h("a.button", { href, target: "_blank" }, text);
}

export const field = (text, control) => h("label", {}, text, control);

/** `names` are the fields that it always has, beside the station and the period. */
export function searchForm(page, values, names) {
  const submit = () => form.requestSubmit();
  const input = (name, more) => h("input", { name, value: values[name], ...more });
  const stations = new Set([...Object.keys(feed.line.stations), values.station].filter(Boolean));
  const anew = () => ((form.since.value = form.until.value = ""), submit());
  const typed = { type: "search", autocomplete: "off", autocapitalize: "off" };
  const form = h(
    "form.bar",
    { role: "search" },
    names.includes("serial") && field("Serial or frame", input("serial", typed)),
    field(
      "Station",
      select(
        "station",
        [["", "All"], ...[...stations].map((it) => [it, it])],
        values.station,
        submit,
      ),
    ),
    names.includes("outcome") &&
      field("Outcome", select("outcome", OUTCOMES, values.outcome, submit)),
    Object.entries(WORDS).map(
      ([name, text]) =>
        (names.includes(name) || values[name]) && field(text, input(name, { ...typed, size: 10 })),
    ),
    field("Period", select("hours", PERIODS, values.hours, anew)),
    field("From", input("since", { type: "datetime-local" })),
    field("Until", input("until", { type: "datetime-local" })),
    h("button.primary", {}, "Search"),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    const given = { ...values, upto: "", rows: "", ...Object.fromEntries(new FormData(form)) };
    const next = address(page, given.since ? { ...given, hours: "" } : given);
    if (location.hash === next) dispatchEvent(new Event("hashchange"));
    else location.hash = next;
  };
  return form;
}

/** Links to the same page with other values of `name`, the first being the default. */
export function tabs(page, values, name, choices) {
  const tab = ([value, text]) => {
    const current = value === (values[name] ?? choices[0][0]);
    const href = address(page, { ...values, [name]: value });
    return h("a", { href, "aria-current": current && "true" }, text);
  };
  return h("div.tabs", {}, choices.map(tab));
}
