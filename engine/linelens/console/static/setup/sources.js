// A station's cameras and folders, each with its live picture.

import { post } from "../api.js";
import { ask, fill, h, note } from "../dom.js";
import { feed } from "../feed.js";
import { freeName } from "./draft.js";
import { browse } from "./folders.js";
import { foldedForm } from "./form.js";
import { liveView } from "./live.js";
import { NAME_RULES, busy, button, option, panel } from "./parts.js";

export const FOLDER = "hot-folder";
const TITLES = {
  [FOLDER]: "Folder",
  "usb-camera": "USB camera",
  basler: "Basler camera",
  rtsp: "Network camera",
  "video-file": "Recording",
};
const SEARCH_MS = 60_000;
const titleOf = (kind) => TITLES[kind] ?? kind;

export function sourcesPanel(draft, signal, kinds) {
  const sources = () => draft.table.sources ?? {};
  let adding = false;

  /** Resolves with the settings that choose one, or with undefined. */
  async function search(name, source) {
    const options = { patience: SEARCH_MS };
    const found = Object.entries(await post(`${draft.path}/discover`, { name, source }, options));
    if (found.length === 1) return found[0][1];
    const choices = found.map(([title], at) => [String(at), title, "primary"]);
    const none = note("Check its cable and power, and that no other program is using it.");
    const title = found.length ? "Which camera?" : "No camera was found";
    return found[(await ask(title, !found.length && none, choices))?.choice]?.[1];
  }

  async function add(kind) {
    const stem = kind === FOLDER ? "folder" : "camera";
    const name = stem in sources() ? freeName(stem, Object.keys(sources())) : stem;
    const source = { source: kind };
    if (kind === FOLDER) {
      source.settings = { folder: await browse(draft) };
      if (!source.settings.folder) return;
    } else if (kinds[kind].discovers) source.settings = await search(name, source);
    [adding, draft.source] = [false, name];
    draft.set(["sources", name], source);
  }

  function choices() {
    const known = Object.keys(TITLES).filter((it) => it in kinds);
    const all = [...new Set([...known, ...Object.keys(kinds)])];
    const tile = (it) =>
      option(
        titleOf(it),
        kinds[it].about,
        busy(() => add(it)),
      );
    return [
      h("div.options", {}, all.map(tile)),
      note("A station whose frames are sent over ZeroMQ, MQTT or HTTP needs none of these."),
    ];
  }

  function settings() {
    const { name, source } = draft.looking;
    if (!source) return null;
    const kind = kinds[source.source];
    const set = (key, value) => draft.set(["sources", name, "settings", ...key], value);
    const tools = {
      upload: (file) => draft.upload(file),
      browse: (start) => browse(draft, { start, files: source.source !== FOLDER }),
    };
    const searchAgain = busy(async () => {
      const found = await search(name, sources()[name]);
      if (found) draft.set(["sources", name, "settings"], { ...source.settings, ...found });
    });
    const oninput = ({ target }) => draft.set(["sources", name, "view"], target.value || undefined);
    const view = h("input", { ...NAME_RULES, required: false, value: source.view, oninput });
    // By the engine's clock: if this one were ahead, boards would go uninspected.
    const skipOld = () => set(["since"], new Date(feed.line.now * 1000).toISOString());
    return [
      kind
        ? foldedForm("More settings", kind.settings, source.settings, set, tools, [
            "trigger",
            "max_fps",
          ])
        : h("p.warning", {}, `The source ${source.source} is not installed.`),
      (Object.keys(sources()).length > 1 || source.view) &&
        h("label", {}, "View, if the sources give one frame together", view),
      source.source === FOLDER &&
        source.settings?.folder !== `stations/${draft.name}/incoming` &&
        !source.settings?.since &&
        !draft.saved?.sources?.[name] &&
        h(
          "div.bar.centred",
          {},
          note("Pictures that are in the folder already will be inspected too."),
          button("Leave those alone", skipOld),
        ),
      kind?.discovers && h("div.bar", {}, button("Look for cameras", searchAgain)),
    ];
  }

  function tabs() {
    const { name } = draft.looking;
    const show = (it) => () => ((draft.source = it), (adding = false), update());
    const tab = ([it, { source }]) =>
      button(
        [titleOf(source), Object.keys(sources()).length > 1 && h("small", {}, it)],
        show(it),
        it === name && !adding ? "chosen" : "",
      );
    return [
      name &&
        h(
          "div.bar",
          {},
          Object.entries(sources()).map(tab),
          button("Add another", () => ((adding = !adding), update()), adding ? "chosen" : "quiet"),
          button("Stop using it", () => draft.set(["sources", name]), "quiet"),
        ),
      (adding || !name) && choices(),
    ];
  }

  const [top, form] = [panel(tabs), panel(settings)];
  const live = liveView(draft, form, signal);
  function update() {
    const { name, source } = draft.looking;
    const shape = [name, source?.source, Object.keys(sources())];
    top.show([shape, adding]);
    form.show(shape, [source, draft.base]);
    live.hidden = !name && draft.isNew;
  }
  draft.follow(update, signal);
  return fill(h("div.stack"), top, form, live);
}
