// An exposure machine's latest heat map, and how each of its units has moved over time.

import { get } from "../../static/api.js";
import { fitted, rule, scale, trace } from "../../static/charts.js";
import {
  address,
  card,
  chip,
  fill,
  h,
  link,
  note,
  region,
  row,
  select,
  svg,
  table,
} from "../../static/dom.js";
import { every, feed, follow } from "../../static/feed.js";
import * as format from "../../static/format.js";
import { pictures } from "../../static/picture.js";
import { stationsOf } from "../../static/plugins.js";
import { field, PERIODS, spanOf } from "../../static/search.js";
import { needsTurning, turnToward, unitMap } from "./units.js";

const LOOK_MS = 5000;
const MEASURES = {
  tilt: {
    title: "Tilt, in degrees",
    keys: ["inclination_deg", "inclination_low_deg", "inclination_high_deg"],
    limits: ["max_tilt_deg"],
  },
  gain: {
    title: "Gain",
    keys: ["gain", "gain_low", "gain_high"],
    limits: ["min_gain", "max_gain"],
  },
};

/** It stands beside the heat map wherever the console shows one. */
export const figure = (verdict) => verdict.findings.length > 0 && unitMap(verdict);

/** `points` are a time, a value and its interval; `range` is shared, so that units can be compared. */
function unitChart(label, points, [low, high], limits) {
  return fitted(label, 84, (width) => {
    const [x, y] = [scale(points[0][0], points.at(-1)[0], 40, width - 4), scale(low, high, 76, 8)];
    const intervals = points.map(([at, , from, to]) =>
      from == null ? "" : `M${x(at)} ${y(from)}V${y(to)}`,
    );
    return [
      svg("path", { class: "interval", d: intervals.join("") }),
      [low, high].map(
        (value) =>
          limits.every((it) => Math.abs(y(it) - y(value)) > 12) &&
          rule(40, width, y(value), value.toFixed(2)),
      ),
      limits.map((value) =>
        svg("g", { class: "limit" }, rule(40, width, y(value), value.toFixed(2))),
      ),
      trace(points.map(([at, value]) => value != null && [x(at), y(value)])),
    ];
  });
}

function unitCharts(frames, { keys, limits: names }) {
  const refs = [...new Set(frames.flatMap((frame) => Object.keys(frame.units)))];
  const series = refs
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
    .map((ref) => [
      ref,
      frames.map((frame) => [frame.at, ...keys.map((key) => frame.units[ref]?.[key])]),
    ]);
  const values = series
    .flatMap(([, points]) => points.flatMap((it) => it.slice(1)))
    .filter((it) => it != null);
  if (!values.length) return note("No unit was measured in this period.");
  const limits = names
    .map((name) => frames.findLast((it) => name in it.measurements)?.measurements[name])
    .filter((it) => it != null);
  const range = [Math.min(...values, ...limits), Math.max(...values, ...limits)];
  const [from, to] = [frames[0], frames.at(-1)].map((frame) => format.time(frame.at * 1000));
  const chart = ([ref, points]) => {
    const last = points.findLast(([, value]) => value != null)?.[1].toFixed(2) ?? "undetermined";
    return h(
      "div",
      {},
      h("h3", {}, ref, h("small", {}, last)),
      unitChart(ref, points, range, limits),
    );
  };
  return [
    note(
      `${frames.length} maps from ${from} to ${to}, all on one scale. Grey is each figure's interval, and red the limit.`,
    ),
    h("div.multiples", {}, series.map(chart)),
  ];
}

function advice({ findings, measurements: { max_tilt_deg: limit } }) {
  const tilt = (unit) => unit.measurements.inclination_deg;
  const due = findings
    .filter((unit) => needsTurning(unit, limit))
    .sort((a, b) => tilt(b) - tilt(a));
  const line = ({ ref, outcome, measurements: at }) =>
    row([
      ref,
      outcome === "pass" ? "within the limit" : chip(outcome),
      `${at.inclination_deg.toFixed(2)}° (${at.inclination_low_deg.toFixed(2)}° to ${at.inclination_high_deg.toFixed(2)}°)`,
      `toward ${turnToward(at)}°`,
    ]);
  return (
    due.length > 0 &&
    table(
      ["Unit", "", limit ? `Tilt (limit ${limit}°)` : "Tilt", "Turn it that much"],
      due.map(line),
    )
  );
}

async function latestMap(frame) {
  const verdict =
    frame.verdicts.find((it) => it.inspector === "exposure-health") ?? frame.verdicts[0];
  const time = link("frame", { row: frame.row }, format.time(verdict.decided_at));
  return [
    h("p", {}, chip(verdict.outcome), " ", time, ` ${verdict.summary}`),
    await pictures(frame),
    advice(verdict),
  ];
}

export async function page(element, values, signal) {
  const stations = stationsOf("exposure-health");
  const { station = stations[0], hours = "", measure = "tilt" } = values;
  const change = ({ target }) =>
    (location.hash = address("exposure", { ...values, [target.name]: target.value }));
  const map = h("div.map", {}, note("No map has come yet."));
  const drift = region((frames) => unitCharts(frames, MEASURES[measure] ?? MEASURES.tilt));
  const choices = [
    ["Station", "station", stations.map((name) => [name, name]), station],
    ["Period", "hours", PERIODS, hours],
    ["Measure", "measure", Object.entries(MEASURES).map(([key, it]) => [key, it.title]), measure],
  ].map(([text, ...choice]) => field(text, select(...choice, change)));
  fill(
    element,
    h("div.bar", {}, choices),
    card("Latest map", map),
    card("Each unit over time", drift),
  );

  every(LOOK_MS, signal, async () =>
    drift.show((await get("units", { station, ...spanOf({ hours }) })).frames),
  );
  let shown;
  follow(async () => {
    const latest = feed.line.stations[station]?.latest;
    if (latest && shown !== (shown = latest.verdicts[0].id)) fill(map, await latestMap(latest));
  }, signal);
}
