// A station's products. Each is a recipe, and is taught here to one inspector or more.

import { get, post } from "../api.js";
import { fill, h, note, region, toast } from "../dom.js";
import { feed, follow } from "../feed.js";
import { act } from "../operator.js";
import { benchPath, benchView } from "../products/bench.js";
import { asName, inspectionsOf, nameField, recipeTables } from "../products/recipes.js";
import { button } from "./parts.js";

const LOADING = { patience: 300_000 };

function addForm(teachers, onAdd, onCancel) {
  const kinds = Object.entries(teachers).map(([value, { title, about }], at) =>
    h(
      "label.kind",
      {},
      h("input", { type: "radio", name: "inspector", value, checked: at === 0 }),
      h("span", {}, h("b", {}, title), h("small", {}, about)),
    ),
  );
  const onsubmit = (event) => {
    event.preventDefault();
    const { name, inspector } = Object.fromEntries(new FormData(event.target));
    return onAdd(asName(name), inspector);
  };
  const bar = h(
    "div.bar",
    {},
    h("label", {}, "Product name", nameField("psu-rev-b")),
    h("button.primary", {}, "Add the product"),
    onCancel && button("Cancel", onCancel),
  );
  return h("form.stack", { onsubmit }, h("div.kinds", {}, kinds), bar);
}

/** Whether the line inspects this product now, and the way to make it do so. */
function changeover(station, product, current, recipes) {
  if (current === product) return h("span.tag.active", {}, "the station runs this product");
  const onclick = async () => {
    const path = `stations/${encodeURIComponent(station)}/recipe`;
    const done = await act(path, { recipe: product }, LOADING);
    if (done) toast(done.message);
  };
  return recipes?.includes(product) && button(`Change over to ${product}`, onclick);
}

export function productPanel(draft, signal) {
  const body = h("div.stack");
  const tabs = region(
    (all, shown, isRecipe, current, recipes) => [
      all.map((it) => button(it, () => choose(it), it === shown ? "chosen" : "")),
      button("Add a product", () => setAdding(true), shown ? "quiet" : "chosen"),
      h("span.grows"),
      shown && changeover(draft.name, shown, current, recipes),
      shown &&
        isRecipe &&
        button("Remove the product", () => draft.set(["recipes", shown]), "quiet"),
    ],
    "div.product-tabs",
  );
  let [teachers, benches, chosen, adding, view, drawn] = [null, [], null, false];
  let [lastRecipe, isNew] = [draft.recipe, false];

  const names = () => [
    ...new Set([...Object.keys(recipeTables(draft.table)), ...benches.map((it) => it.product)]),
  ];
  const reload = async () => {
    benches = await get(`setup/stations/${encodeURIComponent(draft.name)}/products`);
    draw();
  };
  const setAdding = (state) => ((adding = state), draw());
  function running() {
    const status = feed.line?.status.stations[draft.name];
    return [status?.recipe, status?.recipes];
  }
  function choose(name) {
    [chosen, adding] = [name, false];
    if (recipeTables(draft.table)[name]) draft.show(name);
    draw();
  }
  async function add(name, inspector) {
    const known = names().find((it) => it.toLowerCase() === name.toLowerCase());
    if (known) throw new Error(`${draft.name} has a product ${known} already`);
    await post(benchPath(draft.name, name, inspector));
    await reload(); // First, or a redraw meanwhile would choose a product that it knows.
    isNew = true;
    choose(name);
  }
  /** Only now is the page long enough to bring all of a new product into view. */
  function onLoad() {
    if (isNew) body.closest(".step")?.scrollIntoView({ block: "start" });
    isNew = false;
  }

  function draw() {
    if (!teachers) return;
    if (lastRecipe !== draft.recipe) chosen = lastRecipe = draft.recipe;
    const all = names();
    if (!all.includes(chosen)) chosen = all.includes(draft.recipe) ? draft.recipe : all[0];
    const inspectors = Object.keys(teachers).filter(
      (inspector) =>
        benches.some((it) => it.product === chosen && it.inspector === inspector) ||
        inspectionsOf(draft.table, chosen, inspector).length,
    );
    const isRecipe = Boolean(draft.table.recipes?.[chosen]);
    tabs.show(all, adding ? null : chosen, isRecipe, ...running());
    tabs.hidden = !all.length;
    if (drawn === (drawn = JSON.stringify([chosen, adding, inspectors]))) return;
    view?.abort();
    const shown = AbortSignal.any([signal, (view = new AbortController()).signal]);
    if (adding || !all.length)
      return fill(body, addForm(teachers, add, all.length > 0 && (() => setAdding(false))));
    const views = inspectors.map((inspector) => {
      const exists = benches.some((it) => it.product === chosen && it.inspector === inspector);
      const teacher = teachers[inspector];
      const context = { draft, product: chosen, inspector, teacher, exists, reload, onLoad };
      return benchView(context, shown);
    });
    fill(body, views.length ? views : note("Its inspections need no teaching here."));
  }

  draft.follow(draw, signal);
  follow(draw, signal);
  get("setup/teachers").then((found) => ((teachers = found), reload()));
  return h("div.stack.products", {}, tabs, body);
}
