// A recipe's inspections: where each looks, with which inspector, and what it expects.

import { get } from "../api.js";
import { ask, fill, h, note, select } from "../dom.js";
import { fetchPicture } from "../picture.js";
import { freeName, isTable, put, recipesOf } from "./draft.js";
import { foldedForm, form } from "./form.js";
import { NAME_RULES, busy, button, fileButton, option, panel } from "./parts.js";
import { RegionEditor } from "./regions.js";

/** Stands for the reading of the serial among the inspections, none of which can have this name. */
const CODE = "serial code";
const NONE = { settings: [], expect: [], models: {} };

/** It keeps its place among the others. */
const renamed = (table, from, to) =>
  Object.fromEntries(Object.entries(table).map(([key, it]) => [key === from ? to : key, it]));

export function inspectionsPanel(draft, signal, plugins) {
  let kinds = plugins.inspectors;
  const recipe = () => draft.recipeTable;
  const all = () => recipe().inspections ?? {};
  const regions = () => recipe().regions ?? {};
  const change = (edit) => draft.change(() => edit(recipe()));
  let [chosen, shownFile, shownView, models] = [null, null, null, null];

  const sources = () => Object.entries(draft.table.sources ?? {});
  function views() {
    const named = [...sources(), ...Object.entries(all())].flatMap(([, it]) => it.view ?? []);
    const pictured = isTable(recipe().reference) ? Object.keys(recipe().reference) : [];
    return [...new Set([...named, ...pictured])];
  }
  const view = () => (views().includes(shownView) ? shownView : views()[0]);
  const isByView = () => isTable(recipe().reference ?? (views().length > 1 && {}));
  const referenceKey = () => (isByView() ? ["reference", view()] : ["reference"]);
  const reference = () => referenceKey().reduce((table, key) => table?.[key], recipe());
  const takeReference = ({ file }) => change((it) => put(it, referenceKey(), file));
  const users = () => ({ ...all(), ...(recipe().barcode && { [CODE]: recipe().barcode }) });
  const userOf = (region) => Object.keys(users()).find((it) => users()[it].region === region);

  function add(box) {
    const taken = [...Object.keys(all()), ...Object.keys(regions())];
    chosen = freeName(box ? "region" : "picture", taken);
    change((it) => {
      put(it, ["inspections", chosen], { inspector: "", region: box && chosen, view: view() });
      if (box) put(it, ["regions", chosen], box);
    });
  }

  function remove() {
    const { region } = users()[chosen];
    change((it) => {
      put(it, chosen === CODE ? ["barcode"] : ["inspections", chosen]);
      if (region && !userOf(region) && draft.table.barcode?.region !== region)
        put(it, ["regions", region]);
    });
  }

  /** In place of the chosen inspection, which has no inspector yet. */
  function readSerial() {
    const { region, view } = all()[chosen];
    change((it) => {
      put(it, ["inspections", chosen]);
      [it.barcode, chosen] = [{ region, view }, CODE];
    });
  }

  function codeDetails() {
    const set = (key, value) => change((it) => put(it.barcode, key, value));
    return [
      h("div.bar.centred", {}, h("h3", {}, CODE), button("Remove", remove, "quiet")),
      form(plugins.barcode, recipe().barcode, set),
    ];
  }

  async function rename() {
    const field = h("input", { name: "name", value: chosen, autofocus: true, ...NAME_RULES });
    const content = [h("label", {}, "Name", field), note("Verdicts and reports carry this name.")];
    const { name } = (await ask("Rename", content, [["ok", "Rename", "primary"]])) ?? {};
    if (!name || name === chosen) return;
    if (name in all()) throw new Error(`There is an inspection called ${name} already.`);
    change((it) => {
      if (all()[chosen].region === chosen && !(name in regions())) {
        it.regions = renamed(it.regions, chosen, name);
        for (const user of Object.values(users())) if (user.region === chosen) user.region = name;
      }
      it.inspections = renamed(all(), chosen, name);
      chosen = name;
    });
  }

  const editor = new RegionEditor({
    add,
    move: (name, box) => change((it) => put(it, ["regions", name], box)),
    choose: (name) => ((chosen = (name && userOf(name)) ?? null), update()),
  });

  function modelField(own, kind, set) {
    const names = [...new Set([...Object.keys(kind.models), own.model ?? ""])];
    const title = (it) => it || ("" in kind.models ? "As shipped" : "None");
    const onchange = ({ target }) => set(["model"], target.value || undefined);
    const choices = names.map((it) => [it, title(it)]);
    return h("label", {}, "Model", select("model", choices, own.model ?? "", onchange));
  }

  function details() {
    const own = all()[chosen];
    if (chosen === CODE) return codeDetails();
    if (!own) return null;
    const set = (key, value) => change(() => put(all()[chosen], key, value));
    const head = h(
      "div.bar.centred",
      {},
      h("h3", {}, chosen),
      button("Rename", rename, "quiet"),
      button("Remove", remove, "quiet"),
    );
    const choose = (inspector) =>
      change(() => (all()[chosen] = { inspector, region: own.region, view: own.view }));
    const fitting = Object.keys(kinds).filter((it) => !own.region || kinds[it].takes_regions);
    if (!own.inspector) {
      const tiles = fitting.map((it) => option(it, kinds[it].about, () => choose(it)));
      if (!recipe().barcode)
        tiles.push(option(CODE, "Reads the board's serial from a 1D or 2D code.", readSerial));
      return [head, note("Choose what inspects it."), h("div.options", {}, tiles)];
    }
    const kind = kinds[own.inspector] ?? NONE;
    const names = [...new Set([...fitting, own.inspector])].map((it) => [it, it]);
    const inspector = select("inspector", names, own.inspector, () => choose(inspector.value));
    const named = [["", "None"], ...views().map((it) => [it, it])];
    const seenIn = select("view", named, own.view, () => set(["view"], seenIn.value || undefined));
    const classes = kind.models[(own.model ?? "").split("@")[0]] ?? [];
    const withClasses = (it) =>
      it.name === "label" && classes.length ? { ...it, kind: "choice", choices: classes } : it;
    const tools = { upload: (file) => draft.upload(file) };
    const setIn = (table) => (key, value) => set([table, ...key], value);
    const identify = h("input", {
      type: "checkbox",
      checked: own.identify,
      onchange: () => set(["identify"], identify.checked || undefined),
    });
    const expected = [kind.expect.map(withClasses), own.expect, setIn("expect"), tools];
    return [
      head,
      h(
        "div.fields",
        {},
        h("label", {}, "Inspector", inspector),
        (kind.takes_a_model || own.model) && modelField(own, kind, set),
        views().length > 0 && h("label", {}, "View", seenIn),
      ),
      kind.needs_expectation
        ? [
            h("h3", {}, "What it must show"),
            form(...expected),
            h("label.check", {}, identify, "With nothing expected, pass whatever it can name"),
          ]
        : foldedForm("What it must show", ...expected),
      foldedForm("Settings", kind.settings, own.settings, setIn("settings"), tools),
    ];
  }

  async function addRecipe() {
    const field = h("input", { name: "name", autofocus: true, ...NAME_RULES });
    const about = note("It is for a product that needs no teaching, and starts with no region.");
    const content = [h("label", {}, "Its name", field), about];
    const { name } = (await ask("A new recipe", content, [["ok", "Add", "primary"]])) ?? {};
    if (recipesOf(draft.table).includes(name)) draft.show(name);
    else if (name) draft.set(["recipes", name], {});
  }

  function list() {
    const entry = ([name, { inspector }]) =>
      button(
        [name, h("small", {}, name !== CODE && (inspector || "no inspector yet"))],
        () => ((chosen = name === chosen ? null : name), update()),
        name === chosen ? "chosen" : "",
      );
    return [Object.entries(users()).map(entry), button("+ Inspect the whole picture", () => add())];
  }

  function tools() {
    const names = recipesOf(draft.table).map((it) => [it, it]);
    const recipes = select("recipe", names, draft.recipe, () => draft.show(recipes.value));
    const lookAt = ({ target }) => (([shownView, chosen] = [target.value, null]), update());
    const offered = views().map((it) => [it, it]);
    const capture = busy(async () => {
      draft.source = sources().find(([, it]) => it.view === view())?.[0] ?? draft.source;
      draft.show(draft.recipe);
      takeReference(await draft.capture({ into: "reference" }));
    });
    const upload = async ([file]) =>
      takeReference(await draft.upload(file, { into: "reference", kind: "picture" }));
    return [
      names.length > 1 && h("label.beside", {}, "Recipe", recipes),
      offered.length > 1 && h("label.beside", {}, "View", select("shown", offered, view(), lookAt)),
      names.length > 0 && button("New recipe…", addRecipe, "quiet"),
      note(
        reference()
          ? "Drag on the picture to add a region. Click one to move it, or to size it by a corner."
          : "A taught product needs no regions. To check one marking or part by itself, draw one.",
      ),
      button(reference() ? "Take the picture anew" : "Draw on the live picture", capture),
      fileButton(reference() ? "Upload another…" : "Draw on an uploaded one…", upload),
    ];
  }

  const [bar, entries, detail] = [
    panel(tools, "div.bar.centred"),
    panel(list, "div.bar"),
    panel(details),
  ];
  const setOwn = (key, value) => change((it) => put(it, key, value));
  const more = panel(() => foldedForm("Panels and changeover", plugins.recipe, recipe(), setOwn));
  const picture = h("div");
  const bench = h("div", {}, picture, h("div.stack", {}, entries, detail));

  async function showReference(file) {
    const found = await fetchPicture(draft.picturePath(file));
    if (file !== shownFile) return;
    fill(picture, found ? editor.stage.element : h("p.warning", {}, `${file} cannot be shown.`));
    if (found) (editor.stage.show(found), found.bitmap.close());
  }

  /** Teaching adds models while this page is open. */
  async function learnModels() {
    kinds = (await get("setup/plugins")).inspectors;
    update();
  }

  function update() {
    if (!(chosen in users())) chosen = null;
    shownView = users()[chosen]?.view ?? shownView;
    const [own, file] = [users()[chosen], reference()];
    const used = JSON.stringify(Object.values(all()).flatMap((it) => it.model ?? []));
    if (used !== (models ?? used)) learnModels();
    models = used;
    if (file !== shownFile && (shownFile = file)) showReference(file);
    [picture.hidden, bench.className] = [!file, file ? "workbench" : ""];
    const isInView = ([name]) => (users()[userOf(name)]?.view ?? view()) === view();
    editor.show(Object.fromEntries(Object.entries(regions()).filter(isInView)), own?.region);
    bar.show([draft.recipe, recipesOf(draft.table), Boolean(file), views(), view()]);
    entries.show([chosen, Object.entries(users()).map(([name, it]) => [name, it.inspector])]);
    more.hidden = !Object.keys(all()).length;
    more.show(
      draft.recipe,
      plugins.recipe.map((it) => recipe()[it.name]),
    );
    const offered = kinds[own?.inspector]?.models;
    detail.show([draft.recipe, chosen, own?.inspector, own?.model, offered, views()], own);
  }

  draft.follow(update, signal);
  return h("div.stack", {}, bar, bench, more);
}
