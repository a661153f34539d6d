// Set-up: the list of stations, and one station's steps from its camera to making it live.

import { get } from "../api.js";
import { address, ask, fill, h, link, note, region } from "../dom.js";
import { act } from "../operator.js";
import { Draft, draftNames, freeName } from "./draft.js";
import { inspectionsPanel } from "./inspections.js";
import { NAME_RULES, button, step } from "./parts.js";
import { productPanel } from "./product.js";
import { revisionsPanel } from "./revisions.js";
import { sourcesPanel } from "./sources.js";
import { trialPanel } from "./trial.js";

const PLUGINS_MS = 60_000;

function adding(names) {
  const name = h("input", { name: "name", value: freeName("station", names), ...NAME_RULES });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = address("setup", { station: name.value });
  };
  return h(
    "form.card.welcome",
    { onsubmit },
    h("h1", {}, names.length ? "Add a station" : "Set up your first station"),
    note(
      "A station is one place on the line where boards are inspected. You choose its camera or ",
      "folder, show it a good board, and try it. Nothing is in force until you make it live.",
    ),
    h("div.bar", {}, h("label", {}, "Its name", name), h("button.primary", {}, "Add the station")),
  );
}

function heading(draft) {
  async function discard() {
    const loses = note("All that you have changed since it was last made live is lost.");
    if (!(await ask("Discard the draft?", loses, [["yes", "Discard", "fail"]]))) return;
    if (!draft.isNew) return draft.discard();
    draft.forget();
    location.hash = address("setup", { add: 1 });
  }

  async function remove() {
    const stays = note("It stops inspecting at once. Its results stay, and so do its revisions.");
    if (!(await ask(`Remove ${draft.name}?`, stays, [["yes", "Remove", "fail"]]))) return;
    if (await act(`${draft.path}/remove`, { base: draft.base }))
      location.hash = address("setup", { revisions: 1 });
  }

  return region(
    (changed) => [
      h(
        "h1",
        {},
        draft.name,
        changed
          ? h("span.tag.shadow", {}, "draft, not yet live")
          : h("span.tag.active", {}, "saved"),
      ),
      changed
        ? button("Discard the draft", discard)
        : button("Remove the station", remove, "quiet"),
    ],
    "div.bar",
  );
}

function steps(draft, plugins, signal) {
  const head = heading(draft);
  draft.follow(() => head.show(draft.isChanged), signal);
  const panels = [
    ["Camera or folder", sourcesPanel(draft, signal, plugins.sources)],
    ["Products", productPanel(draft, signal)],
    ["Regions and inspections", inspectionsPanel(draft, signal, plugins)],
    ["Try it, and make it live", trialPanel(draft, signal, plugins.station)],
  ].filter(([, content]) => content);
  return [head, panels.map(([title, content], at) => step(at + 1, title, content))];
}

export async function setupPage(page, values, signal) {
  fill(page, note("Loading the inspectors and sources…"));
  const asked = [get("setup"), get("setup/plugins", {}, { patience: PLUGINS_MS })];
  const [state, plugins] = await Promise.all(asked).finally(() => fill(page));
  if (signal.aborted) return;
  const names = () => [...new Set([...Object.keys(state.stations), ...draftNames()])];
  const elsewhere = values.add || values.revisions || state.problem;
  const station = elsewhere ? null : (values.station ?? names()[0]);
  const draft = station && new Draft(station, state);
  const showsRevisions = Boolean(values.revisions || state.problem);

  const tab = (text, to, current, ...more) => {
    const element = link("setup", to, text, more);
    element.ariaCurrent = current ? "page" : null;
    return element;
  };
  const tabs = region(
    (all, drafts) => [
      all.map((it) =>
        tab(it, { station: it }, it === station, drafts.includes(it) && h("span.tag", {}, "draft")),
      ),
      tab("+ Add a station", { add: 1 }, !station && !showsRevisions),
      state.revision > 0 || !draft?.isNew
        ? tab("Revisions", { revisions: 1 }, showsRevisions)
        : null,
      h("small", { title: "The file that set-up edits" }, state.file),
    ],
    "div.station-tabs",
  );
  const showTabs = () =>
    tabs.show([...new Set([...names(), ...(station ? [station] : [])])], draftNames());
  if (draft) draft.follow(showTabs, signal);
  else showTabs();

  const broken = "The file has a mistake. Correct it there, or restore a revision.\n";
  fill(
    page,
    tabs,
    state.problem && h("p.warning", { role: "alert" }, broken, state.problem),
    showsRevisions
      ? await revisionsPanel()
      : draft
        ? steps(draft, plugins, signal)
        : adding(names()),
  );
}
