// One product at one inspector: what it is taught from, the teaching, and what came of it.

import { get, post } from "../api.js";
import { ask, fill, h, note, region, toast } from "../dom.js";
import { every } from "../feed.js";
import * as format from "../format.js";
import { act } from "../operator.js";
import { askAnchors } from "./anchors.js";
import { materialView } from "./material.js";
import { addInspection, findLabel, inspectionsOf, setSettings } from "./recipes.js";
import { partsPath, taughtView } from "./taught.js";

const LOOK_MS = 700;
const COUNTED = /: (\d+) of (\d+)/;
const SLOW = { patience: 300_000 };

export const benchPath = (...names) => {
  const [station, product, inspector] = names.map(encodeURIComponent);
  return `setup/stations/${station}/products/${product}/${inspector}`;
};

/** Puts a teaching's model into the draft. The line has it only once that is made live. */
async function use({ draft, product, inspector, teacher }, { model, labels }) {
  const found = inspectionsOf(draft.table, product, inspector);
  const knows = ({ expect }) => expect?.label === undefined || findLabel(expect.label, labels);
  const [carried, notes] = [{}, []];
  for (const [name, it] of found) {
    if (!knows(it)) {
      notes.push(`${name} keeps its model: ${it.expect.label} is no class of ${model}.`);
      continue;
    }
    const asked = { settings: it.settings, written_for: it.model };
    carried[name] = (await post(partsPath(model), asked, SLOW)).settings;
    const dropped = Object.keys(it.settings ?? {}).filter((key) => !(key in carried[name]));
    if (dropped.length)
      notes.push(`These settings were for the old model, and are gone: ${dropped.join(", ")}.`);
  }
  draft.change((table) => {
    const label = findLabel(product, labels);
    const fresh = { inspector, model, ...(label && { expect: { label } }) };
    if (!found.length) addInspection(table, product, teacher.inspection, fresh);
    for (const [name, it] of inspectionsOf(table, product, inspector))
      if (carried[name]) setSettings(Object.assign(it, { model }), carried[name]);
  });
  draft.show(product);
  if (notes.length) toast(notes.join(" "), "warning");
}

function progress({ said, started_at, by }, onCancel) {
  const last = said.at(-1) ?? "Starting";
  const [, value, max] = last.match(COUNTED) ?? [];
  return h(
    "div.teach-bar",
    { role: "status" },
    h("b", {}, "Teaching"),
    h("progress", Number(value) > 0 ? { value, max } : {}),
    h("span.grows", {}, last, note(`Started at ${format.time(started_at)} by ${by}`)),
    onCancel,
  );
}

function teachBar({ teaching: job, takes_anchors, anchors }, inUse, ready, hasClasses, actions) {
  const button = (text, onclick, kind, disabled) =>
    h(kind ? "button.primary" : "button", { onclick, disabled }, text);
  if (job?.state === "running") return progress(job, actions.cancel);
  const [done, failed] = [job?.state === "done", job?.state === "failed" && !job.outdated];
  const byHand = failed && (job.needs_anchors || Object.keys(anchors).length > 0);
  const [fresh, leftOut] = [done && !job.outdated, job?.said.filter((it) => /left out/i.test(it))];
  const said = job?.said.filter((it) => !COUNTED.test(it));
  const text = done
    ? `${job.model} was taught at ${format.time(job.started_at)} by ${job.by}.`
    : job?.state === "cancelled"
      ? `The teaching was ${job.message}.`
      : "Teaching does not disturb the line, and changes nothing on it.";
  return [
    failed && h("p.warning", { role: "alert" }, h("b", {}, "Teaching failed: "), job.message),
    failed &&
      job.needs_anchors &&
      note("Check that this is the board's design. If it is, click two of its parts on the photo."),
    done &&
      job.outdated &&
      h("p.warning", {}, `There are changes that ${job.model} does not know. Teach again.`),
    fresh && leftOut.map((line) => h("p.warning", {}, line)),
    h(
      "div.teach-bar",
      {},
      !(fresh && inUse) &&
        button(done ? "Teach again" : "Teach", actions.teach, !byHand && !fresh, !ready),
      done && !inUse && button(`Use ${job.model}`, actions.use, fresh),
      takes_anchors &&
        job &&
        button(done ? "Lay the design by hand" : "Click two parts", actions.anchor, byHand, !ready),
      h("span.note.grows", {}, text),
    ),
    said?.length > 0 &&
      h(
        "details",
        { open: done && hasClasses },
        h("summary", {}, "What teaching said"),
        h("pre", {}, said.join("\n")),
      ),
  ];
}

export function benchView(context, signal) {
  const { draft, product, inspector, teacher, reload } = context;
  const path = benchPath(draft.name, product, inspector);
  let [state, awaited, asked] = [null, false, 0];

  /** Only the answer to the newest request is shown. */
  async function take(request) {
    const number = ++asked;
    const answer = await request;
    if (answer && number === asked) state = answer;
    const job = state?.teaching;
    if (job?.state === "running") awaited = true;
    else if (awaited) {
      awaited = false;
      if (job?.state === "done") (taught.revealNext(), await use(context, job));
    }
    show();
    return answer;
  }
  const bench = {
    ...context,
    path,
    get state() {
      return state;
    },
    change: (action, body) => take(post(`${path}/${action}`, body, SLOW)),
  };
  const teach = () => take(act(`${path}/teach`));
  const actions = {
    teach,
    cancel: h("button", { onclick: () => take(act(`${path}/cancel`)) }, "Cancel"),
    use: () => use(context, state.teaching),
    anchor: async () => {
      const anchors = await askAnchors(bench);
      if (anchors) (await bench.change("options", { anchors }), await teach());
    },
  };
  async function remove() {
    const text = h("p", {}, "Its pictures and files are deleted. Models and recipes stay.");
    if (!(await ask(`Delete what ${product} is taught from?`, text, [["yes", "Delete", "fail"]])))
      return;
    await post(`${path}/remove`);
    state = null;
    show();
    await reload();
  }

  const material = materialView(bench, show);
  const bar = region((...facts) => teachBar(...facts, actions), "div.stack");
  const begin = h("button", { onclick: () => take(post(path)).then(reload) }, "Teach a new model");
  const drop = h("button.quiet", { onclick: remove }, "Delete the pictures and files");
  const taught = taughtView(bench, signal);

  function show() {
    material.hidden = bar.hidden = drop.hidden = !state;
    begin.hidden = Boolean(state);
    taught.update();
    if (!state) return;
    const { teaching, takes_anchors, anchors, photos } = state;
    const models = inspectionsOf(draft.table, product, inspector).map(([, it]) => it.model);
    const filled = Object.values(photos).map((some) => some.length > 0);
    const hasClasses = !Object.keys(teacher.folders).length;
    const ready = hasClasses ? filled.filter(Boolean).length > 1 : filled[0];
    const inUse = models.some((it) => it?.split("@")[0] === teaching?.model);
    material.update();
    bar.show({ teaching, takes_anchors, anchors }, inUse, ready && !material.busy, hasClasses);
  }

  draft.follow(show, signal);
  every(LOOK_MS, signal, () => state?.teaching?.state === "running" && take(get(path)));
  if (context.exists)
    take(get(path)).finally(() => (element.classList.remove("loading"), context.onLoad()));
  const head = h("header.bar", {}, h("h3.grows", {}, teacher.title), begin, drop);
  const element = h("section.stack.bench", { "aria-label": teacher.title });
  element.classList.toggle("loading", context.exists);
  show();
  return fill(element, head, material, bar, taught);
}
