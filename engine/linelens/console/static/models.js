// Retraining, shadows and promotion; each station's recipe and drift; and who changed what.

import { get } from "./api.js";
import { comparison } from "./comparison.js";
import { ask, card, fill, h, note, row, table, toast } from "./dom.js";
import { feed, follow } from "./feed.js";
import * as format from "./format.js";
import { act } from "./operator.js";

const LOOK_MS = 1000;
const path = (kind, name, action) => `${kind}/${encodeURIComponent(name)}/${action}`;
const confirmed = (title, text, button, kind = "primary") =>
  ask(title, text, [["yes", button, kind]]);

/** Draws again only if `facts` have changed, so that no button is replaced under a finger. */
function region(draw) {
  const element = h("div");
  let drawn;
  element.show = (...facts) =>
    drawn !== (drawn = JSON.stringify(facts)) && fill(element, draw(...facts));
  return element;
}

async function promote(name, version) {
  const warning = await get(path("models", name, "warning"), { version });
  const text = warning
    ? [
        h("p.warning", {}, `${warning}.`),
        h(
          "label.check",
          {},
          h("input", { type: "checkbox", required: true }),
          "I accept that such defects may pass",
        ),
      ]
    : h(
        "p",
        {},
        "It will decide from the next frame on. The line does not stop, and you can roll back.",
      );
  if (
    !(await confirmed(
      `Promote ${name}@${version}?`,
      text,
      warning ? "Promote anyway" : "Promote",
      warning ? "fail" : "primary",
    ))
  )
    return;
  return act(path("models", name, "promote"), { version, confirm: Boolean(warning) });
}

async function rollBack(name, version) {
  const text = h("p", {}, `${name}@${version} will decide again.`);
  return (
    (await confirmed(`Roll back ${name}?`, text, "Roll back")) &&
    act(path("models", name, "rollback"))
  );
}

async function changeRecipe(station, recipe) {
  const text = h("p", {}, `Its next frames will be inspected as ${recipe}.`);
  return (
    (await confirmed(`Change ${station} over?`, text, "Change over")) &&
    act(path("stations", station, "recipe"), { recipe })
  );
}

async function resetDrift(station) {
  const text = h("p", {}, "How it is now will count as right. See to the lamp and the lens first.");
  return (
    (await confirmed(`Take a new baseline for ${station}?`, text, "Take it")) &&
    act(path("stations", station, "reset-drift"))
  );
}

function versionRows({ model: name, record }, button) {
  const [active, before] = record.promotions.toReversed();
  return record.versions.toReversed().map(({ version, added_at: at }) => {
    const role = { [record.shadow]: "shadow", [active]: "active" }[version];
    const shadowing = role
      ? button("End shadow", () => act(path("models", name, "end-shadow")))
      : button("Shadow", () => act(path("models", name, "shadow"), { version }));
    const actions =
      version === active
        ? before && button(`Roll back to ${before}`, () => rollBack(name, before))
        : [shadowing, button("Promote", () => promote(name, version))];
    return row([
      `${name}@${version}`,
      role && h(`span.tag.${role}`, {}, role),
      format.time(at),
      h("div.buttons", {}, actions),
    ]);
  });
}

function progress(job) {
  const lessons = Object.entries(job.lessons)
    .map(([label, count]) => `${count} × ${label}`)
    .join(", ");
  const headline = {
    running: "Retraining",
    done: `${job.candidate} is ready`,
    failed: "The retrain failed",
  }[job.state];
  return h(
    `div.job.${job.state}`,
    { role: "status" },
    h("b", {}, headline),
    job.state === "running" && h("progress"),
    h("span", {}, job.message),
    note(
      `Started at ${format.time(job.started_at)} by ${job.by}`,
      lessons && `, on ${lessons.slice(0, 200)}`,
    ),
  );
}

function modelCard(button) {
  const head = region((model, running) => {
    const users = [...new Set(model.inspections.map(([station]) => station))].join(", ");
    const retrain = button(
      "Retrain",
      () => act(path("models", model.model, "retrain")),
      running || !model.reviews,
    );
    return [
      h("div.bar", {}, h("h2", {}, model.model), model.learns_from && retrain),
      note(
        `${model.inspector} at ${users}. `,
        model.why_not ?? `Reviewed frames to learn from: ${format.count(model.reviews)}.`,
      ),
      model.record && table(["Version", "", "Added", ""], versionRows(model, button)),
    ];
  });
  const [job, shadow] = [region((it) => it && progress(it)), region((it) => it && comparison(it))];
  return { head, job, shadow, element: h("section.card.model", {}, head, job, shadow) };
}

function stationRows(stations, button) {
  return Object.entries(stations).map(([name, { recipe, recipes, drift }]) => {
    const others = recipes
      .filter((it) => it !== recipe)
      .map((it) => button(it, () => changeRecipe(name, it)));
    const moved = drift.length ? drift.map((it) => h("div.warning", {}, it.summary)) : "steady";
    return row([
      name,
      h("b", {}, recipe),
      h("div.buttons", {}, others),
      moved,
      h(
        "div.buttons",
        {},
        button("New baseline", () => resetDrift(name)),
      ),
    ]);
  });
}

function changeRows(changes) {
  const what = (it) =>
    h("div.wraps", {}, it.message, it.despite && h("div.warning", {}, `Despite: ${it.despite}`));
  return changes.map((it) =>
    row([format.time(it.at), it.by ?? "unknown", h("code", {}, it.command), what(it)]),
  );
}

export async function modelsPage(page, _, signal) {
  const button = (text, work, disabled = false) => {
    const onclick = async ({ target }) => {
      target.disabled = true;
      const done = await work().finally(() => (target.disabled = false));
      if (done) (toast(done.message), await refresh(true));
    };
    return h("button", { onclick, disabled }, text);
  };
  const [cards, list] = [new Map(), h("div.stack")];
  const stations = region((all) =>
    table(["Station", "Recipe", "Change to", "Drift", ""], stationRows(all, button)),
  );
  const log = region((all) =>
    all.length ? table(["Time", "By", "", "Change"], changeRows(all)) : note("None yet."),
  );
  fill(page, list, card("Stations", stations), card("Changes", log));
  follow(() => stations.show(feed.line.status.stations), signal);

  let [models, news] = [[], ""];
  async function refresh(acted) {
    const [job, changes] = await Promise.all([get("retraining"), get("changes")]);
    if (news !== (news = JSON.stringify([job?.state, changes[0]])) || acted)
      models = await get("models");
    log.show(changes);
    for (const model of models) {
      const name = model.model;
      if (!cards.has(name)) list.append(cards.set(name, modelCard(button)).get(name).element);
      const parts = cards.get(name);
      parts.element.ariaLabel = name;
      parts.head.show(model, job?.state === "running");
      parts.job.show(job?.model === name && job);
      parts.shadow.show(model.record?.shadow && (await get(path("models", name, "comparison"))));
    }
  }

  await refresh();
  while (await new Promise((done) => setTimeout(() => done(!signal.aborted), LOOK_MS))) {
    if (!feed.lost) await refresh().catch((error) => toast(error.message, true));
  }
}
