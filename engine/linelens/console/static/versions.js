// A model's versions, and the dialogs that change which of them decides.

import { get } from "./api.js";
import { ask, h, note, row, table, toast } from "./dom.js";
import * as format from "./format.js";
import { act } from "./operator.js";

const REPLAY = { patience: 900_000 };
export const modelPath = (name, action) => `models/${encodeURIComponent(name)}/${action}`;
export const confirmed = (title, text, button, kind = "primary") =>
  ask(title, text, [["yes", button, kind]]);

/** The engine is told what the dialog said, and refuses if that no longer holds. */
async function promote(name, version) {
  toast(`Replaying kept frames through ${name}@${version}`, "waiting");
  const { active, concerns, summary } = await get(modelPath(name, "check"), { version }, REPLAY);
  document.querySelector("#toast").click();
  const warned = concerns.length > 0;
  const text = [
    concerns.map((it) => h("p.warning", {}, `${it.text}.`)),
    h(
      "p",
      {},
      `${summary}. It will replace ${name}@${active} from the next frame on, and you can roll back.`,
    ),
    warned &&
      h("label.check", {}, h("input", { type: "checkbox", required: true }), "I accept that"),
  ];
  const button = warned ? ["Promote anyway", "fail"] : ["Promote"];
  if (!(await confirmed(`Promote ${name}@${version}?`, text, ...button))) return null;
  const despite = concerns.map((it) => it.kind);
  return act(modelPath(name, "promote"), { version, active, despite }, REPLAY);
}

async function rollBack(name, active, version) {
  const text = h("p", {}, `${name}@${version} will decide again, in place of ${name}@${active}.`);
  return (
    (await confirmed(`Roll back ${name}?`, text, "Roll back")) &&
    act(modelPath(name, "rollback"), { active, version }, REPLAY)
  );
}

function about({ labels, added, lost, accuracy, origin }) {
  const classes =
    labels.length > 0 &&
    h("details", {}, h("summary", {}, `${labels.length} classes`), labels.join(", "));
  return h(
    "div.wraps",
    {},
    [origin, accuracy !== null && `accuracy ${format.percent(accuracy)}`]
      .filter(Boolean)
      .join("; "),
    added.length > 0 && h("div.warning", {}, `New: ${added.join(", ")}`),
    lost.length > 0 && h("div.warning", {}, `Lost: ${lost.join(", ")}`),
    classes,
  );
}

/** The active one comes first, so that it never scrolls out of sight. */
export function versionTable({ model: name, record, versions }, button) {
  const [active, before] = record.promotions.toReversed();
  const ordered = versions
    .toReversed()
    .sort((a, b) => (b.version === active) - (a.version === active));
  const line = (each) => {
    const { version } = each;
    const role = { [record.shadow]: "shadow", [active]: "active" }[version];
    const shadowing = role
      ? button("End shadow", () => act(modelPath(name, "end-shadow"), { version }))
      : button("Shadow", () => act(modelPath(name, "shadow"), { version }));
    const actions =
      version === active
        ? before && button(`Roll back to ${before}`, () => rollBack(name, active, before))
        : [shadowing, button("Promote", () => promote(name, version))];
    const cells = [
      `${name}@${version}`,
      role && h(`span.tag.${role}`, {}, role),
      format.time(each.added_at),
    ];
    return row([...cells, about(each), h("div.buttons", {}, actions)], { class: role });
  };
  return table(["Version", "", "Added", "", ""], ordered.map(line));
}

export async function retrain({ model, lessons, labels, learns_from: kind, left_out: leftOut }) {
  const fresh = kind === "classes" ? Object.keys(lessons).filter((it) => !labels.includes(it)) : [];
  const text = [
    h("p", {}, `It learns from ${format.tally(lessons)}.`),
    fresh.length > 0 &&
      h("p.warning", {}, `New classes: ${fresh.join(", ")}. Check their spelling.`),
    Object.entries(leftOut).map(([cause, count]) => note(`${count} reviews ${cause}.`)),
  ];
  return (
    (await confirmed(`Retrain ${model}?`, text, "Retrain")) && act(modelPath(model, "retrain"))
  );
}
