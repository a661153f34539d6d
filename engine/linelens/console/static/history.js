// Searches the journal, and charts what it finds.

import { get, query } from "./api.js";
import { paretoChart, yieldChart } from "./charts.js";
import { address, card, chip, fill, h, link, note, row, select, table, tags } from "./dom.js";
import { feed } from "./feed.js";
import * as format from "./format.js";

export const PERIODS = [
  ["", "All time"],
  ["1", "Last hour"],
  ["8", "Last 8 hours"],
  ["24", "Last 24 hours"],
  ["168", "Last 7 days"],
  ["720", "Last 30 days"],
];
const OUTCOMES = [["", "Any"], ...["pass", "fail", "review", "error"].map((each) => [each, each])];

export function spanOf({ hours, since, until }) {
  const stamp = (moment) => moment && new Date(moment).toISOString();
  return {
    since: stamp(since || (Number(hours) ? feed.line.now * 1000 - hours * 3600e3 : "")),
    until: stamp(until),
  };
}

function frameRow(frame) {
  const { result, by } = frame;
  const open = ({ target }) =>
    target.closest("a") || (location.hash = address("frame", { row: frame.row }));
  const place = [frame.station, frame.site, frame.attempt && `attempt ${frame.attempt}`]
    .filter(Boolean)
    .join(" · ");
  return row(
    [
      link("frame", { row: frame.row }, format.time(frame.at)),
      place,
      result.serial
        ? link("board", { serial: result.serial }, result.serial)
        : h("small", {}, result.frame),
      chip(result.outcome),
      h(
        "div.wraps",
        {},
        result.outcome !== "pass" && h("code", {}, result.reason),
        " ",
        frame.summary,
        tags(frame),
      ),
      by.length > 0 && [chip(frame.outcome), ` by ${by.join(", ")}`],
    ],
    { class: "opens", onclick: open },
  );
}

/** A table of the first page of a search, which grows on request. */
export function frameTable(found, wanted) {
  const shown = table(["Time", "Station", "Serial", "Outcome", "Why", "Decided"], []);
  const more = h("button", {}, "Show older");
  const add = ({ frames, next }) => {
    shown.querySelector("tbody").append(...frames.map(frameRow));
    more.hidden = !next;
    more.onclick = async () => {
      more.disabled = true;
      add(await get("history", { ...wanted, before: next }).finally(() => (more.disabled = false)));
    };
  };
  add(found);
  return [shown, more];
}

export function exportLinks(wanted) {
  const href = (kind) => `api/export${query({ ...wanted, format: kind })}`;
  return [
    ["csv", "Export CSV"],
    ["jsonl", "JSON lines"],
  ].map(([kind, text]) => h("a.button", { href: href(kind), download: true }, text));
}

function searchForm(values) {
  const submit = () => form.requestSubmit();
  const field = (text, control) => h("label", {}, text, control);
  const input = (name, more) => h("input", { name, value: values[name], ...more });
  const stations = new Set([...Object.keys(feed.line.stations), values.station].filter(Boolean));
  const form = h(
    "form.bar",
    { role: "search" },
    field(
      "Serial or frame",
      input("serial", { type: "search", autocomplete: "off", autocapitalize: "off" }),
    ),
    field(
      "Station",
      select(
        "station",
        [["", "All"], ...[...stations].map((it) => [it, it])],
        values.station,
        submit,
      ),
    ),
    field("Outcome", select("outcome", OUTCOMES, values.outcome, submit)),
    values.reason && field("Reason", input("reason", { type: "search" })),
    field(
      "Period",
      select(
        "hours",
        PERIODS,
        values.hours,
        () => ((form.since.value = form.until.value = ""), submit()),
      ),
    ),
    field("From", input("since", { type: "datetime-local" })),
    field("Until", input("until", { type: "datetime-local" })),
    h("button.primary", {}, "Search"),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    const given = Object.fromEntries(new FormData(form));
    const next = address("history", given.since ? { ...given, hours: "" } : given);
    if (location.hash === next) dispatchEvent(new Event("hashchange"));
    else location.hash = next;
  };
  return form;
}

function charts(statistics, values) {
  const sum = (pick) => statistics.steps.reduce((all, step) => all + pick(step), 0);
  const [all, passed] = [sum(format.total), sum((step) => step.pass)];
  const narrowed = ({ outcome, reason }) => address("history", { ...values, outcome, reason });
  return (
    all > 0 && [
      card(
        `Yield: ${format.percent(passed / all)} of ${format.count(all)} frames`,
        yieldChart(statistics),
      ),
      card("Reasons, with their running share", paretoChart(statistics.reasons, narrowed)),
    ]
  );
}

export async function historyPage(page, values) {
  const { station, serial, outcome, reason } = values;
  const [period, top, bottom] = [
    { station, ...spanOf(values) },
    h("div.charts"),
    h("section.card"),
  ];
  fill(page, searchForm(values), top, bottom);
  const zone = { utc_offset_min: -new Date().getTimezoneOffset() };
  if (!serial)
    get("statistics", { ...period, ...zone }).then((it) => fill(top, charts(it, values)));

  let wanted = { ...period, serial, outcome, reason };
  let found = await get("history", wanted);
  const { similar, behind } = found;
  if (serial && !found.frames.length) {
    wanted = { ...wanted, serial: "", frame: serial };
    found = await get("history", wanted);
  }
  const others = similar
    .filter((each) => each !== serial)
    .map((each) => [link("board", { serial: each }, each), " "]);
  fill(
    bottom,
    h("div.bar", {}, h("h2", {}, "Frames"), exportLinks(wanted)),
    behind &&
      h("p.warning", {}, "The newest frames are still being indexed, and are not counted yet."),
    found.frames.length
      ? frameTable(found, wanted)
      : note("No frame matches. ", others.length > 0 && ["Similar serials: ", others]),
  );
}
