// Every revision of the configuration, and going back to one.

import { get } from "../api.js";
import { ask, fill, h, note, toast } from "../dom.js";
import * as format from "../format.js";
import { act } from "../operator.js";
import { changesTable } from "./changes.js";
import { busy, button } from "./parts.js";

export const SAVE_MS = 600_000;
const OPEN_UP_TO = 8;

async function restore(number) {
  const { base, changes } = await get(`setup/revisions/${number}`);
  const content = [
    changesTable(changes),
    note("It is saved as a new revision, and is live at once. Users and logins stay as they are."),
  ];
  if (!(await ask(`Restore revision ${number}?`, content, [["yes", "Restore", "primary"]], "wide")))
    return;
  const saved = await act(`setup/revisions/${number}/restore`, { base }, { patience: SAVE_MS });
  if (!saved) return;
  toast(`Revision ${number} is restored, as revision ${saved.revision}.`);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

function entry({ number, at, by, note: why, changes }, isNewest) {
  const count = `${changes?.length} setting${changes?.length === 1 ? "" : "s"}`;
  const open = changes?.length <= OPEN_UP_TO;
  return h(
    "article.card",
    { "aria-label": `Revision ${number}` },
    h(
      "div.bar.centred",
      {},
      h("h2", {}, `Revision ${number}`, isNewest && h("span.tag.active", {}, "in the file")),
      note([format.time(at), by ?? "edited by hand", why].filter(Boolean).join(" · ")),
      !isNewest &&
        changes &&
        button(
          "Restore…",
          busy(() => restore(number)),
        ),
    ),
    changes
      ? h("details", { open }, h("summary", {}, count), changesTable(changes))
      : h("p.warning", {}, "It has a mistake, so the engine refused it."),
  );
}

export async function revisionsPanel() {
  const [list, more] = [h("div.stack"), h("div.bar")];
  async function extend(before) {
    const found = await get("setup/revisions", { before });
    list.append(...found.map((it, at) => entry(it, !before && at === 0)));
    const last = found.at(-1)?.number;
    fill(more, last > 1 && button("Earlier revisions", () => extend(last)));
  }
  await extend();
  return list.children.length ? [list, more] : note("Nothing has been saved yet.");
}
