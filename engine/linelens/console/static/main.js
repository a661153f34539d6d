// The header, and which page is shown. A page is a function of its element, values and end.

import { boardPage } from "./board.js";
import { fill, h, icon, toast } from "./dom.js";
import { exposurePage, gridStations } from "./exposure.js";
import { feed, follow } from "./feed.js";
import * as format from "./format.js";
import { historyPage } from "./history.js";
import { linePage } from "./line.js";
import { modelsPage } from "./models.js";
import { framePage, queuePage } from "./review.js";

const PAGES = {
  line: linePage,
  review: queuePage,
  frame: framePage,
  history: historyPage,
  board: boardPage,
  exposure: exposurePage,
  models: modelsPage,
};
const STATES = { ready: "pass", degraded: "review", lost: "fail" };
const find = (selector) => document.querySelector(selector);
let shown;

function showHeader() {
  const { line, lost } = feed;
  const state = lost ? "lost" : line.status.state;
  document.body.classList.toggle("lost", Boolean(lost));
  fill(find("#state"), icon(STATES[state]), lost ? "no connection" : state);
  find("#state").className = `chip ${STATES[state] ?? "none"}`;
  const since = feed.heardAt ? ` since ${format.time(feed.heardAt)}` : "";
  fill(find("#lost"), h("b", {}, `No connection${since}`), lost).hidden = !lost;
  if (!line) return;
  const { engine, problems } = line.status;
  document.title = `${lost ? "NO CONNECTION" : engine} · linelens`;
  fill(find("#engine"), engine);
  fill(find("#waiting"), line.waiting > 0 && format.count(line.waiting));
  fill(
    find("#problems"),
    problems.map((text) => h("li", {}, text)),
  ).hidden = !problems.length;
  find("#exposure").hidden = !gridStations().length;
}

async function showPage() {
  await feed.first;
  const [, asked, values] = location.hash.match(/^#\/(\w*)\??(.*)/) ?? [];
  const name = Object.hasOwn(PAGES, asked) ? asked : "line";
  shown?.abort();
  shown = new AbortController();
  for (const each of document.querySelectorAll("nav a")) {
    each.ariaCurrent = each.hash === `#/${name}` ? "page" : null;
  }
  find("dialog")?.close();
  const page = h(`div.page.${name}-page`);
  fill(find("main"), page);
  try {
    await PAGES[name](page, Object.fromEntries(new URLSearchParams(values)), shown.signal);
  } catch (error) {
    page.append(h("p.warning", { role: "alert" }, error.message));
  }
}

// Whatever is refused, the operator is told why.
addEventListener("unhandledrejection", (event) => {
  if (event.reason.constructor === Error) event.preventDefault();
  toast(event.reason.message, true);
});
addEventListener("hashchange", showPage);
follow(showHeader);
showPage();
