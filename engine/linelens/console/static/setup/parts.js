// What the steps of set-up are built from.

import { fill, h } from "../dom.js";

export const NAME_RULES = {
  required: true,
  maxlength: 64,
  pattern: "[\\p{L}\\p{N}][\\p{L}\\p{N}_.\\-]*",
  title: "Letters, digits, - _ and . with no spaces",
};

export const button = (text, onclick, kind = "", more = {}) =>
  h("button", { type: "button", class: kind, onclick, ...more }, text);

/** It is off while its work goes on. */
export function busy(work) {
  return async (event) => {
    const pressed = event.currentTarget;
    pressed.disabled = true;
    try {
      await work(event);
    } finally {
      pressed.disabled = false;
    }
  };
}

export function fileButton(text, take, { multiple = false, accept = "image/*" } = {}) {
  const onchange = busy(async () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) await take(files);
  });
  const input = h("input", { type: "file", multiple, accept, onchange });
  return h("label.button.picks-file", {}, text, input);
}

export const option = (title, about, onclick) =>
  h("button.option", { type: "button", onclick }, h("b", {}, title), h("small", {}, about));

export const step = (number, title, ...content) =>
  h(
    "section.card.step",
    { "aria-label": title },
    h("h2", {}, h("span.step-number", {}, number), title),
    content,
  );

/**
 * Draws again when the `shape` changes. It does so for new `values` too, unless they were
 * entered into it. What was unfolded stays so.
 */
export function panel(draw, tag = "div.stack") {
  const element = h(tag);
  const drawn = {};
  let entering = null;
  for (const type of ["input", "change"])
    element.addEventListener(type, (event) => (entering = event), true);
  element.show = (shape, values) => {
    const [reshaped, refilled] = Object.entries({ shape, values }).map(
      ([key, it]) => drawn[key] !== (drawn[key] = JSON.stringify(it ?? null)),
    );
    if (!reshaped && (!refilled || entering?.eventPhase)) return;
    const folds = () => [...element.querySelectorAll("details")];
    const open = folds().flatMap((it) => (it.open ? it.firstChild.textContent : []));
    fill(element, draw());
    for (const it of folds()) it.open ||= open.includes(it.firstChild.textContent);
  };
  return element;
}
