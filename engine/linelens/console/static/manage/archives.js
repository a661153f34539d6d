// Products that go to another line, and backups.

import { ask, card, fill, h, note, region, row, select, table } from "../dom.js";
import { feed, follow } from "../feed.js";
import { named, operator } from "../operator.js";
import { field } from "../search.js";
import { download, fileField, slowButton, upload } from "./transfers.js";

const stationPath = (name) => `stations/${encodeURIComponent(name)}`;

async function importProduct(said, begin) {
  const stations = Object.keys(feed.line.stations).map((it) => [it, it]);
  const station = stations.length
    ? select("station", stations)
    : h("input", { name: "station", required: true });
  const content = [
    fileField("The exported file", { accept: ".zip" }),
    field("Station", station),
    field("Another name for it, if you like", h("input", { name: "name" })),
    note("It is checked and loaded first. The station stays on the recipe that it is on."),
  ];
  const given = await ask("Import a product", content, [["ok", "Import", "primary"]]);
  const by = given && (await named());
  if (!by) return;
  begin();
  const send = (replace) =>
    upload(`${stationPath(given.station)}/import`, { by, name: given.name, replace }, given.file);
  const done = await send(false).catch(async (error) => {
    if (error.reason !== "recipe-exists") throw error;
    const text = h("p", {}, "The station has a recipe of that name. If it is on it, the new one decides at once.");
    return (await ask("Replace the recipe?", text, [["ok", "Replace", "fail"]])) && send(true);
  });
  if (!done) return;
  const notes = done.notes.map((it) => h("p.warning", {}, `Note that ${it}.`));
  fill(said, h("p", {}, `${done.message}.`), notes);
}

export function productsCard(signal) {
  const said = h("div.stack", { role: "status" });
  function line(station, recipe) {
    const path = `${stationPath(station)}/recipes/${encodeURIComponent(recipe)}/export`;
    const work = async (begin) => (begin(), fill(said, `Saved as ${await download(path)}.`));
    const button = slowButton("Export", said, work);
    button.ariaLabel = `Export ${recipe} of ${station}`;
    return row([station, recipe, h("div.buttons", {}, button)]);
  }
  const list = region(
    (all) =>
      all.length > 0 &&
      table(
        ["Station", "Recipe", ""],
        all.map((it) => line(...it)),
      ),
  );
  follow(() => {
    const stations = Object.entries(feed.line.status.stations);
    list.show(stations.flatMap(([name, { recipes }]) => recipes.map((it) => [name, it])));
  }, signal);
  return card(
    "Move a product",
    note("A product goes to another line as one file, with its models, design and references."),
    list,
    h("div.bar", {}, slowButton("Import a product", said, (begin) => importProduct(said, begin))),
    said,
  );
}

async function restore(said, begin) {
  const content = [
    fileField("The backup", { accept: ".zip" }),
    h(
      "p.warning",
      {},
      "The line stops while the engine restarts. Its results, models, users and configuration " +
        "become those of the backup. What is here now is kept aside on the engine's machine.",
    ),
    h("label.check", {}, h("input", { type: "checkbox", required: true }), "I accept that"),
  ];
  const given = await ask("Restore a backup", content, [["ok", "Restore", "fail"]]);
  const by = given && (await named());
  if (!by) return;
  begin();
  await upload("restore", { by }, given.file);
  fill(said, "The backup is sound. The engine stops, and starts again from it.");
}

export function backupCard() {
  const said = h("div.stack", { role: "status" });
  const pictures = h("input", { type: "checkbox", checked: true });
  async function backUp(begin) {
    begin();
    const name = await download("backup", { pictures: pictures.checked, by: operator });
    fill(said, `Saved as ${name}. It holds the line's passwords and keys, so keep it safe.`);
  }
  return card(
    "Backups",
    note("A backup holds the results, models, users and configuration. The line runs on meanwhile."),
    h(
      "div.bar",
      {},
      slowButton("Download a backup", said, backUp),
      h("label.check", {}, pictures, "With the kept pictures"),
      slowButton("Restore a backup", said, (begin) => restore(said, begin)),
    ),
    said,
  );
}
