// For the repair bench: a board's confirmed faults, on a map of the board.

import { get } from "./api.js";
import { Lens } from "./canvas.js";
import { address, card, fill, h, link, note, region } from "./dom.js";
import { every } from "./feed.js";
import { boardWith } from "./panel.js";
import { boardMap, callName, enlarged, fetchScene } from "./parts.js";
import { sideBySide } from "./picture.js";
import { field } from "./search.js";
import { deed, frameHeading } from "./verdicts.js";

const LOOK_MS = 3000;

function faultsOnMap(verdict, review, scene, guide, own) {
  const confirmed = (call) =>
    review.calls?.some((it) => it.finding === call.finding && it.confirmed) ?? true;
  const toRepair = (call) => {
    const { board } = verdict.findings[call.finding].measurements;
    return !board || !review.boards || (review.boards[board] === "fail" && (own ?? board) === board);
  };
  const calls = guide.calls.filter((it) => confirmed(it) && toRepair(it));
  const [map, detail, list] = [h("div"), h("div"), h("div.call-list")];
  const name = (call, index) => `${index + 1}. ${callName(verdict.findings[call.finding])}`;

  function show(chosen) {
    const marks = calls.map((call, index) => ({
      call,
      outcome: "fail",
      loud: true,
      caption: `${index + 1} ${verdict.findings[call.finding].ref ?? ""}`,
      crossed: call === chosen,
    }));
    const item = (call, index) =>
      h(
        "button.fail-call",
        { "aria-current": call === chosen && "true", onclick: () => show(call) },
        name(call, index),
      );
    fill(map, boardMap(verdict, scene, guide, marks));
    fill(list, calls.map(item));
    fill(detail, enlarged(verdict, scene, guide, chosen, new Lens(true)));
  }

  if (!calls.length) return null;
  show(calls[0]);
  return h("div.repair", {}, map, h("div.stack", {}, list, detail));
}

/** `own` is the number of the board at the bench, if it was in a panel. */
function rejects({ action, boards }, own) {
  if (!boards) return action === "reject";
  return own ? boards[own] === "fail" : Object.values(boards).includes("fail");
}

function rejectedFrame(frame) {
  const faults = h("div.stack");
  const rejections = frame.in_force.filter((it) => rejects(it, frame.own));
  fetchScene(frame).then((scene) => {
    const shown = (review) => {
      const verdict = frame.verdicts.find((it) => it.inspection === review.inspection);
      const guide = scene.guides.find((it) => it.inspection === review.inspection);
      const whole = () => [
        h("p", {}, verdict.summary),
        h("div.shots", {}, sideBySide(frame, scene.views, new Lens())),
      ];
      return (guide && faultsOnMap(verdict, review, scene, guide, frame.own)) ?? whole();
    };
    fill(faults, rejections.map(shown));
  });
  return h(
    "section.card",
    {},
    frameHeading(frame, link("frame", { row: frame.row }, frame.verdicts[0].station)),
    rejections.map((it) => h("p.deed.reject", {}, deed(it))),
    faults,
  );
}

function faults(record, serial) {
  const frames = record.map((frame) => {
    const own = boardWith(frame, serial);
    return own ? { ...frame, own: own.board, outcome: own.outcome, reason: own.reason } : frame;
  });
  if (!frames.length) return card("Not known", note(`This engine has no frame of ${serial}.`));
  const place = ({ verdicts: [it] }) => JSON.stringify([it.station, it.recipe, it.site]);
  const attempt = (frame) => frame.verdicts[0].attempt ?? 0;
  const repaired = (frame) =>
    frames.some(
      (it) =>
        it.row > frame.row &&
        place(it) === place(frame) &&
        attempt(it) > attempt(frame) &&
        it.outcome === "pass",
    );
  const stopped = frames.filter((frame) => frame.outcome !== "pass");
  const isRejected = (frame) => frame.in_force.some((it) => rejects(it, frame.own));
  const [due, done] = [false, true].map((it) => stopped.filter((frame) => repaired(frame) === it));
  const links = (some) =>
    some.map((it) => [
      " ",
      link("frame", { row: it.row }, `${it.verdicts[0].station} (${it.reason})`),
    ]);
  const open = due.filter((frame) => !isRejected(frame));
  return [
    open.length > 0 && h("p.warning", {}, "Stopped, and not reviewed yet:", links(open)),
    !due.length && card("Nothing to repair"),
    due.filter(isRejected).map(rejectedFrame),
    done.length > 0 && note("Passed at a later attempt:", links(done)),
  ];
}

export async function repairPage(page, { serial = "" }, signal) {
  // Selected, so that a barcode reader types the next serial over this one.
  const input = h("input", { name: "serial", value: serial, required: true, autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    input.select();
    location.hash = address("repair", { serial: input.value });
  };
  const record = serial && link("board", { serial }, "The whole record");
  const shown = region(faults, "div.stack");
  fill(
    page,
    h("form.bar", { onsubmit }, field("Serial", input), h("button.primary", {}, "Show"), record),
    shown,
  );
  input.select();
  if (serial)
    every(LOOK_MS, signal, async () =>
      shown.show((await get("record", { serial })).frames, serial),
    );
}
