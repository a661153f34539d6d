// The review queue, and the page of any one frame.

import { get, post } from "./api.js";
import { boardName, confirmOverruling, undo } from "./deciding.js";
import { Desk } from "./desk.js";
import { address, fill, h, icon, keyed, note, onKeys, select, toast } from "./dom.js";
import { every, feed } from "./feed.js";
import * as format from "./format.js";
import { named } from "./operator.js";
import { Recent } from "./recent.js";
import { deed } from "./verdicts.js";

const LOOK_MS = 1000;
const RECENT_MS = 5000;
const IDLE_MS = 60000;
const PATIENCE_MS = 4000;
const MOST_SKIPPED = 1000;

export async function framePage(page, { row }, signal) {
  const fetched = () => get(`frames/${Number(row)}`);
  const show = (frame, unasked) =>
    desk.show(frame, { inspection: desk.verdict?.inspection, unasked });

  async function undoShown() {
    const { frame, review } = desk;
    const name = boardName(frame);
    const overrule = review.by !== (await named());
    if (overrule && !(await confirmOverruling(name, review, "undo"))) return;
    const target = {
      ...frame,
      name,
      inspection: review.inspection,
      revision: frame.reviews.length,
    };
    await show((await undo(target, overrule)) ?? frame);
  }

  const frame = await fetched();
  const desk = new Desk(
    {
      decided: (after) => show(after),
      overtaken: async () => show(await fetched(), true),
      undoing: () => desk.review && { name: boardName(desk.frame), act: undoShown },
    },
    signal,
  );
  fill(page, desk.element);
  await desk.guarded(() => show(frame));
  every(LOOK_MS, signal, async () => {
    const now = await fetched();
    const news = now.reviews.length > desk.frame.reviews.length;
    if (news || desk.lacksPictures) await desk.guarded(() => show(now, news));
  });
}

function narrowing(values) {
  const narrow = ({ target }) =>
    (location.hash = address("review", { ...values, [target.name]: target.value }));
  const stations = Object.keys(feed.line.stations).map((name) => [name, name]);
  return [
    ["Station", "station", [["", "All stations"], ...stations]],
    [
      "Frames",
      "fails",
      [
        ["", "Reviews"],
        ["true", "Reviews and fails"],
      ],
    ],
    [
      "Order",
      "first",
      [
        ["oldest", "Oldest first"],
        ["newest", "Newest first"],
      ],
    ],
  ].map(([ariaLabel, name, choices]) =>
    Object.assign(select(name, choices, values[name], narrow), { ariaLabel }),
  );
}

/** The engine hands each desk a frame of its own, and holds it for as long as the desk asks. */
export async function queuePage(page, values, signal) {
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const wanted = {
    desk: id,
    station: values.station || null,
    first: values.first ?? "oldest",
    fails: Boolean(values.fails),
  };
  const [skipped, recent, counter] = [[], new Recent(), h("h1")];
  let touchedAt = Date.now();

  async function take(row) {
    const idle = Date.now() - touchedAt > IDLE_MS;
    const body = { ...wanted, row, idle, skipped: skipped.slice(-MOST_SKIPPED) };
    const taken = await post("queue/take", body, { patience: PATIENCE_MS });
    fill(counter, `${format.count(taken.count)} to review`);
    return taken;
  }

  async function show({ frame, next, count }, unasked) {
    if (!frame) {
      const [title, more] = count
        ? ["Others have the frames that wait", "The next one appears here."]
        : ["Nothing waits for review", "New frames appear here."];
      return desk.clear(icon("pass"), h("h2", {}, title), note(more));
    }
    if (skipped.includes(frame.row)) skipped.length = 0;
    await desk.show(frame, { unasked });
    if (next) desk.viewer.fetch(next);
  }

  /** It stays on `row` if that still waits. A decided frame is never left on the desk. */
  async function showNext(row, unasked) {
    const taken = await take(row).catch(() => null);
    if (taken) await show(taken, unasked);
    else desk.clear(note("Asking for the next frame"));
  }

  async function undoOne(target) {
    const frame = target && (await undo(target));
    if (!frame) return;
    recent.note(frame, target.inspection);
    await showNext(frame.row);
  }

  const desk = new Desk(
    {
      decided: (frame, inspection) => (recent.note(frame, inspection), showNext(frame.row)),
      overtaken: () => Promise.all([recent.refresh(), showNext(desk.frame?.row, true)]),
      undoing: (target = recent.last) =>
        target && { name: target.name, act: () => undoOne(target) },
      locked: (busy) => buttons.forEach((button) => (button.disabled = busy)),
    },
    signal,
  );
  const back = () => desk.guarded(() => showNext(skipped.pop() ?? desk.frame?.row));
  const skip = () => desk.frame && desk.guarded(() => (skipped.push(desk.frame.row), showNext()));
  const list = () => desk.guarded(async () => undoOne(await recent.choose()));
  const buttons = [keyed("Recent", "", list), keyed("Back", "←", back), keyed("Skip", "→", skip)];
  fill(page, h("div.bar", {}, counter, narrowing(values), buttons), desk.element);
  onKeys({ arrowleft: back, arrowright: skip }, signal);
  for (const event of ["keydown", "pointerdown", "pointermove"])
    addEventListener(event, () => (touchedAt = Date.now()), { signal });
  const leave = () => post("queue/leave", { desk: id }, { keepalive: true }).catch(() => null);
  signal.addEventListener("abort", leave);
  addEventListener("pagehide", leave, { signal });

  /** The buttons stay on meanwhile, or Undo would often miss a tap. */
  async function lookForWork() {
    const taken = desk.busy ? null : await take();
    if (!taken || desk.busy || desk.frame) return;
    await (taken.frame ? desk.guarded(() => show(taken)) : show(taken));
  }

  async function look() {
    const before = desk.frame;
    if (!before) return lookForWork();
    const idle = Date.now() - touchedAt > IDLE_MS;
    const held = await post(
      "queue/hold",
      { ...wanted, row: before.row, idle },
      { patience: PATIENCE_MS },
    );
    if (desk.frame !== before || desk.busy) return;
    fill(counter, `${format.count(held.count)} to review`);
    const news = held.reviews.at(before.reviews.length);
    if (news) toast(`${boardName(before)} was ${deed(news)}`);
    const changed = Boolean(news) || !held.yours;
    if (changed || desk.lacksPictures) await desk.guarded(() => showNext(before.row, changed));
  }

  every(LOOK_MS, signal, look);
  every(RECENT_MS, signal, async () => {
    const before = recent.last?.name;
    await recent.refresh();
    if (recent.last?.name !== before) desk.showActions();
  });
}
