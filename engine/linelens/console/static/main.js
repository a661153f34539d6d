// The header, and which page is shown. A page is a function of its element, values and end.

import { boardPage } from "./board.js";
import { fill, h, icon, toast } from "./dom.js";
import { feed, follow } from "./feed.js";
import * as format from "./format.js";
import { historyPage } from "./history.js";
import { linePage } from "./line.js";
import { managePage } from "./manage/page.js";
import { modelsPage } from "./models.js";
import { may } from "./operator.js";
import { loadPlugins, pluginPages, stationsOf } from "./plugins.js";
import { qualityPage } from "./quality.js";
import { repairPage } from "./repair.js";
import { framePage, queuePage } from "./review.js";
import { setupPage } from "./setup/page.js";

const PAGES = {
  line: linePage,
  review: queuePage,
  frame: framePage,
  repair: repairPage,
  history: historyPage,
  quality: qualityPage,
  board: boardPage,
  models: modelsPage,
  manage: managePage,
  setup: setupPage,
};
const STATES = { ready: "pass", degraded: "review", lost: "fail" };
const RETRY_MS = 2000;
const find = (selector) => document.querySelector(selector);
const started = feed.first.then(loadPlugins);
let shown;
let shownAs;

function showHeader() {
  const { line, lost } = feed;
  const state = lost ? "lost" : line.status.state;
  if (!lost && document.body.classList.contains("lost")) find("#toast.outage")?.click();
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
  for (const tab of find("nav").querySelectorAll("[data-role]")) tab.hidden = !may(tab.dataset.role);
  for (const { name, title, inspector } of pluginPages) {
    const known = [...find("nav").children].find((each) => each.hash === `#/${name}`);
    const tab = known ?? find("nav").appendChild(h("a", { href: `#/${name}` }, title));
    tab.hidden = !stationsOf(inspector).length;
  }
}

async function showPage() {
  await started;
  const [, asked, values] = location.hash.match(/^#\/([\w-]*)\??(.*)/) ?? [];
  const pages = { ...Object.fromEntries(pluginPages.map((it) => [it.name, it.page])), ...PAGES };
  const needed = [...find("nav").children].find((tab) => tab.hash === `#/${asked}`)?.dataset.role;
  const first = !Object.keys(feed.line.stations).length && may("engineer") ? "setup" : "line";
  const name = Object.hasOwn(pages, asked) && may(needed ?? "viewer") ? asked : first;
  shownAs = feed.line.role;
  shown?.abort();
  const { signal } = (shown = new AbortController());
  showHeader();
  for (const each of find("nav").children)
    each.ariaCurrent = each.hash === `#/${name}` ? "page" : null;
  find("dialog")?.close();
  const page = h(`div.page.${name}-page`);
  fill(find("main"), page);
  try {
    await pages[name](page, Object.fromEntries(new URLSearchParams(values)), signal);
  } catch (error) {
    page.append(h("p.warning", { role: "alert" }, error.message));
    if (error.reason === "no-answer") setTimeout(() => signal.aborted || showPage(), RETRY_MS);
  }
}

// Whatever is refused, the operator is told why.
addEventListener("unhandledrejection", (event) => {
  const error = event.reason;
  if (error.constructor === Error) event.preventDefault();
  toast(error.message, error.reason === "no-answer" ? "warning outage" : "warning");
});
addEventListener("hashchange", showPage);
follow(showHeader);
// A page offers what its user may do, so it is drawn again when they are given another role.
follow(() => shownAs && shownAs !== feed.line.role && showPage());
showPage();
