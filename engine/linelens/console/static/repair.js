// For the repair bench: a board's confirmed faults, on a map of the board.

import { get } from "./api.js";
import { Lens } from "./canvas.js";
import { address, card, fill, h, link, note, region } from "./dom.js";
import { every } from "./feed.js";
import { boardMap, callName, enlarged, fetchScene } from "./parts.js";
import { sideBySide } from "./picture.js";
import { field } from "./search.js";
import { deed, frameHeading } from "./verdicts.js";

const LOOK_MS = 3000;

function faultsOnMap(verdict, review, scene, guide) {
  const confirmed = (call) =>
    review.calls?.some((it) => it.finding === call.finding && it.confirmed) ?? true;
  const calls = guide.calls.filter(confirmed);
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

function rejectedFrame(frame) {
  const faults = h("div.stack");
  const rejections = frame.in_force.filter((it) => it.action === "reject");
  fetchScene(frame).then((scene) => {
    const shown = (review) => {
      const verdict = frame.verdicts.find((it) => it.inspection === review.inspection);
      const guide = scene.guides.find((it) => it.inspection === review.inspection);
      const whole = () => [
        h("p", {}, verdict.summary),
        h("div.shots", {}, sideBySide(frame, scene.views, new Lens())),
      ];
      return (guide && faultsOnMap(verdict, review, scene, guide)) ?? whole();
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

function faults(frames, serial) {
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
  const isRejected = (frame) => frame.in_force.some((it) => it.action === "reject");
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
