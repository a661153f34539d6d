// A form for a plugin's settings or expectation, from the description that the engine gives.

import { fill, h, select } from "../dom.js";
import { button, fileButton } from "./parts.js";

const HIDDEN = "(hidden)";
const UNITS = { mm: "mm", ms: "ms", s: "s", deg: "°", px: "px", mb: "MB" };

function titleOf(name) {
  const words = name.split("_");
  const unit = words.length > 1 && Object.hasOwn(UNITS, words.at(-1)) && UNITS[words.pop()];
  const text = words.join(" ").replace(/\b(url|fps)\b/, (it) => it.toUpperCase());
  return text.charAt(0).toUpperCase() + text.slice(1) + (unit ? ` (${unit})` : "");
}

const withCode = (text) => text.split("`").map((it, at) => (at % 2 ? h("code", {}, it) : it));
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const isSet = (value) => value != null && !["[]", "{}"].includes(JSON.stringify(value));

/** `read` makes the value from what was typed, or throws what is wrong with it. */
function typed(tag, field, text, set, read, attributes) {
  const oninput = () => {
    try {
      const value = input.value.trim() ? read(input.value) : undefined;
      input.setCustomValidity("");
      if (!input.validity.badInput) set(value);
    } catch (error) {
      input.setCustomValidity(error.message);
    }
  };
  const placeholder = isSet(field.default) ? asText(field.default) : null;
  const plain = { spellcheck: "false", autocomplete: "off", required: field.required };
  const input = h(tag, { name: field.name, placeholder, oninput, ...plain, ...attributes });
  input.value = text ?? "";
  return input;
}

function text(field, value, set) {
  const list = field.choices.length ? `choices-${Math.random()}` : null;
  const options = field.choices.map((it) => h("option", { value: it }));
  const input = typed("input", field, value, set, String, { list });
  return [input, list && h("datalist", { id: list }, options)];
}

/** A plugin may take a number in a spelling of its own, such as 4k7. */
function number(field, value, set) {
  const read = (written) => (Number.isFinite(Number(written)) ? Number(written) : written);
  if ((field.least ?? field.most) == null) return typed("input", field, value, set, read);
  const step = field.kind === "integer" ? 1 : "any";
  const limits = { type: "number", step, min: field.least, max: field.most };
  return typed("input", field, value, set, Number, limits);
}

function choice(field, value, set, choices = field.choices, say = asText) {
  if (value !== undefined && !choices.includes(value)) choices = [...choices, value];
  const usual = isSet(field.default) ? `${say(field.default)}, as by default` : "";
  const all = [["", usual], ...choices.map((it, at) => [String(at), say(it)])];
  const chosen = value === undefined ? "" : String(choices.indexOf(value));
  const list = select(field.name, all, chosen, () => set(choices[list.value]));
  list.required = field.required;
  return list;
}

/** Of a union such as `int | str`. 010 stays text. */
function either(field, value, set) {
  const isLiteral = (written) => /^(true|false|-?(0|[1-9]\d*)(\.\d*[1-9])?)$/.test(written);
  return typed("input", field, value, set, (it) => (isLiteral(it) ? JSON.parse(it) : it));
}

/** It cannot be typed: it is chosen, or uploaded into the station's folder. */
function file(field, value, set, { upload, browse }) {
  const element = h("div.chosen-file");
  const take = (chosen) => (set((value = chosen)), draw());
  const uploaded = async ([it]) => take((await upload(it)).file);
  const choose = async () => take((await browse(value)) ?? value);
  const draw = () =>
    fill(
      element,
      h("output", {}, value === undefined ? "None" : asText(value).slice(0, 200)),
      browse && button("Choose…", choose),
      !(browse && /folder|dir/.test(field.name)) &&
        fileButton("Upload…", uploaded, { accept: null }),
      value !== undefined && !field.required && button("Clear", () => take(undefined), "quiet"),
    );
  return draw();
}

/** Left empty, it stays what it was. */
function secret(field, value, set) {
  const kept = value === HIDDEN;
  const keeping = (it) => set(it ?? (kept ? HIDDEN : undefined));
  const read = field.kind === "json" ? JSON.parse : field.kind === "integer" ? Number : String;
  const shown = kept ? { placeholder: "It is set, and is not shown", required: false } : {};
  return typed("input", field, kept ? "" : value, keeping, read, shown);
}

function json(field, value, set) {
  const read = (written) => {
    try {
      return JSON.parse(written);
    } catch {
      throw new Error('Write this as JSON, such as [1, 2] or {"name": 3}');
    }
  };
  return typed("textarea", field, JSON.stringify(value), set, read, { rows: 1 });
}

function texts(field, value, set) {
  const read = (written) => written.split("\n").filter((line) => line.trim());
  const placeholder = isSet(field.default) ? field.default.join(", ") : "One on each line";
  const lines = [value ?? []].flat();
  const rows = Math.min(Math.max(lines.length, 1), 6);
  return typed("textarea", field, lines.join("\n"), set, read, { rows, placeholder });
}

const CONTROLS = {
  "yes-no": (field, value, set) =>
    choice(field, value, set, [true, false], (it) => (it ? "Yes" : "No")),
  choice: (field, value, set) => choice(field, value, set),
  locked: (_, value) => h("output", {}, `${value ? "It is set" : "It can be set"} in the file.`),
  integer: number,
  path: file,
  file: (field, value, set, { upload }) => file(field, value, set, { upload }),
  number,
  either,
  text,
  texts,
  secret,
  json,
};

/** `set` gets the keys that lead to a value, and that value: undefined where it is left out. */
export function form(fields, values, set, tools) {
  const controls = fields.map((field) => {
    const { name, kind } = field;
    const [value, title] = [values?.[name], titleOf(name)];
    const help = field.help && h("small", {}, withCode(field.help));
    if (kind === "group" && value !== HIDDEN) {
      const inner = field.fields.map((it) => ({ ...it, required: it.required && field.required }));
      const setInner = (key, it) => set([name, ...key], it);
      return h("fieldset", {}, h("legend", {}, title), help, form(inner, value, setInner, tools));
    }
    const draw = value === HIDDEN && kind !== "locked" ? secret : CONTROLS[kind];
    const control = draw(field, value, (it) => set([name], it), tools);
    const tag = draw === file || kind === "file" ? "div" : "label";
    return h("div.field", {}, h(`${tag}.named`, {}, h("span", {}, title), control), help);
  });
  return h("div.fields", {}, controls);
}

/** What must be given or has been is in sight, and the rest is folded away. */
export function foldedForm(title, fields, values, set, tools, important = []) {
  const matters = ({ name, required }) => required || important.includes(name);
  const inSight = fields.filter((it) => matters(it) || values?.[it.name] !== undefined);
  const rest = fields.filter((it) => !inSight.includes(it));
  return [
    inSight.length > 0 && form(inSight, values, set, tools),
    rest.length > 0 && h("details", {}, h("summary", {}, title), form(rest, values, set, tools)),
  ];
}
