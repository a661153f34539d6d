// An exposure machine's latest heat map, and how each of its units has moved over time.

import { get } from "./api.js";
import { smallChart } from "./charts.js";
import { address, card, chip, fill, h, link, note, select } from "./dom.js";
import { feed, follow } from "./feed.js";
import * as format from "./format.js";
import { PERIODS, spanOf } from "./history.js";
import { pictures } from "./picture.js";

const MEASURES = [
  ["inclination_deg", "Tilt, in degrees"],
  ["gain", "Gain"],
];

export function gridStations() {
  const { stations } = feed.line;
  return Object.keys(stations).filter((name) =>
    stations[name].scopes.some((scope) => scope.is_grid),
  );
}

function unitCharts(frames, measure) {
  const refs = [...new Set(frames.flatMap((frame) => Object.keys(frame.units)))];
  const series = refs
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
    .map((ref) => [ref, frames.map((frame) => [frame.at, frame.units[ref]?.[measure]])]);
  const known = (points) => points.map(([, value]) => value).filter((value) => value != null);
  const values = series.flatMap(([, points]) => known(points));
  if (!values.length) return note("No unit was measured in this period.");
  const range = [Math.min(...values), Math.max(...values)];
  const [from, to] = [frames[0], frames.at(-1)].map((frame) => format.time(frame.at * 1000));
  const charts = series.map(([ref, points]) =>
    h(
      "div",
      {},
      h("h3", {}, ref, h("small", {}, known(points).at(-1)?.toFixed(2) ?? "undetermined")),
      smallChart(ref, points, range),
    ),
  );
  return [
    note(`${frames.length} maps from ${from} to ${to}, all on one scale.`),
    h("div.multiples", {}, charts),
  ];
}

async function latestMap(frame) {
  const verdict = frame.verdicts[0];
  return [
    h(
      "p",
      {},
      chip(verdict.outcome),
      " ",
      link("frame", { row: frame.row }, format.time(verdict.decided_at)),
      ` ${verdict.summary}`,
    ),
    await pictures(frame),
  ];
}

export async function exposurePage(page, values, signal) {
  const { station = gridStations()[0], hours = "", measure = MEASURES[0][0] } = values;
  const change = ({ target }) =>
    (location.hash = address("exposure", { ...values, [target.name]: target.value }));
  const [map, drift] = [h("div.map", {}, note("No map has come yet.")), h("div")];
  const choices = [
    ["Station", "station", gridStations().map((name) => [name, name]), station],
    ["Period", "hours", PERIODS, hours],
    ["Measure", "measure", MEASURES, measure],
  ].map(([text, ...choice]) => h("label", {}, text, select(...choice, change)));
  fill(
    page,
    h("div.bar", {}, choices),
    card("Latest map", map),
    card("Each unit over time", drift),
  );

  const { frames } = await get("units", { station, ...spanOf({ hours }) });
  fill(drift, unitCharts(frames, measure));
  if (frames.length && !feed.line.stations[station]?.latest) {
    fill(map, await latestMap(await get(`frames/${frames.at(-1).row}`)));
  }
  let shown;
  follow(async () => {
    const latest = feed.line.stations[station]?.latest;
    if (latest && shown !== (shown = latest.verdicts[0].id)) fill(map, await latestMap(latest));
  }, signal);
}
