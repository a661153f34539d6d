// Searches the journal, and charts what it finds. Charts, list and export share one search.

import { get } from "./api.js";
import { paretoChart, yieldChart } from "./charts.js";
import { address, card, chip, fill, h, link, note, region, row, table, tags } from "./dom.js";
import { every } from "./feed.js";
import * as format from "./format.js";
import { stoppedBoards } from "./panel.js";
import { exportLink, searchForm, spanOf, tabs, ZONE } from "./search.js";

const LOOK_MS = 3000;
const ROWS = 50;
const MOST_ROWS = 500;
const PARETOS = [
  ["reason", "Reason"],
  ["kind", "Kind of defect"],
  ["part", "Part"],
];
const scrolled = new Map();

function frameRow(frame) {
  const { result, by } = frame;
  const open = ({ target }) =>
    target.closest("a") || (location.hash = address("frame", { row: frame.row }));
  const place = [frame.station, frame.site, frame.attempt && `attempt ${frame.attempt}`]
    .concat(stoppedBoards(result))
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

async function search(wanted, most) {
  const found = await get("history", { ...wanted, limit: Math.min(most, MOST_ROWS) });
  while (found.next && found.frames.length < most) {
    const limit = Math.min(most - found.frames.length, MOST_ROWS);
    const { frames, next } = await get("history", { ...wanted, limit, before: found.next });
    Object.assign(found, { frames: [...found.frames, ...frames], next });
  }
  return found;
}

/** A serial is looked for at every station and at any time, whatever else is chosen. */
async function searchByName(serial, most) {
  const found = await search({ serial }, most);
  if (found.frames.length) return [{ serial }, found];
  const wanted = { frame: serial.trim() };
  return [wanted, { ...(await search(wanted, most)), similar: found.similar }];
}

function charts(statistics, values) {
  const sum = (pick) => statistics.steps.reduce((all, step) => all + pick(step), 0);
  const [all, passed] = [sum(format.total), sum((step) => step.pass)];
  const by = values.pareto ?? "reason";
  const narrowed = (more) => address("history", { ...values, upto: "", rows: "", ...more });
  const bars =
    by === "reason"
      ? statistics.reasons.map(({ outcome, reason, count }) => ({
          outcome,
          name: reason,
          count,
          href: narrowed({ outcome, reason }),
        }))
      : statistics[`${by}s`].map(({ name, count }) => ({
          outcome: "fail",
          name: name || "not named",
          count,
          href: name && narrowed({ [by]: name }),
        }));
  const frames = `${format.count(all)} frames`;
  const title =
    values.outcome || values.reason
      ? frames
      : `Yield: ${format.percent(passed / all)} of ${frames}`;
  const calls = statistics.kinds.reduce((count, each) => count + each.count, 0);
  if (values.kind || values.part) return card(`${format.count(calls)} calls, in the frames below`);
  return (
    all > 0 && [
      card(title, yieldChart(statistics)),
      card(
        by === "reason" ? "Frames that did not pass" : "Calls",
        tabs("history", values, "pareto", PARETOS),
        paretoChart(bars),
      ),
    ]
  );
}

export async function historyPage(page, values, signal) {
  const { station, product, lot, serial, outcome, reason, kind, part } = values;
  const uncounted = values.counted === "false";
  const top = region((statistics) => statistics && charts(statistics, values), "div.charts");
  const exports = h("div.buttons");
  const list = region(({ frames, next, similar, behind }) => {
    const others = similar.map((each) => [link("board", { serial: each }, each), " "]);
    return [
      behind &&
        h("p.warning", {}, "The newest frames are still being indexed, and are not counted yet."),
      frames.length
        ? table(["Time", "Station", "Serial", "Outcome", "Why", "Decided"], frames.map(frameRow))
        : note("No frame matches. ", others.length > 0 && ["Similar serials: ", others]),
      next && h("button", { onclick: showOlder }, "Show older"),
    ];
  }, "div.stack");
  const paused = note("Paused while you look at older frames. Search again to follow the line.");
  const which = serial
    ? note("At every station, at any time")
    : tabs("history", values, "counted", [
        ["true", "Production"],
        ["false", "Left out of the yield"],
      ]);
  const bar = h("div.bar", {}, h("h2", {}, "Frames"), which, exports);
  fill(
    page,
    searchForm("history", values, ["serial", "outcome"]),
    top,
    h("section.card", {}, bar, paused, list),
  );

  let [turn, until] = [0];
  async function refresh() {
    const [own, most] = [++turn, Number(values.rows) || ROWS];
    const all = {
      station,
      product,
      lot,
      outcome,
      reason,
      kind,
      part,
      counted: !uncounted,
      ...spanOf(values),
    };
    const [[wanted, found], statistics] = await Promise.all([
      serial ? searchByName(serial, most) : search(all, most).then((it) => [all, it]),
      !serial && !uncounted && get("statistics", { ...all, zone: ZONE }),
    ]);
    if (own !== turn) return;
    until = all.until;
    paused.hidden = !values.rows;
    top.show(statistics);
    list.show(found);
    fill(
      exports,
      exportLink("Export CSV", wanted, "frames"),
      exportLink("Calls", wanted, "calls"),
      exportLink("Verdicts", wanted, "verdicts"),
      exportLink("JSON lines", wanted, "verdicts", "jsonl"),
    );
  }

  /** The address holds what was loaded, so that Back returns to it. */
  function showOlder() {
    Object.assign(values, { rows: (Number(values.rows) || ROWS) + ROWS, upto: Date.parse(until) });
    history.replaceState(null, "", address("history", values));
    return refresh();
  }

  paused.hidden = true;
  await refresh();
  const main = page.parentElement;
  main?.scrollTo(0, scrolled.get(location.hash) ?? 0);
  page.addEventListener("click", () => scrolled.set(location.hash, main.scrollTop), true);
  setTimeout(every, LOOK_MS, LOOK_MS, signal, () => values.rows || refresh());
}
