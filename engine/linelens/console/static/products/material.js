// The pictures and files that a product is taught from. Each place takes a drop, too.

import { ask, fill, h, note, region, select } from "../dom.js";
import { asName, inspectionsOf, nameField, recipeTables } from "./recipes.js";

const MOST_SHOWN = 24;
const sentence = (text) => text[0].toUpperCase() + text.slice(1);

function chooser(text, name, onFiles, attributes) {
  const onchange = ({ target }) => {
    const files = [...target.files];
    target.value = ""; // Or the same file could not be chosen again.
    return onFiles(files);
  };
  const input = h("input", { type: "file", hidden: true, onchange, ...attributes });
  return [h("button", { onclick: () => input.click(), "aria-label": name }, text), input];
}

function dropZone(title, onFiles, ...content) {
  const zone = h("div.drop", { role: "group", "aria-label": title }, content);
  zone.ondragover = (event) => (event.preventDefault(), zone.classList.add("over"));
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    return zone.closest("fieldset").disabled || onFiles([...event.dataTransfer.files]);
  };
  return zone;
}

/** `onBusy` is called when its `busy` has changed. */
export function materialView(bench, onBusy) {
  const { draft, teacher, product, inspector } = bench;
  const hasClasses = !Object.keys(teacher.folders).length;
  const [status, refusals] = [h("p.note", { role: "status" }), h("div.stack", { role: "alert" })];
  const opened = new Set();
  let cutOut = "";

  /** One refusal does not stop the rest. Each stays on the page until the next try. */
  async function work(steps) {
    element.busy = true;
    onBusy();
    fill(refusals);
    for (const [text, step] of steps) {
      fill(status, text);
      try {
        await step();
      } catch (error) {
        refusals.append(h("p.warning", {}, h("b", {}, "Not taken: "), error.message));
        if (error.reason === "no-answer") break;
      }
    }
    fill(status);
    element.busy = false;
    onBusy();
  }
  const once = (text, action, body) => work([[text, () => bench.change(action, body)]]);
  const regions = () => {
    const names = inspectionsOf(draft.table, product, inspector).map(([, it]) => it.region);
    return [...new Set(names.filter(Boolean))];
  };

  function addPhoto(folder, { file }) {
    const recipe = recipeTables(draft.table)[product];
    const name = regions().includes(cutOut) ? cutOut : regions()[0];
    const region = name && { reference: recipe.reference, box: recipe.regions[name] };
    return bench.change("photos", { folder, file, region });
  }
  const into = (kind) => ({ into: bench.state.into, kind });
  const upload = (folder) => (files) =>
    work(
      files.map((file, at) => [
        `Adding picture ${at + 1} of ${files.length}`,
        async () => addPhoto(folder, await draft.upload(file, into("picture"))),
      ]),
    );
  const capture = (folder) =>
    work([["Capturing", async () => addPhoto(folder, await draft.capture(into("picture")))]]);
  const setFile = (option) => (files) =>
    work(
      files.slice(0, 1).map((given) => [
        `Reading ${given.name}`,
        async () => {
          const { file } = await draft.upload(given, into("any"));
          await bench.change("options", { files: { [option]: file } });
        },
      ]),
    );
  async function removeClass(folder, count) {
    const text = h("p", {}, `Its ${count} pictures are deleted.`);
    if (!count || (await ask(`Remove the class ${folder}?`, text, [["yes", "Remove", "fail"]])))
      await once("Removing", "photos/remove", { folder });
  }

  function thumbnail(folder, { file, name }, at) {
    const src = (small) => draft.pictureUrl(`${bench.state.folder}/${file}`, small);
    const onclick = () => once("Removing", "photos/remove", { folder, file });
    const picture = h("img", { src: src(true), alt: name, title: name, loading: "lazy" });
    return h(
      "li",
      {},
      h("a", { href: src(false), target: "_blank" }, picture),
      h("span", {}, at + 1),
      h("button", { onclick, "aria-label": `Remove ${name}`, title: "Remove" }, "×"),
    );
  }

  function folderZone([folder, photos], at) {
    const title = teacher.folders[folder] ?? folder;
    const hidden = opened.has(folder) ? 0 : Math.max(0, photos.length - MOST_SHOWN);
    const more = () => (opened.add(folder), element.update());
    const remove = { onclick: () => removeClass(folder, photos.length) };
    const optional = !hasClasses && at > 0;
    return dropZone(
      title,
      upload(folder),
      h(
        "div.bar",
        {},
        h(
          "b.grows",
          {},
          title,
          h("small", {}, ` ${photos.length || (optional ? "optional" : "")}`),
        ),
        h(
          "button",
          { onclick: () => capture(folder), "aria-label": `Capture: ${title}` },
          "Capture",
        ),
        chooser("Upload", `Upload: ${title}`, upload(folder), { multiple: true }),
        hasClasses && h("button.quiet", { ...remove, "aria-label": `Remove ${title}` }, "Remove"),
      ),
      photos.length
        ? h("ul.thumbnails", {}, photos.map(thumbnail.bind(null, folder)).slice(hidden))
        : !optional && note("Capture the live picture, or drop pictures here."),
      hidden > 0 && h("button.quiet", { onclick: more }, `Show ${hidden} earlier ones`),
    );
  }

  function fileZone(files, [option, title]) {
    const file = files[option];
    const remove = () => once("Reading", "options", { files: { [option]: null } });
    const about = file
      ? [file.name, file.summary].filter(Boolean).join(": ")
      : "Drop it here, if you have it.";
    return dropZone(
      title,
      setFile(option),
      h(
        "div.bar",
        {},
        h("span.grows", {}, h("b", {}, title), note(about)),
        chooser(file ? "Replace" : "Upload", `Upload: ${title}`, setFile(option)),
        file && h("button.quiet", { onclick: remove, "aria-label": `Remove: ${title}` }, "Remove"),
      ),
    );
  }

  function choice(chosen, [option, values]) {
    const onchange = async ({ target }) => {
      await once("Reading", "options", { choices: { [option]: target.value || null } });
      target.value = bench.state.choices[option] ?? ""; // It may have been refused.
    };
    const choices = [["", "as found"], ...values.map((it) => [it, it])];
    return h("label", {}, sentence(option), select(option, choices, chosen[option], onchange));
  }

  function classBar(names) {
    const onsubmit = (event) => {
      event.preventDefault();
      return once("Adding", "photos", { folder: asName(new FormData(event.target).get("name")) });
    };
    const choices = names.map((it) => [it, it]);
    const cut = select("region", choices, cutOut, ({ target }) => (cutOut = target.value));
    return h(
      "form.bar",
      { onsubmit },
      h("label", {}, "Class name", nameField("resistor")),
      h("button", {}, "Add the class"),
      names.length > 0 && h("label", {}, "Of each new picture, keep the region", cut),
    );
  }

  const photos = region(
    (folders, names) => [folders.map(folderZone), hasClasses && classBar(names)],
    "div.stack",
  );
  const files = region(
    (stored, chosen, corrected) => [
      Object.entries(teacher.files).map((it) => fileZone(stored, it)),
      corrected.length > 0 &&
        note(`Corrected by hand, whatever the files say: ${corrected.join(", ")}`),
      h(
        "div.bar",
        {},
        Object.entries(teacher.choices).map((it) => choice(chosen, it)),
      ),
    ],
    "div.stack",
  );
  const takesFiles = Object.keys({ ...teacher.files, ...teacher.choices }).length > 0;
  const fields = h("fieldset.material", {}, photos, takesFiles && files);
  const element = h("div.stack", {}, note(teacher.about), fields, status, refusals);
  element.update = () => {
    const { state } = bench;
    if (!state) return;
    fields.disabled = element.busy || state.teaching?.state === "running";
    photos.show(Object.entries(state.photos), regions(), [...opened]);
    files.show(state.files, state.choices, Object.keys(state.corrections));
  };
  return element;
}
