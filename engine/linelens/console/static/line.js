// A tile for each station, to be read from across the room.

import { address, fill, h, icon, link, note } from "./dom.js";
import { feed, follow } from "./feed.js";
import * as format from "./format.js";
import { pictures } from "./picture.js";

const RECENT_S = 10;
const IDLE_S = 120;
const BEST_ASPECT = 1.35;

const figure = (value, name, ...more) => h("div", {}, h("b", {}, value), h("span", {}, name), more);

function figures(station, deadlineMs) {
  const all = format.total(station.outcomes);
  const took = station.latency_p95_ms;
  const since = format.minute(new Date(feed.line.counted_from * 1000));
  const meter = { value: took ?? 0, max: deadlineMs, high: 0.8 * deadlineMs, optimum: 0 };
  return [
    figure(format.rate(station.per_second), "frames"),
    figure(all ? format.percent(station.outcomes.pass / all) : "–", `yield since ${since}`),
    figure(
      took === null ? "–" : format.milliseconds(took),
      `p95, limit ${format.milliseconds(deadlineMs)}`,
      h("meter", { ...meter, "aria-label": "latency against the deadline" }),
    ),
  ];
}

/** Only a fresh result of a station that is ready has its colour. */
function headline(status, station, latest) {
  if (feed.lost) return ["none", "no data", "The engine cannot be heard"];
  const down = Object.values(status.sources).find((source) => !source.up);
  if (!status.ready)
    return ["error", "not ready", down?.problem ?? "Frames would not be inspected"];
  if (!latest) return ["none", "waiting", "No frame yet"];
  const { result, serial, decided_at: at } = latest.verdicts[0];
  const age = feed.line.now - Date.parse(at) / 1000;
  const ago = age > RECENT_S && `${format.duration(age)} ago`;
  const deciding = latest.verdicts.find((verdict) => verdict.reason === result.reason);
  const why = deciding?.summary || result.reason;
  const last = `Last: ${result.outcome}${result.outcome === "pass" ? "" : ` · ${why}`}`;
  if (station.stalled) {
    const usual = `its cycle is ${format.milliseconds(station.cycle_s * 1000)}`;
    return ["error", "stalled", `No frame for ${format.duration(age)}; ${usual}`, last];
  }
  const which = [serial, ago].filter(Boolean).join(" · ");
  if (age > IDLE_S || !station.recent.length) return ["none", "idle", last, which];
  return [result.outcome, result.outcome, why, which];
}

function makeTile(name) {
  const [head, warnings, picture, band, strip, numbers] = [
    "header",
    "div.drift",
    "a.shot",
    "div.band",
    "div.strip",
    "div.figures",
  ].map((tag) => h(tag));
  const element = h(
    "article.tile",
    { "aria-label": name },
    head,
    h("div.middle", {}, picture, numbers),
    strip,
    warnings,
    band,
  );
  let [shown, headed, loading] = [null, "", false];

  /** The picture and its outcome change together. */
  async function load(latest) {
    loading = true;
    const drawn = await pictures(latest).finally(() => (loading = false));
    fill(picture, drawn).href = latest.row ? address("frame", { row: latest.row }) : "#/line";
    shown = latest;
    showBand();
  }

  function showBand() {
    const status = feed.line.status.stations[name];
    const station = feed.line.stations[name];
    const [kind, word, ...lines] = status ? headline(status, station, shown) : ["none", "gone"];
    band.className = `band ${kind}`;
    element.classList.toggle("troubled", station?.troubles.length > 0);
    element.classList.toggle("stale", kind !== word);
    fill(
      band,
      icon(kind),
      h("strong", {}, word),
      h(
        "p",
        {},
        lines.map((it) => it && h("span", {}, it)),
      ),
    );
  }

  function showHead(status, waiting, troubles) {
    const models = Object.values(status.inspections).map((it) =>
      it.model ? format.model(it.model) : it.inspector,
    );
    const about = [status.recipes.length > 1 && status.recipe, ...new Set(models)]
      .filter(Boolean)
      .join(" · ");
    fill(
      head,
      h("h2", {}, name),
      status.mode === "observe" && h("span.tag", {}, "only observes"),
      h("span.about", { title: about }, about),
      waiting > 0 &&
        link(
          "review",
          { station: name },
          h("span.count", {}, `${format.count(waiting)} to review`),
        ),
    );
    fill(
      warnings,
      troubles.map((it) => h("p.trouble.fail", { role: "alert" }, icon("error"), it)),
      status.drift.map((it) => link("models", {}, h("b", {}, "Drift "), it.summary)),
    );
  }

  function update() {
    const [station, status] = [feed.line.stations[name], feed.line.status.stations[name]];
    const { latest, waiting, troubles } = station;
    const due =
      latest?.verdicts[0].id !== shown?.verdicts[0].id ||
      picture.querySelector("[data-incomplete]");
    if (latest && due && !loading && !feed.lost) load(latest);
    // A link that is replaced under a finger takes no tap.
    if (headed !== (headed = JSON.stringify([status, waiting, troubles])))
      showHead(status, waiting, troubles);
    showBand();
    fill(
      strip,
      station.recent.map((outcome) => h(`i.${outcome}`, {}, outcome !== "pass" && icon(outcome))),
    );
    fill(numbers, figures(station, status.deadline_ms));
  }

  return { name, element, update };
}

/** As many as make the tiles largest, with all of them on the screen. */
function columnsFor(count, { clientWidth: width, clientHeight: height }) {
  const size = (columns) =>
    Math.min(width / columns / BEST_ASPECT, height / Math.ceil(count / columns));
  const choices = Array.from({ length: count }, (_, index) => index + 1);
  return choices.reduce((best, columns) => (size(columns) > size(best) ? columns : best), 1);
}

export function linePage(page, _, signal) {
  let tiles = [];
  follow(() => {
    const names = Object.keys(feed.line.stations).filter(
      (name) => name in feed.line.status.stations,
    );
    if (names.join() !== tiles.map((tile) => tile.name).join()) {
      tiles = names.map(makeTile);
      fill(
        page,
        tiles.map((tile) => tile.element),
      );
    }
    if (!names.length && !page.children.length) fill(page, note("No station is set up yet."));
    page.style.setProperty("--columns", columnsFor(names.length, page));
    for (const tile of tiles) tile.update();
  }, signal);
}
