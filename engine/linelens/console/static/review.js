// The review queue, and the page of any one frame.

import { get } from "./api.js";
import { Desk, keyed } from "./desk.js";
import { address, fill, h, icon, note, onKeys, select, toast } from "./dom.js";
import { feed } from "./feed.js";
import * as format from "./format.js";
import { act } from "./operator.js";
import { inForce } from "./verdicts.js";

const LOOK_MS = 1000;

/** Resolves with the frame as it then stands. */
async function undo(frame, inspection) {
  const body = { inspection, action: "undo", revision: frame.reviews.length };
  const undone = await act(`frames/${frame.row}/review`, body);
  if (!undone) return frame;
  const released =
    frame.outcome === "pass" && undone.outcome !== "pass" && !frame.verdicts[0].observed;
  const name = frame.result.serial || frame.result.frame;
  toast(
    released ? `Undone. The line may have released ${name} already: fetch it back.` : "Undone",
    released,
  );
  return undone;
}

export async function framePage(page, { row }, signal) {
  const undoing = {
    possible: ({ frame, verdict }) => frame && inForce(frame, verdict.inspection),
    act: async ({ frame, verdict }) =>
      show(await undo(frame, verdict.inspection), verdict.inspection),
  };
  const desk = new Desk(show, undoing, signal);

  async function show(frame, inspection) {
    await desk.show(frame);
    desk.choose(frame.verdicts.find((verdict) => verdict.inspection === inspection));
  }

  const frame = await get(`frames/${Number(row)}`);
  fill(page, desk.element);
  await show(frame);
}

export async function queuePage(page, { station = "", first = "oldest" }, signal) {
  const [skipped, done, counter] = [[], [], h("h1")];
  const undoing = {
    possible: () => done.length > 0,
    act: async () => {
      const [frame, inspection] = done.at(-1);
      const undone = await undo(frame, inspection).catch((error) => {
        if (error.reason !== "conflict") throw error;
        toast(error.message, true);
        return get(`frames/${frame.row}`);
      });
      done.pop(); // Only now, or trying again would undo the decision before it.
      for (const earlier of done) if (earlier[0].row === frame.row) earlier[0] = undone;
      await Promise.all([desk.show(undone), waiting()]);
    },
  };
  const desk = new Desk(decided, undoing, signal);

  async function waiting() {
    const { count, rows } = await get("queue", { station, first });
    fill(counter, `${format.count(count)} to review`);
    return rows;
  }

  async function showNext() {
    const rows = await waiting();
    if (rows.every((row) => skipped.includes(row))) skipped.length = 0;
    const row = rows.find((each) => !skipped.includes(each));
    if (row) await desk.show(await get(`frames/${row}`));
    else
      desk.clear(
        icon("pass"),
        h("h2", {}, "Nothing waits for review"),
        note("New frames appear here."),
      );
  }

  async function decided(frame, inspection) {
    done.push([frame, inspection]);
    await (frame.outcome === "review" ? desk.show(frame) : showNext());
  }

  const move = (step) => () => desk.frame && desk.guarded(() => (step(), showNext()));
  const [back, skip] = [move(() => skipped.pop()), move(() => skipped.push(desk.frame.row))];
  const narrow = ({ target }) =>
    (location.hash = address("review", { station, first, [target.name]: target.value }));
  const stations = [
    ["", "All stations"],
    ...Object.keys(feed.line.stations).map((name) => [name, name]),
  ];
  const orders = [
    ["oldest", "Oldest first"],
    ["newest", "Newest first"],
  ];
  const choices = [
    select("station", stations, station, narrow),
    select("first", orders, first, narrow),
  ];
  choices.forEach((choice, index) => (choice.ariaLabel = ["Station", "Order"][index]));
  fill(
    page,
    h("div.bar", {}, counter, choices, keyed("Back", "←", back), keyed("Skip", "→", skip)),
    desk.element,
  );
  onKeys({ arrowleft: back, arrowright: skip }, signal);

  const look = async () => {
    if (feed.lost || desk.busy) return;
    if ((await waiting()).length && !desk.frame) await desk.guarded(showNext);
  };
  const timer = setInterval(look, LOOK_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  await showNext();
}
