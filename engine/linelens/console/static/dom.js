// Builds the page from elements and text nodes. Nothing is ever parsed as HTML.

import { query } from "./api.js";

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element[name] = value;
    else if (name === "style") Object.assign(element.style, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  const shown = children.flat(Infinity).filter((child) => child || child === 0);
  element.replaceChildren(...shown);
  return element;
}

/** `tag` may carry classes, as in "div.card.wide". */
export function h(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = build(document.createElement(name), attributes, children);
  element.classList.add(...classes);
  return element;
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// An outcome is told by its shape and its word, as well as by its colour.
const SHAPES = {
  pass: "M4 13l5.5 5.5L20 6.5",
  fail: "M5.5 5.5l13 13M18.5 5.5l-13 13",
  review: "M7.5 8.5a4.5 4.5 0 1 1 7 3.7c-1.6 1-2.5 1.6-2.5 3.3M12 20.5v.1",
  error: "M12 4v10.5M12 20v.1",
  none: "M6 12h12",
};

export function icon(outcome) {
  const shape = svg("path", { d: SHAPES[outcome] ?? SHAPES.none });
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, shape);
}

export const chip = (outcome) => h(`span.chip.${outcome}`, {}, icon(outcome), outcome);
export const address = (page, values = {}) => `#/${page}${query(values)}`;
export const link = (page, values, ...text) => h("a", { href: address(page, values) }, text);
export const card = (title, ...content) => h("section.card", {}, h("h2", {}, title), content);
export const note = (...text) => h("p.note", {}, text);
export const tags = (frame) => [
  frame.challenge && h("span.tag", {}, "known-bad board"),
  frame.observed && h("span.tag", {}, "only observed"),
];

export const keyed = (text, key, onclick, attributes) =>
  h("button", { onclick, ...attributes }, text, h("kbd", { "aria-hidden": "true" }, key));

/** Draws again only if `facts` have changed, so that no button is replaced under a finger. */
export function region(draw, tag = "div") {
  const element = h(tag);
  let drawn;
  element.show = (...facts) =>
    drawn !== (drawn = JSON.stringify(facts)) && fill(element, draw(...facts));
  return element;
}

export function table(headings, rows) {
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      headings.map((text) => h("th", {}, text)),
    ),
  );
  return h("div.scrolls", {}, h("table", {}, head, h("tbody", {}, rows)));
}

export const row = (cells, attributes) =>
  h(
    "tr",
    attributes,
    cells.map((it) => h("td", {}, it)),
  );

export function select(name, choices, chosen, onchange) {
  const options = choices.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h("select", { name, onchange }, options);
}

let toastTimer;
export function toast(text, kind = "") {
  const element = fill(document.querySelector("#toast"), text);
  element.hidden = false;
  element.className = kind;
  element.onclick = () => (element.hidden = true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(element.onclick, kind ? 12000 : 3000);
}

/** Resolves with the form's values and the `choice` that was pressed, or with null. */
export function ask(title, content, choices, kind) {
  const buttons = choices.map(([value, text, kind]) => h(`button.${kind}`, { value }, text));
  const close = { type: "button", onclick: () => dialog.close() };
  const cancel = h("button", close, choices.length ? "Cancel" : "Close");
  const form = h(
    "form",
    { method: "dialog" },
    h("h2", {}, title),
    content,
    h("footer", {}, cancel, buttons),
  );
  const dialog = document.body.appendChild(h("dialog", { class: kind }, form));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      const choice = dialog.returnValue;
      resolve(choice ? { ...Object.fromEntries(new FormData(form)), choice } : null);
      dialog.remove();
    };
  });
}

const BURST_MS = 50;

/** A barcode reader types letters too, so a key acts only if no other comes just before or after. */
export function onKeys(actions, signal) {
  let pending;
  let lastAt = -Infinity;
  const hear = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.key === "Shift") return;
    if (event.target.closest("input, textarea") || document.querySelector("dialog")) return;
    const alone = event.timeStamp - lastAt > BURST_MS && !event.repeat;
    const action = actions[event.key.toLowerCase()];
    // A list keeps its arrows, but must not take a letter for the start of an entry.
    if (event.target.closest("select") && event.key.length > 1) return;
    lastAt = event.timeStamp;
    clearTimeout(pending);
    if (action || !alone) event.preventDefault();
    if (action && alone) pending = setTimeout(action, BURST_MS);
  };
  document.addEventListener("keydown", hear, { signal });
}
