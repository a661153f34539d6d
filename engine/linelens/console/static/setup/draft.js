// A station's table while it is being edited. Nothing of it is in force until it is made live.

import { get, pause, post, query, request } from "../api.js";

export const DEFAULT = "default";
const [UPLOAD_MS, OPENING_MS] = [600_000, 45_000];
// Board programs take seconds on a small computer, and a first try should not end in a time-out.
const NEW_STATION = { deadline_ms: 10_000 };

export const isTable = (value) => value?.constructor === Object;
const hasKeys = (table) => Object.keys(table ?? {}).length > 0;

export function isSame(one, other) {
  if (!isTable(one) || !isTable(other)) return JSON.stringify(one) === JSON.stringify(other);
  return Object.keys({ ...one, ...other }).every((key) => isSame(one[key], other[key]));
}

/** Sets a key, or with `undefined` removes it and the tables that are then empty. */
export function put(table, [key, ...inner], value) {
  if (inner.length) put(isTable(table[key]) ? table[key] : (table[key] = {}), inner, value);
  else table[key] = value;
  if (table[key] === undefined || (inner.length && !hasKeys(table[key]))) delete table[key];
}

export function freeName(stem, taken) {
  let number = 1;
  while (taken.includes(`${stem}-${number}`)) number++;
  return `${stem}-${number}`;
}

export function recipesOf(table) {
  const named = Object.keys(table.recipes ?? {});
  return hasKeys(table.inspections) ? [DEFAULT, ...named] : named;
}

/** Where both have changed a key, theirs stays, and the key is added to `lost`. */
function merged(base, mine, theirs, lost, key = []) {
  if (isSame(base, mine) || isSame(mine, theirs)) return theirs;
  if (isSame(base, theirs)) return mine;
  if (!isTable(mine) || !isTable(theirs)) return (lost.push(key.join(".")), theirs);
  const inner = (it) => [it, merged(base?.[it], mine[it], theirs[it], lost, [...key, it])];
  const entries = Object.keys({ ...theirs, ...mine }).map(inner);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Of the drafts in this tab, which outlast a reload. */
export const draftNames = () =>
  Object.keys(sessionStorage).flatMap((key) => key.match(/^draft (.*)/)?.[1] ?? []);

export class Draft {
  #listeners = new Set();
  /** The name of the source whose picture is shown. */
  source = null;
  /** What the live view has last had an answer for, and whether that was a picture. */
  looked = { at: null, hasPicture: false };

  constructor(name, state) {
    this.name = name;
    this.folder = state.file.replace(/[^/]*$/, "");
    this.path = `setup/stations/${encodeURIComponent(name)}`;
    const held = JSON.parse(sessionStorage.getItem(`draft ${name}`));
    if (held) Object.assign(this, held);
    else this.#startFrom(state);
    this.#tell();
  }

  get isNew() {
    return this.saved === null;
  }

  get isChanged() {
    return this.isNew || !isSame(this.saved, this.whole);
  }

  /** The keys that lead to the recipe that is shown. */
  get recipeKey() {
    return this.table.recipes?.[this.recipe] ? ["recipes", this.recipe] : [];
  }

  get recipeTable() {
    return this.table.recipes?.[this.recipe] ?? this.table;
  }

  /** As it would be saved: less what was begun and has no inspection. */
  get whole() {
    const table = structuredClone(this.table);
    for (const [name, recipe] of Object.entries(table.recipes ?? {}))
      if (!hasKeys(recipe.inspections)) put(table, ["recipes", name]);
    if (!hasKeys(table.inspections)) for (const key of ["reference", "regions"]) delete table[key];
    const recipes = recipesOf(table);
    if (!recipes.includes(table.recipe)) {
      delete table.recipe;
      const earlier = recipesOf(this.saved ?? {}).filter((it) => recipes.includes(it));
      const first = earlier.includes(DEFAULT) ? DEFAULT : (earlier[0] ?? recipes[0]);
      const unsaid = recipes.length === 1 ? recipes[0] : DEFAULT;
      if (first && first !== unsaid) table.recipe = first;
    }
    return table;
  }

  change(edit) {
    const before = Object.keys(this.table.recipes ?? {});
    edit(this.table);
    const added = Object.keys(this.table.recipes ?? {}).find((it) => !before.includes(it));
    this.show(added ?? this.recipe);
  }

  set(key, value) {
    this.change((table) => put(table, key, value));
  }

  show(recipe) {
    this.recipe = recipe;
    this.#tell();
  }

  follow(listener, signal) {
    this.#listeners.add(listener);
    signal?.addEventListener("abort", () => this.#listeners.delete(listener));
    listener();
  }

  upload(file, { into, kind } = {}) {
    const path = `${this.path}/upload${query({ name: file.name, into, kind })}`;
    return request(path, (it) => it.json(), { method: "POST", body: file, patience: UPLOAD_MS });
  }

  /** What the live view asks for. */
  get looking() {
    const sources = this.table.sources ?? {};
    const name = this.source in sources ? this.source : Object.keys(sources)[0];
    return name ? { name, source: sources[name] } : {};
  }

  /** Waits for a source that is just being opened. */
  async hasPicture() {
    const until = Date.now() + OPENING_MS;
    const isKnown = () => this.looked.at === JSON.stringify(this.looking);
    while (!isKnown() && Date.now() < until) await pause(100);
    return isKnown() && this.looked.hasPicture;
  }

  async capture({ into = "" } = {}) {
    if (!(await this.hasPicture()))
      throw new Error("There is no live picture. Upload one instead.");
    return post(`${this.path}/capture`, { ...this.looking, into });
  }

  picturePath(file, small) {
    return `${this.path}/picture${query({ file, small })}`;
  }

  pictureUrl(file, small) {
    return `api/${this.picturePath(file, small)}`;
  }

  async discard() {
    this.#startFrom(await get("setup"));
    this.#tell();
  }

  forget() {
    sessionStorage.removeItem(`draft ${this.name}`);
  }

  /** Moves the draft onto the file as it is now. Resolves with the keys that it had to give up. */
  async catchUp(base = this.saved) {
    const [state, mine, lost] = [await get("setup"), this.whole, []];
    this.#startFrom(state);
    if (!this.isNew) this.table = merged(base ?? {}, mine, this.table, lost);
    else this.table = mine;
    this.#tell();
    return lost;
  }

  #startFrom({ revision, stations }) {
    this.base = revision;
    this.saved = Object.hasOwn(stations, this.name) ? stations[this.name] : null;
    this.table = structuredClone(this.saved ?? NEW_STATION);
  }

  #tell() {
    const recipes = recipesOf(this.table);
    if (!recipes.includes(this.recipe)) this.recipe = this.whole.recipe ?? recipes[0] ?? DEFAULT;
    const { base, saved, table, recipe } = this;
    if (!this.isChanged) this.forget();
    else sessionStorage[`draft ${this.name}`] = JSON.stringify({ base, saved, table, recipe });
    for (const listener of this.#listeners) listener();
  }
}
