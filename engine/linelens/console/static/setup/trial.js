// Trying a draft on kept and uploaded frames, and making it live.

import { get, pause, post, query, request } from "../api.js";
import { address, ask, chip, fill, h, link, note, row, table, toast } from "../dom.js";
import { feed, follow } from "../feed.js";
import * as format from "../format.js";
import { act, named, postAs } from "../operator.js";
import { fetchPicture, fetchViews, sideBySide } from "../picture.js";
import { Lens } from "../canvas.js";
import { changesTable } from "./changes.js";
import { isSame, recipesOf } from "./draft.js";
import { form } from "./form.js";
import { busy, button, fileButton, panel } from "./parts.js";
import { SAVE_MS } from "./revisions.js";
import { FOLDER } from "./sources.js";

const POLL_MS = 400;
const SEVERITY = ["pass", "review", "fail", "error"];

const worst = (verdicts) =>
  verdicts.toSorted((a, b) => SEVERITY.indexOf(b.outcome) - SEVERITY.indexOf(a.outcome))[0];
const frames = (count) => `${count} frame${count === 1 ? "" : "s"}`;

function compared(frame) {
  const [before, after] = [worst(frame.before), worst(frame.after)];
  const stopped = ["fail", "review"].includes(before?.outcome) && frame.decided !== "pass";
  return {
    ...frame,
    now: before,
    then: after,
    differs: Boolean(before) && before.outcome !== after.outcome,
    escapes: after.outcome === "pass" && (stopped || frame.decided === "fail"),
  };
}

export function trialPanel(draft, signal, fields) {
  let files = [];
  /** The last trial, with the table and the files that it was of. */
  let tried = null;
  let [problem, savedAs] = [null, null];
  const isFresh = () => tried && isSame(tried.table, draft.whole) && tried.base === draft.base;
  const isTrying = () => isFresh() && !tried.done;
  const results = () => (isFresh() ? tried.frames.map(compared) : []);

  async function attempt(work) {
    problem = null;
    try {
      await work();
    } catch (error) {
      [problem, tried] = [error, null];
    }
    update();
  }

  function checkForms() {
    const wrong = [...document.querySelectorAll(".step .field :invalid")].find(
      (it) => it.tagName !== "FIELDSET",
    );
    wrong?.closest("details")?.setAttribute("open", "");
    if (wrong?.reportValidity() === false) throw new Error("Correct the field that is marked.");
    const recipes = [draft.table, ...Object.values(draft.table.recipes ?? {})];
    for (const [name, it] of recipes.flatMap((each) => Object.entries(each.inspections ?? {})))
      if (!it.inspector) throw new Error(`Choose an inspector for ${name}, or remove it.`);
  }

  async function run() {
    checkForms();
    const [table, { base, recipe }] = [draft.whole, draft];
    const own = (tried = { table, base, frames: [], changes: [] });
    savedAs = null;
    update();
    const live = await draft.capture({ into: "trial" }).catch(() => null);
    const asked = {
      base,
      table,
      recipe,
      files: [...new Set([...files, live?.file].filter(Boolean))],
    };
    Object.assign(own, await post(`${draft.path}/try`, asked, { patience: SAVE_MS }));
    while (!own.done && own === tried && !signal.aborted) {
      await pause(POLL_MS);
      const news = await get(`${draft.path}/trials/${own.id}`).catch((error) => {
        if (own === tried) throw error;
      });
      Object.assign(own, news);
      if (own.problem && own === tried) throw new Error(own.problem);
      update();
    }
    // Only where there are no results that this would push out of sight.
    if (own === tried && !own.frames.length) end.scrollIntoView({ block: "nearest" });
  }

  async function addFrames(chosen) {
    for (const file of chosen) files.push((await draft.upload(file, { into: "trial" })).file);
    await attempt(run);
  }

  async function makeLive() {
    const escapes = results().filter((it) => it.escapes).length;
    const risk = note(
      `It passes ${frames(escapes)} that the station stops today, or that an operator rejected.`,
    );
    const anyway = [["yes", "Make it live anyway", "fail"]];
    if (escapes && !(await ask("Bad boards may pass", risk, anyway))) return;
    const [{ table, base }, by] = [tried, await named()];
    if (!by) return;
    const body = { base, table, note: why.value };
    savedAs = (await postAs(by, draft.path, body, { patience: SAVE_MS })).revision;
    [tried, why.value] = [null, ""];
    await draft.catchUp(table);
  }

  async function catchUp() {
    const lost = await draft.catchUp();
    if (lost.length) toast(`You both changed ${lost.join(", ")}. Theirs was kept.`, "warning");
  }

  async function send(chosen) {
    for (const file of chosen) {
      const serial = file.name.replace(/\.\w+$/, "").slice(0, 64);
      const path = `stations/${encodeURIComponent(draft.name)}/inspect${query({ serial })}`;
      await request(path, (it) => it.json(), { method: "POST", body: file, patience: SAVE_MS });
    }
    location.hash = address("line");
  }

  const changeOver = () =>
    act(
      `stations/${encodeURIComponent(draft.name)}/recipe`,
      { recipe: draft.recipe },
      { patience: SAVE_MS },
    );

  async function open(frame) {
    const uploaded = async ([view, file]) => [view, await fetchPicture(draft.picturePath(file))];
    const views = frame.row
      ? await fetchViews(frame)
      : new Map(await Promise.all(Object.entries(frame.files).map(uploaded)));
    const shots = h("div.shots", {}, sideBySide({ verdicts: frame.after }, views, new Lens()));
    const said = frame.after.map((it) =>
      h("p", {}, chip(it.outcome), ` ${it.inspection}: ${it.summary || it.reason}`),
    );
    await ask(`${frame.name}, with the draft`, [shots, said], [], "wide tried");
  }

  function frameRow(frame) {
    const { name, now, then, decided, escapes } = frame;
    const origin = frame.row ? "kept" : name === "capture" ? null : "uploaded";
    const said = [
      escapes && h("b.loud", {}, "Would pass a frame that was stopped. "),
      then.summary || then.reason,
      decided && h("span.tag", {}, decided === "pass" ? "was accepted" : "was rejected"),
    ];
    const title = origin ? name : "The live picture";
    return row([
      [button(title, () => open(frame), "quiet link"), origin && h("small", {}, origin)],
      now ? chip(now.outcome) : "–",
      chip(then.outcome),
      h("div.wraps", {}, said),
      format.milliseconds(frame.took_ms),
    ]);
  }

  function summary(all) {
    if (!tried.done) {
      const progress = h("progress", tried.total ? { max: tried.total, value: all.length } : {});
      return h("p", { role: "status" }, progress, tried.total ? " Trying…" : " Loading the draft…");
    }
    if (!all.length)
      return note(
        "The draft loads, but the station has no picture to try it on yet. Try it on more ",
        "pictures, such as one of a bad board, or make it live as it is.",
      );
    const count = (test) => all.filter(test).length;
    const outcomes = SEVERITY.map((it) => [count(({ then }) => then.outcome === it), it]);
    const tally = outcomes.filter(([times]) => times).map((it) => it.join(" "));
    const changed = all.some((it) => it.now) && ` ${count((it) => it.differs)} would change.`;
    const slowest = Math.max(...all.map((it) => it.took_ms));
    const late =
      slowest > (draft.table.deadline_ms ?? fields.find((it) => it.name === "deadline_ms").default);
    const escapes = count((it) => it.escapes);
    return [
      h(
        "p",
        { role: "status" },
        h("b", {}, `${frames(all.length)}: ${tally.join(", ")}.`),
        changed,
      ),
      escapes > 0 &&
        h(
          "p.warning",
          {},
          `It passes ${frames(escapes)} that are stopped today, or were rejected.`,
        ),
      late &&
        h("p.warning", {}, `A frame took ${format.milliseconds(slowest)}, more than the deadline.`),
    ];
  }

  function report() {
    if (problem)
      return h(
        "div.bar.centred",
        {},
        h("p.warning", { role: "alert" }, problem.message),
        problem.reason === "conflict" &&
          button("Take their changes into my draft", () => attempt(catchUp), "primary"),
      );
    if (!isFresh()) return tried && note("The draft has changed since it was tried.");
    const rank = (it) => 2 * it.escapes + it.differs;
    const all = results().sort((a, b) => rank(b) - rank(a));
    const headings = ["Frame", "Today", "With the draft", "What it finds", "Took"];
    const count = `Changes to the settings: ${tried.changes.length}`;
    return [
      summary(all),
      all.length > 0 && h("div.tried-frames", {}, table(headings, all.map(frameRow))),
      tried.changes.length > 0 &&
        h(
          "details",
          { open: !draft.isNew },
          h("summary", {}, count),
          changesTable(tried.changes, 2),
        ),
    ];
  }

  const why = h("input", { maxlength: 200, placeholder: "Why, if you want it recorded" });
  why.ariaLabel = "Why";
  const isInForce = () => feed.line.revision >= draft.base && draft.name in feed.line.stations;
  const status = () => feed.line.status.stations[draft.name];
  const running = () => status()?.recipe;
  const folders = () =>
    Object.values(draft.table.sources ?? {}).flatMap((it) =>
      it.source === FOLDER ? (it.settings?.folder ?? []) : [],
    );

  function finish() {
    if (draft.isChanged) {
      const go = busy(() => attempt(makeLive));
      const disabled = !(isFresh() && tried.done);
      return [
        why,
        disabled && !isTrying() && note("Try the draft first."),
        button("Make it live", go, "primary", { disabled }),
      ];
    }
    if (!isInForce())
      return h("p", { role: "status" }, h("progress"), " It is saved. Waiting for the engine…");
    const live = savedAs ? `It is live, as revision ${savedAs}.` : "This is what the station runs.";
    return [
      h("p.done", { role: "status" }, live),
      status()?.ready
        ? folders().length > 0 && note(`It inspects each picture saved in ${folders().join(", ")}.`)
        : note("The station is not ready yet."),
      running() !== draft.recipe && [
        note(`It is on ${running()}.`),
        button(`Run ${draft.recipe} now`, busy(changeOver), "primary"),
      ],
      fileButton("Send it a picture…", send, { multiple: true, accept: null }),
      link("line", {}, h("span.button", {}, "See the line")),
    ];
  }

  function start() {
    if (!recipesOf(draft.whole).length)
      return note("First teach a product, or add an inspection above.");
    const kind = draft.isChanged && !isFresh() ? "primary" : "";
    return [
      button(draft.isChanged ? "Try the draft" : "Try it", () => attempt(run), kind, {
        disabled: Boolean(isTrying()),
      }),
      fileButton("Try it on more pictures…", addFrames, { multiple: true, accept: null }),
      note("It runs on the live picture and the station's kept frames. Nothing is recorded."),
    ];
  }

  const set = (key, value) => draft.set(key, value);
  const settings = panel(() => form(fields, draft.table, set));
  const [top, middle, end] = ["div.bar.centred", "div.stack", "div.bar.centred.finish"].map(
    (tag, at) => panel([start, report, finish][at], tag),
  );

  function update() {
    const [fresh, usable] = [Boolean(isFresh()), recipesOf(draft.whole).length > 0];
    const state = [usable, draft.isChanged, fresh, tried?.done];
    settings.show(
      null,
      fields.map((it) => draft.table[it.name]),
    );
    top.show(state);
    middle.show([state, problem?.message, tried?.id, tried?.total, tried?.frames.length]);
    const inForce = !draft.isChanged && [isInForce(), status()?.ready, folders()];
    end.show([state, savedAs, inForce, running(), draft.recipe]);
    end.hidden = settings.hidden = !usable;
  }

  draft.follow(update, signal);
  follow(update, signal);
  return fill(h("div.stack"), settings, top, middle, end);
}
