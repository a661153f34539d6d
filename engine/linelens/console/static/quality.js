// First-pass and final yield, false calls and confirmed defects, broken down in one way at a time.

import { get } from "./api.js";
import { fill, h, link, note, region, row, table } from "./dom.js";
import { every } from "./feed.js";
import * as format from "./format.js";
import { exportLink, reportLink, searchForm, spanOf, tabs, ZONE } from "./search.js";

const LOOK_MS = 5000;
const WAYS = [
  ["shift", "Shift"],
  ["product", "Product"],
  ["lot", "Lot"],
  ["station", "Station"],
  ["kind", "Kind of defect"],
  ["part", "Part"],
];
const share = (some, all) => (all ? format.percent(some / all) : "–");
const OF_BOARDS = [
  ["Boards", (it) => format.count(it.boards)],
  ["First-pass yield", (it) => share(it.first_pass, it.boards)],
  ["Final yield", (it) => share(it.final_pass, it.boards)],
];
const OF_CALLS = [
  ["Confirmed defects", (it) => format.count(it.confirmed)],
  ["False calls", (it) => format.count(it.false_calls)],
  ["Not reviewed", (it) => format.count(it.open)],
];

function totals(total) {
  const figure = ([name, text]) => h("div", {}, h("b", {}, text(total)), h("span", {}, name));
  return [...OF_BOARDS, ...OF_CALLS].map(figure);
}

function breakdown({ rows, more }, by, values) {
  const columns = ["kind", "part"].includes(by) ? OF_CALLS : [...OF_BOARDS, ...OF_CALLS];
  const { station, product, lot, hours, since, until } = values;
  const local = (moment) => `${format.day(new Date(moment))}T${format.minute(new Date(moment))}`;
  const narrowed = (it) =>
    by === "shift"
      ? { hours: "", since: local(it.since), until: local(it.until) }
      : { [by]: it.name };
  const name = (it) =>
    it.name
      ? link("history", { station, product, lot, hours, since, until, ...narrowed(it) }, it.name)
      : h("small", {}, "not named");
  if (!rows.length) return note("Nothing in this period.");
  return [
    table(
      [WAYS.find(([way]) => way === by)[1], ...columns.map(([heading]) => heading)],
      rows.map((it) => row([name(it), ...columns.map(([, text]) => text(it))])),
    ),
    more > 0 && note(`and ${format.count(more)} more, which the exports have`),
  ];
}

export async function qualityPage(page, values, signal) {
  const { station, product, lot, by = "shift" } = values;
  const [top, exports] = [region(totals, "section.card.figures"), h("div.buttons")];
  const list = region(
    (found) => [
      found.behind &&
        h("p.warning", {}, "The newest frames are still being indexed, and are not counted yet."),
      breakdown(found, by, values),
    ],
    "div.stack.numbers",
  );
  const bar = h("div.bar", {}, tabs("quality", values, "by", WAYS), exports);
  const about = note(
    `A board counts once at each station, at the time of its first frame. Times are in ${ZONE}.`,
  );
  fill(
    page,
    searchForm("quality", values, ["product", "lot"]),
    top,
    h("section.card", {}, bar, list, about),
  );

  async function refresh() {
    const wanted = { station, product, lot, ...spanOf(values) };
    const found = await get("quality", { ...wanted, by, zone: ZONE });
    top.show(found.total);
    list.show(found);
    const counted = { ...wanted, counted: true };
    fill(
      exports,
      lot && reportLink("Report of the lot", "lot", { lot }),
      exportLink("Export boards", counted, "boards"),
      exportLink("Export calls", counted, "calls"),
    );
  }

  await refresh();
  setTimeout(every, LOOK_MS, LOOK_MS, signal, refresh);
}
