// All that is known of one board.

import { get } from "./api.js";
import { card, chip, fill, h, note, row, table, tags } from "./dom.js";
import * as format from "./format.js";
import { exportLinks, frameTable } from "./history.js";

function summaryCard([latest, ...earlier]) {
  const sites = latest.sites.map((it) =>
    row([
      it.station,
      it.site,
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
    h("ul.revisions", { "aria-label": "Summaries" }, [latest, ...earlier].map(revision)),
  );
}

export async function boardPage(page, { serial = "" }) {
  const [found, summaries] = await Promise.all([
    get("history", { serial }),
    get("summaries", { serial }),
  ]);
  const routes = [...new Set(summaries.map((summary) => summary.route))];
  fill(
    page,
    h("div.bar", {}, h("h1", {}, `Board ${serial}`), exportLinks({ serial })),
    routes.map((route) => summaryCard(summaries.filter((summary) => summary.route === route))),
    card(
      "Frames",
      found.frames.length ? frameTable(found, { serial }) : note("This engine has none of it."),
    ),
  );
}
