// A program's parts on the good board: what it is proven to see, and each part's own rules.

import { h, note, region, row, table } from "../dom.js";
import { Shapes } from "./shapes.js";

const MOST_NAMED = 12;
const KINDS = {
  checked: "fully proven",
  partly: "partly proven",
  unchecked: "unchecked",
  waived: "waived",
  masked: "masked",
};
const kindOf = ({ state, caught }) =>
  state === "checked" && Object.values(caught).includes(false) ? "partly" : state;

function partButtons(parts, choose, most = MOST_NAMED) {
  const more = parts.length - most;
  const button = ({ ref }) => h("button.ref", { onclick: () => choose(ref) }, ref);
  return h("div.refs", {}, parts.slice(0, most).map(button), more > 0 && `and ${more} more`);
}

function coverage({ parts, notes }, choose) {
  const faults = [...new Set(parts.flatMap((it) => Object.keys(it.caught)))];
  const rows = faults.map((fault) => {
    const tried = parts.filter((it) => fault in it.caught);
    const missed = tried.filter((it) => !it.caught[fault]);
    const count = `${tried.length - missed.length} of ${tried.length}`;
    return row([fault, count, partButtons(missed, choose)]);
  });
  return [
    h("h3", {}, `Coverage of ${parts.length} parts`),
    rows.length > 0 && table(["Fault", "Seen at", "Not at"], rows),
    note(
      [
        "Teaching drew each fault on each part.",
        ...notes,
        "Real faults can be harder to see.",
      ].join(" "),
    ),
    note("Click a part to waive it, mask it or set its limits."),
  ];
}

/** A waiver is given for a cause, so that nobody waives a part without reading why. */
function doubts(parts, choose, edit) {
  const unchecked = parts.filter((it) => it.state === "unchecked");
  const causes = [...Map.groupBy(unchecked, (it) => it.doubt)].map(([doubt, some]) => {
    const onclick = () => edit({ refs: some.map((it) => it.ref), waive: true });
    const text = some.length > 1 ? `Waive these ${some.length}` : `Waive ${some[0].ref}`;
    const buttons = partButtons(some, choose, Infinity);
    return h("div.bar", {}, buttons, h("span.grows", {}, doubt), h("button", { onclick }, text));
  });
  const advice =
    " Every board goes to review until they are waived. Look at each: if the taught board is" +
    " wrong, teach from another.";
  const head = h("p", {}, h("b", {}, "Some parts cannot be vouched for."), advice);
  return causes.length > 0 && h("div.warning.stack", {}, head, causes);
}

function check(text, checked, onchange, hint) {
  const box = h("input", { type: "checkbox", checked, onchange: () => onchange(box.checked) });
  return h("label.check", {}, box, h("span", {}, text, hint && h("small", {}, hint)));
}

function partForm(part, corrections, { edit, correct, choose }) {
  const refs = [part.ref];
  const limit = ([key, { title, value, usual }]) => {
    const onchange = ({ target }) =>
      target.reportValidity() &&
      edit({ refs, limits: { [key]: target.value === "" ? null : target.valueAsNumber } });
    const rules = { type: "number", step: "any", min: 0.001, placeholder: usual };
    return h("label", {}, title, h("input", { ...rules, value, onchange }));
  };
  const fact = ([key, { title, value }]) => {
    const [now, set] = [corrections[key] ?? value, (it) => correct(part.ref, { [key]: it })];
    if (typeof value === "boolean") return check(title, now, set);
    const onchange = ({ target }) => set(target.value.trim());
    return h("label", {}, title, h("input", { value: now, maxlength: 100, onchange }));
  };
  const faults = (seen) => Object.keys(part.caught).filter((it) => part.caught[it] === seen);
  const undo = { onclick: () => correct(part.ref, {}) };
  return [
    h(
      "div.bar",
      {},
      h("h3.grows", {}, part.ref, note(part.about)),
      h("button", { onclick: () => choose(null) }, "Coverage"),
    ),
    part.doubt && h("p.warning", {}, `Unchecked, since ${part.doubt}.`),
    faults(true).length > 0 && note("Seen: ", faults(true).join(", ")),
    faults(false).length > 0 && h("p.warning", {}, "Not proven: ", faults(false).join(", ")),
    part.doubt &&
      part.state !== "masked" &&
      check(
        "Waive",
        part.state === "waived",
        (waive) => edit({ refs, waive }),
        "It is still compared.",
      ),
    check(
      "Mask",
      part.state === "masked",
      (mask) => edit({ refs, mask }),
      "No fault here is seen.",
    ),
    h("div.limits", {}, Object.entries(part.limits).map(limit)),
    correct &&
      Object.keys(part.facts).length > 0 && [
        note("Correct the design, and then teach again:"),
        Object.entries(part.facts).map(fact),
        Object.keys(corrections).length > 0 && h("button", undo, "Go back to the design"),
      ],
  ];
}

export function partsView(picture, bench, editParts) {
  let [layout, chosen, drawn, refused] = [null, null, null, 0];
  // After a refusal the form is drawn again, so that it never shows what does not hold.
  const undone = (error) => (refused++, element.show(), Promise.reject(error));
  const edit = (change) => editParts(change).catch(undone);
  const correct = (ref, facts) =>
    bench.change("options", { corrections: { [ref]: facts } }).catch(undone);
  const board = new Shapes("The board and its parts", picture, (_, shape) => {
    chosen = shape?.id ?? null;
    element.show();
  });
  function choose(ref) {
    chosen = ref;
    if (ref) board.reveal(layout.parts.find((it) => it.ref === ref).corners);
    element.show();
  }
  function setDrawing(on) {
    board.onBox = on ? (add_mask) => (setDrawing(false), edit({ add_mask })) : null;
    board.element.classList.toggle("drawing", on);
    masker.textContent = on ? "Drag over the place, or cancel" : "Mask a place";
  }
  const masker = h("button", { onclick: () => setDrawing(!board.onBox) }, "Mask a place");
  const onsearch = ({ target }) => {
    const part = layout.parts.find(
      (it) => it.ref.toLowerCase() === target.value.trim().toLowerCase(),
    );
    if (part) choose(part.ref);
  };
  const search = h("input", {
    type: "search",
    placeholder: "Find a part",
    "aria-label": "Find a part",
  });
  search.oninput = onsearch;

  const warnings = region(
    () => [
      layout.warnings.map((text) => h("p.warning", {}, text)),
      doubts(layout.parts, choose, edit),
    ],
    "div.stack",
  );
  const legend = region(
    (counts) => counts.map(([kind, count]) => h(`span.key.${kind}`, {}, `${count} ${KINDS[kind]}`)),
    "div.keys.grows",
  );
  const side = region((_, part, corrections, correctable) => {
    if (part) return partForm(part, corrections, { edit, choose, correct: correctable && correct });
    if (typeof chosen !== "number") return coverage(layout, choose);
    const drop_mask = chosen;
    const onclick = () => ((chosen = null), edit({ drop_mask }));
    const text = note("Between the parts, no fault is seen here. The parts are still judged.");
    return [h("h3", {}, "A masked place"), text, h("button", { onclick }, "Watch it again")];
  }, "div.stack.part-side");

  const element = h(
    "div.stack",
    {},
    warnings,
    h(
      "div.parts",
      {},
      h("div.stack", {}, board.element, h("div.bar", {}, legend, search, masker)),
      side,
    ),
  );
  let version = 0;
  element.show = (newer) => {
    if (newer) [layout, version] = [newer, version + 1];
    if (!layout) return;
    const { parts, masks } = layout;
    if (drawn !== (drawn = `${version} ${typeof chosen} ${chosen}`)) {
      const kind = (id, own) => (id === chosen ? `${own} chosen` : own);
      const loud = (it) => it.ref === chosen || it.state === "unchecked";
      board.show([
        ...masks.map((corners, id) => ({ id, corners, kind: kind(id, "masked") })),
        ...parts.map((it) => {
          const shape = { id: it.ref, label: it.ref, corners: it.corners, loud: loud(it) };
          return { ...shape, kind: kind(it.ref, kindOf(it)) };
        }),
      ]);
    }
    const counts = Map.groupBy(parts, kindOf);
    legend.show(
      Object.keys(KINDS).flatMap((it) => (counts.has(it) ? [[it, counts.get(it).length]] : [])),
    );
    warnings.show(version);
    const part = parts.find((it) => it.ref === chosen);
    const corrections = bench.state?.corrections[chosen] ?? {};
    side.show(
      [part ? "" : version, chosen, refused],
      part,
      corrections,
      bench.state?.takes_anchors,
    );
  };
  return element;
}
