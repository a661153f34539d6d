// The keys that an edit changes, with their old and new values.

import { h, note, row, table } from "../dom.js";

const MOST_LETTERS = 300;

function value(tag, it) {
  if (it === null) return h("small", {}, "not set");
  const text = typeof it === "string" ? it : JSON.stringify(it);
  return h(tag, {}, text.length > MOST_LETTERS ? `${text.slice(0, MOST_LETTERS)}…` : text);
}

/** `skip` is the number of leading keys that go without saying. */
export function changesTable(changes, skip = 0) {
  if (!changes.length) return note("No setting differs.");
  const line = (it) =>
    row([h("code", {}, it.key.slice(skip).join(".")), value("del", it.old), value("ins", it.new)]);
  return h("div.changes", {}, table(["Setting", "From", "To"], changes.map(line)));
}
