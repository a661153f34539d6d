// Retraining, shadows and promotion; each station's recipe and drift; and who changed what.

import { get } from "./api.js";
import { comparison } from "./comparison.js";
import { card, fill, h, note, region, row, table, toast } from "./dom.js";
import { every, feed, follow } from "./feed.js";
import * as format from "./format.js";
import { act, may } from "./operator.js";
import { confirmed, modelPath, retrain, versionTable } from "./versions.js";

const LOOK_MS = 1000;
const LOADING = { patience: 300_000 };
const stationPath = (name, action) => `stations/${encodeURIComponent(name)}/${action}`;

async function changeRecipe(station, recipe) {
  const text = h("p", {}, `Once ${recipe} has loaded, its next frames will be inspected as that.`);
  return (
    (await confirmed(`Change ${station} over?`, text, "Change over")) &&
    act(stationPath(station, "recipe"), { recipe }, LOADING)
  );
}

async function resetDrift(station) {
  const text = h("p", {}, "How it is now will count as right. See to the lamp and the lens first.");
  return (
    (await confirmed(`Take a new baseline for ${station}?`, text, "Take it")) &&
    act(stationPath(station, "reset-drift"))
  );
}

function progress(job) {
  const running = job.state === "running";
  const headline = {
    running: "Retraining",
    done: `${job.candidate} is ready`,
    failed: "The retrain failed",
    cancelled: "The retrain was cancelled",
  }[job.state];
  const lessons = format.tally(job.lessons);
  const status = [
    h("b", {}, headline),
    running && h("progress"),
    h("span", {}, job.message),
    job.waits_for && h("span.warning", {}, job.waits_for),
    note(`Started at ${format.time(job.started_at)} by ${job.by}`, lessons && `, on ${lessons}`),
  ];
  return h(`div.job.${job.state}`, { role: "status" }, status);
}

function modelCard(button) {
  const bar = region(
    (model, job) => [
      h("h2", {}, model.model),
      job?.model === model.model
        ? button("Cancel retrain", () => act(modelPath(model.model, "cancel-retrain")))
        : model.learns_from &&
          button("Retrain", () => retrain(model), Boolean(job) || !model.reviews),
    ],
    "header.bar",
  );
  const about = region((model) => {
    const users = [...new Set(model.inspections.map(([station]) => station))].join(", ");
    const pins = model.pinned.map(([place, version]) =>
      h(
        "p.warning",
        {},
        `${place.join(" · ")} is pinned to version ${version}, and follows no promotion.`,
      ),
    );
    const reviews = `Reviewed frames to learn from: ${format.count(model.reviews)}.`;
    return [note(`${model.inspector} at ${users}. `, model.why_not ?? reviews), pins];
  });
  const versions = region((model) => model.record && versionTable(model, button));
  const [job, shadow] = [region((it) => it && progress(it)), region((it) => it && comparison(it))];
  const element = h("section.card.model", {}, bar, about, versions, job, shadow);
  return { bar, about, versions, job, shadow, element };
}

function stationRows(stations, button) {
  return Object.entries(stations).map(([name, { recipe, recipes, drift }]) => {
    const others = recipes
      .filter((it) => it !== recipe)
      .map((it) => button(it, () => changeRecipe(name, it), false, "operator"));
    return row([
      name,
      h("b", {}, recipe),
      h("div.buttons", {}, others),
      drift.length
        ? drift.map((it) => h("div.warning", {}, it.summary))
        : h("span", { "data-baseline": name }),
      h(
        "div.buttons",
        {},
        button("New baseline", () => resetDrift(name)),
      ),
    ]);
  });
}

function baselineText({ baseline }) {
  if (!baseline) return "not watched";
  return baseline[0] < baseline[1] ? `learning, ${baseline[0]} of ${baseline[1]}` : "steady";
}

function changeRows(changes) {
  const what = (it) =>
    h("div.wraps", {}, it.message, it.despite && h("div.warning", {}, `Despite: ${it.despite}`));
  return changes.map((it) =>
    row([format.time(it.at), it.by ?? "unknown", h("code", {}, it.command), what(it)]),
  );
}

export async function modelsPage(page, _, signal) {
  const button = (text, work, disabled = false, role = "engineer") => {
    const onclick = async ({ target, detail }) => {
      // The second half of a double click would hit the button that has taken this one's place.
      if (detail > 1) return;
      target.disabled = true;
      const done = await work().finally(() => (target.disabled = false));
      if (done) (toast(done.message), await refresh());
    };
    return may(role) && h("button", { onclick, disabled }, text);
  };
  const [cards, list] = [new Map(), h("div.stack")];
  const stations = region((all) =>
    table(["Station", "Recipe", "Change to", "Drift", ""], stationRows(all, button)),
  );
  const log = region((all) =>
    all.length ? table(["Time", "By", "", "Change"], changeRows(all)) : note("None yet."),
  );
  fill(page, list, card("Stations", stations), card("Changes", log));
  follow(() => {
    stations.show(feed.line.status.stations);
    for (const cell of stations.querySelectorAll("[data-baseline]"))
      fill(cell, baselineText(feed.line.stations[cell.dataset.baseline] ?? {}));
  }, signal);

  async function refresh() {
    const [job, changes, models] = await Promise.all(
      ["retraining", "changes", "models"].map((it) => get(it)),
    );
    log.show(changes);
    for (const [name, { element }] of cards)
      element.hidden = !models.some((it) => it.model === name);
    for (const model of models) {
      const { model: name, record, versions } = model;
      if (!cards.has(name)) list.append(cards.set(name, modelCard(button)).get(name).element);
      const parts = cards.get(name);
      parts.element.ariaLabel = name;
      parts.bar.show(model, job?.state === "running" ? { model: job.model } : null);
      parts.about.show(model);
      parts.versions.show({ model: name, record, versions });
      parts.job.show(job?.model === name && job);
      parts.shadow.show(record?.shadow && (await get(modelPath(name, "comparison"))));
    }
  }

  every(LOOK_MS, signal, refresh);
}
