// What a frame truly shows, as an operator states it, and whether that may pass.

import { get } from "./api.js";
import { ask, h } from "./dom.js";

/** Resolves with the `truth` as the model spells it, whether that is `known`, and if it `passes`. */
export function check(frame, verdict, truth) {
  return get(`frames/${frame.row}/truth`, { inspection: verdict.inspection, truth });
}

async function askFor(question, value, labels) {
  const input = h("input", {
    name: "truth",
    value,
    list: "labels",
    required: true,
    pattern: ".*\\S.*",
    maxlength: labels ? 64 : 256,
    autofocus: true,
    autocomplete: "off",
    autocapitalize: "off",
    onfocus: () => input.select(),
  });
  const options = (labels ?? []).map((label) => h("option", { value: label }));
  const content = [h("label", {}, question, input), h("datalist", { id: "labels" }, options)];
  const answer = await ask("Relabel", content, [["ok", "Relabel", "primary"]], "beside");
  return answer?.truth.trim();
}

/** Resolves with what `check` says of it, or with null. */
export async function askForLabel(frame, verdict, labels) {
  const typed = await askFor("What it truly is, known or new", "", labels);
  if (!typed) return null;
  const found = await check(frame, verdict, typed);
  if (found.known) return found;
  const text = h("p", {}, `No class is called ${typed}; ${found.hint}. A retrain would add it.`);
  return (await ask("A new class?", text, [["yes", `Add ${typed}`, "primary"]], "beside")) && found;
}

/** Resolves with the action and the text, or with null. */
export async function askForText(frame, verdict, mayAccept) {
  const read = verdict.findings.map((it) => it.text).filter(Boolean);
  const text = await askFor("What it truly reads, with | between lines", read.join("|"));
  if (!text) return null;
  const { passes } = await check(frame, verdict, text);
  if (!mayAccept || passes) return { action: mayAccept ? "accept" : "reject", text };
  const wrong = passes === false;
  const answer = await ask(
    `It reads ${text}`,
    wrong && h("p.warning", {}, "That is not the marking that is expected."),
    [
      ["reject", "Reject", "fail"],
      ["accept", wrong ? "Accept all the same" : "Accept", "pass"],
    ],
    "beside",
  );
  return answer && { action: answer.choice, text };
}

/** Asks if the label and the action contradict each other. Resolves with whether to go on. */
export async function agrees(frame, verdict, label, action) {
  const { passes } = await check(frame, verdict, label);
  if (passes === null || passes === (action === "accept")) return true;
  const text = h("p.warning", {}, `${label} ${passes ? "is no defect" : "is a defect"}.`);
  const [verb, kind] = passes ? ["Reject", "fail"] : ["Accept", "pass"];
  return ask(`${verb} it as ${label}?`, text, [["yes", `${verb} all the same`, kind]], "beside");
}
