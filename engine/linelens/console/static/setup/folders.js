// Choosing a folder or a recording on the engine's computer.

import { get, post } from "../api.js";
import { ask, fill, h, note } from "../dom.js";
import * as format from "../format.js";
import { button } from "./parts.js";

/** Resolves with its path, or with undefined. */
export async function browse(draft, { start, files = false } = {}) {
  const [list, about] = [h("div.entries"), h("div.stack")];
  const typed = h("input", {
    "aria-label": "Path",
    placeholder: "Or type a path",
    spellcheck: "false",
  });
  let here = null;
  const choose = (path) => ((here = path), dialog().close("use"));
  const dialog = () => list.closest("dialog");
  const entry = (mark, text, onclick) => button([h("i", {}, mark), text], onclick, "entry");

  async function open(path) {
    const use = dialog().querySelector("[value=use]");
    use.disabled = true;
    try {
      const found = await get(`${draft.path}/folders`, { path });
      here = found.path;
      typed.value = here ?? "";
      use.disabled = here === null || Boolean(found.refusal);
      fill(
        list,
        here !== null && entry("↑", "Up", () => open(found.parent)),
        found.folders.map((it) => entry("▸", it.name, () => open(it.path))),
        files && found.files.map((it) => entry("▪", it.name, () => choose(it.path))),
      );
      const count = `${format.count(found.pictures)} picture${found.pictures === 1 ? "" : "s"}`;
      const said = found.refusal ? `Not this one: ${found.refusal}.` : `It holds ${count}.`;
      fill(about, here !== null && note(said));
    } catch (error) {
      if (here === null && path) await open(null);
      fill(about, h("p.warning", { role: "alert" }, error.message));
    }
  }

  typed.onchange = () => open(typed.value.trim() || null);
  typed.onkeydown = (event) => event.key === "Enter" && (event.preventDefault(), typed.blur());
  const own = async () => choose((await post(`${draft.path}/inbox`)).file);
  const content = [
    !files && button("Make a new folder for this station", own, "primary"),
    note(`${files ? "Choose" : "Or choose"} one on the computer that runs linelens.`),
    typed,
    list,
    about,
  ];
  const title = files ? "Choose a file or a folder" : "Choose a folder";
  const answer = ask(title, content, [["use", "Use this folder", "primary"]], "wide");
  await open(files ? null : start);
  return (await answer) ? here : undefined;
}
