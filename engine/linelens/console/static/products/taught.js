// What the draft's model knows: a board's parts, or the classes of which a frame must show one.

import { post } from "../api.js";
import { fill, h, note, select } from "../dom.js";
import { fetchPicture } from "../picture.js";
import { partsView } from "./parts.js";
import { findLabel, inspectionsOf, setSettings } from "./recipes.js";

const PATIENCE_MS = 120_000;
const modelPath = (model) => `setup/models/${encodeURIComponent(model)}`;
export const partsPath = (model) => `${modelPath(model)}/parts`;

function expectation(name, { expect, region }, labels, edit) {
  const onchange = ({ target }) =>
    edit(name, (it) => {
      it.expect = { ...it.expect, label: target.value };
      if (!target.value) delete it.expect.label;
      if (!Object.keys(it.expect).length) delete it.expect;
    });
  const choices = [["", "the class that its sender names"], ...labels.map((it) => [it, it])];
  const list = select("expected", choices, findLabel(expect?.label ?? "", labels), onchange);
  return h("label", {}, region ? `The region ${region} must show` : "Each frame must show", list);
}

export function taughtView(bench, signal) {
  const { draft, product, inspector, teacher } = bench;
  const element = h("div.stack");
  const inspections = () =>
    inspectionsOf(draft.table, product, inspector).filter(([, it]) => it.model);
  const edit = (name, change) =>
    draft.change((table) => change(new Map(inspectionsOf(table, product, inspector)).get(name)));
  const askParts = ({ model, settings }, more) =>
    post(partsPath(model), { settings, ...more }, { patience: PATIENCE_MS });
  let awaited = false;
  let [drawn, board, editing] = [null, null, Promise.resolve()];

  /** One after another, since each starts from the settings that the last one made. */
  function editParts(change) {
    const done = editing.then(async () => {
      const [[name, inspection]] = inspections();
      const { settings } = await askParts(inspection, { edit: change });
      edit(name, (it) => setSettings(it, settings));
    });
    editing = done.catch(() => board?.view.show());
    return done;
  }

  async function draw(found, key) {
    const [[, first]] = found;
    const answer = await askParts(first);
    if (answer.parts && board?.sha256 !== answer.sha256) {
      const picture = await fetchPicture(`${modelPath(first.model)}/board`, PATIENCE_MS);
      if (!picture) throw new Error(`the board of ${first.model} cannot be shown`);
      if (drawn === key)
        board = { sha256: answer.sha256, view: partsView(picture, bench, editParts) };
    }
    if (drawn !== key || signal.aborted) return;
    if (answer.parts) {
      if (!board.view.isConnected) fill(element, board.view);
      return board.view.show(answer);
    }
    if (Object.keys(teacher.folders).length) return fill(element);
    const own = found.filter(([, it]) => it.model === first.model);
    fill(
      element,
      note(`${first.model} knows ${answer.labels.join(", ")}.`),
      h(
        "div.bar",
        {},
        own.map(([name, it]) => expectation(name, it, answer.labels, edit)),
      ),
    );
  }

  /** What is drawn next is the result that the user has waited for. */
  element.revealNext = () => (awaited = true);
  element.update = () => {
    const found = inspections();
    const key = JSON.stringify(found);
    if (drawn === key) return board?.view.show();
    drawn = key;
    if (!found.length) return fill(element);
    if (!element.children.length) fill(element, note("Loading what was taught…"));
    const reveal = () => {
      if (awaited) element.scrollIntoView({ block: "nearest" });
      awaited = false;
    };
    draw(found, key).then(reveal, (error) => fill(element, h("p.warning", {}, error.message)));
  };
  return element;
}
