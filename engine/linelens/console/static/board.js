// All that is known of one board.

import { get } from "./api.js";
import { address, card, chip, fill, h, link, note, region, row, table, tags } from "./dom.js";
import { every } from "./feed.js";
import * as format from "./format.js";
import { boardList, boardWith } from "./panel.js";
import { pictures } from "./picture.js";
import { exportLink, reportLink } from "./search.js";
import { frameHeading, verdictDetails } from "./verdicts.js";

const LOOK_MS = 3000;

function summaryCard([latest, ...earlier]) {
  const sites = latest.sites.map((it) =>
    row([
      it.station,
      [it.site, it.board && `board ${it.board}`].filter(Boolean).join(" · "),
      it.attempt || "",
      chip(it.outcome),
      h("code", {}, it.reason),
      it.by,
      chip(it.first_outcome),
    ]),
  );
  const revision = (it) =>
    h(
      "li",
      {},
      `${format.time(it.at)}, revision ${it.revision}: `,
      chip(it.outcome),
      " ",
      h("code", {}, it.reason),
    );
  return card(
    [`Route ${latest.route} `, chip(latest.outcome), tags(latest)],
    latest.missing.length > 0 && h("p.warning", {}, `Not heard of: ${latest.missing.join(", ")}`),
    table(["Station", "Site", "Attempt", "Outcome", "Reason", "By", "At first"], sites),
    latest.sites.map(
      (it) => it.boards && [h("h3", {}, `${it.station} ${it.site}`), boardList(it.boards)],
    ),
    h("ul.revisions", { "aria-label": "Summaries" }, [latest, ...earlier].map(revision)),
  );
}

function frameCard(frame, serial) {
  const own = boardWith(frame, serial);
  const shots = h("a.shots", {
    href: address("frame", { row: frame.row }),
    "aria-label": "Enlarge",
  });
  // A board may have hundreds of frames.
  const observer = new IntersectionObserver(async ([{ isIntersecting }]) => {
    if (!isIntersecting) return;
    observer.disconnect();
    fill(shots, await pictures(frame));
  });
  observer.observe(shots);
  const details = frame.verdicts.map((it) => h("div.verdict.stack", {}, verdictDetails(frame, it)));
  const title = link("frame", { row: frame.row }, frame.verdicts[0].station);
  return h(
    "section.card.record",
    {},
    shots,
    h(
      "div.stack",
      {},
      frameHeading(own ? { ...frame, outcome: own.outcome } : frame, title),
      own && note(`It is board ${own.board} of this panel. The rest is about the whole panel.`),
      boardList(frame.boards),
      details,
    ),
  );
}

function record({ frames, more }, summaries, serial) {
  const routes = [...new Set(summaries.map((summary) => summary.route))];
  return [
    routes.map((route) => summaryCard(summaries.filter((summary) => summary.route === route))),
    frames.map((it) => frameCard(it, serial)),
    !frames.length && note("This engine has no frame of it."),
    more && note("It has older frames too, which the export holds."),
  ];
}

export async function boardPage(page, { serial = "" }, signal) {
  const shown = region(record, "div.stack");
  const buttons = [
    h("a.button", { href: address("repair", { serial }) }, "Repair view"),
    reportLink("Report", "board", { serial }),
    exportLink("Export CSV", { serial }, "verdicts"),
    exportLink("JSON lines", { serial }, "verdicts", "jsonl"),
  ];
  fill(page, h("div.bar", {}, h("h1", {}, `Board ${serial}`), buttons), shown);
  every(LOOK_MS, signal, async () => {
    const known = await Promise.all([get("record", { serial }), get("summaries", { serial })]);
    shown.show(...known, serial);
  });
}
