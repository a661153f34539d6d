// Attribute agreement studies: the ones that were run, and running another.

import { get } from "../api.js";
import { ask, card, fill, h, note, row, select, table } from "../dom.js";
import { feed } from "../feed.js";
import * as format from "../format.js";
import { act, may, named } from "../operator.js";
import { field } from "../search.js";
import { fileField, LONG, slowButton, upload } from "./transfers.js";

const LIMITS = [
  ["escapes", "Escapes", 5],
  ["false_calls", "False calls", 10],
  ["unrepeatable", "Not repeatable", 10],
];
const CHIPS = { qualified: "pass", "not-proven": "review", failed: "fail" };

function limitFields() {
  const rules = { type: "number", min: 0.01, max: 99.99, step: "any", required: true };
  const limit = ([name, text, value]) => field(`${text}, %`, h("input", { name, value, ...rules }));
  return [note("The limits that it is to prove, with 95% confidence:"), h("div.bar", {}, LIMITS.map(limit))];
}

const limitsOf = (given) => Object.fromEntries(LIMITS.map(([name]) => [name, given[name] / 100]));

async function onPictures(said, begin) {
  const choices = Object.entries(feed.line.status.stations).flatMap(([station, { recipes }]) =>
    recipes.map((recipe) => [`${station} ${recipe}`, `${station}, on ${recipe}`]),
  );
  const folder = fileField("The folder", { webkitdirectory: true });
  const content = [
    field("Station", select("which", choices)),
    note("Put each board's pictures into a folder of their own, under good or bad."),
    folder,
    limitFields(),
  ];
  const given = await ask("A study on pictures", content, [["ok", "Run", "primary"]], "wide");
  if (!given || !(await named())) return;
  begin();
  const files = [...folder.lastChild.files];
  const bytes = [...crypto.getRandomValues(new Uint8Array(12))];
  const token = bytes.map((it) => it.toString(16).padStart(2, "0")).join("");
  for (const [index, file] of files.entries()) {
    fill(said, `Sending file ${index + 1} of ${files.length}`);
    const path = file.webkitRelativePath.replace(/^[^/]*\//, "");
    await upload("studies/pictures", { upload: token, path }, file);
  }
  fill(said, "Inspecting");
  const [station, recipe] = given.which.split(" ");
  return act("studies", { station, recipe, upload: token, limits: limitsOf(given) }, LONG);
}

async function onTheLine(_, begin) {
  const stations = Object.keys(feed.line.stations).map((it) => [it, it]);
  const serials = (name, text) => field(text, h("textarea", { name, rows: 4, required: true }));
  const content = [
    note("Run each board through the station several times first, under its own serial."),
    field("Station", select("station", stations)),
    serials("good", "The good boards' serials, one on each line"),
    serials("bad", "The bad boards' serials, one on each line"),
    field("Count their frames from", h("input", { name: "since", type: "datetime-local" })),
    limitFields(),
  ];
  const given = await ask("A study on the line", content, [["ok", "Run", "primary"]], "wide");
  if (!given) return;
  begin();
  const [good, bad] = [given.good, given.bad].map((it) => it.match(/\S.*/g) ?? []);
  const since = given.since ? new Date(given.since).toISOString() : null;
  return act("studies", { station: given.station, good, bad, since, limits: limitsOf(given) }, LONG);
}

function line({ name, at, by, station, recipe, figures }) {
  const { conclusion } = figures;
  return row([
    format.time(at),
    `${station}, on ${recipe}`,
    h(`span.chip.${CHIPS[conclusion]}`, {}, conclusion.replace("-", " ")),
    ...LIMITS.map(([key]) => `${figures[key].count} of ${figures[key].of}`),
    by,
    h("a", { href: `api/studies/${name}/report`, target: "_blank" }, "Report"),
  ]);
}

export function studiesCard() {
  const [list, said] = [h("div"), h("div.stack", { role: "status" })];
  async function refresh() {
    const studies = await get("studies");
    const headings = ["Time", "Station", "", ...LIMITS.map(([, text]) => text), "By", ""];
    fill(list, studies.length ? table(headings, studies.map(line)) : note("No study has been run."));
    return studies;
  }
  const button = (text, run) =>
    slowButton(text, said, async (begin) => {
      const done = await run(said, begin);
      const own = done && (await refresh()).find((it) => it.name === done.name);
      fill(said, own?.figures.reasons.map((it) => h("p.warning", {}, it)));
    });
  refresh();
  return card(
    "Prove a station",
    note("A study shows a station known good and bad boards, each several times."),
    list,
    may("engineer") &&
      h("div.bar", {}, button("Study on the line", onTheLine), button("Study on pictures", onPictures)),
    said,
  );
}
