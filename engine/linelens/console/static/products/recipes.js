// Where a product stands in a station's table of the configuration.

import { h } from "../dom.js";

/** Their tables, by name. */
export const recipeTables = (table) => ({
  ...(Object.keys(table.inspections ?? {}).length > 0 && { default: table }),
  ...table.recipes,
});

/** As [name, table] pairs. */
export const inspectionsOf = (table, product, inspector) =>
  Object.entries(recipeTables(table)[product]?.inspections ?? {}).filter(
    ([, it]) => it.inspector === inspector,
  );

export function addInspection(table, product, name, inspection) {
  const recipe = recipeTables(table)[product] ?? ((table.recipes ??= {})[product] = {});
  recipe.inspections ??= {};
  while (Object.hasOwn(recipe.inspections, name)) name += "-2";
  recipe.inspections[name] = inspection;
}

export function setSettings(inspection, settings) {
  if (Object.keys(settings).length) inspection.settings = settings;
  else delete inspection.settings;
}

export const asName = (text) => text.trim().normalize("NFC").replace(/\s+/g, "-");

export const nameField = (placeholder) =>
  h("input", {
    name: "name",
    placeholder,
    required: true,
    maxlength: 60,
    pattern: "\\s*[\\p{L}\\p{N}][\\p{L}\\p{N}_. \\-]*",
    title: "Start with a letter or a digit, and use only those, spaces, - and _ and full stops.",
    autocomplete: "off",
  });

const folded = (label) =>
  String(label)
    .toLowerCase()
    .replace(/[\s_-]+/g, " ");

export const findLabel = (written, labels) => labels.find((it) => folded(it) === folded(written));
