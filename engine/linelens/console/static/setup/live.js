// What a source sees, with aids for focus, exposure and scale.

import { request } from "../api.js";
import { fill, h, note, svg } from "../dom.js";
import { every } from "../feed.js";
import * as format from "../format.js";
import { readPicture } from "../picture.js";
import { exposureOf, sharpnessOf } from "./measures.js";
import { Stage } from "./stage.js";

const EVERY_MS = 300;
const TYPING_MS = 900;
const LOUPE = [260, 130];
const SAMPLE = 640;
const CHIPS = [
  ["0201", 0.3],
  ["0402", 0.5],
  ["0603", 0.8],
];

const aid = (title, ...content) => h("section.aid", { "aria-label": title }, h("h3", {}, title), content);

function pixelsOf(canvas, bitmap, from, [width, height]) {
  const pen = Object.assign(canvas, { width, height }).getContext("2d", { willReadFrequently: true });
  pen.imageSmoothingEnabled = false; // Or small glints would be averaged away.
  pen.drawImage(bitmap, ...from, 0, 0, width, height);
  return pen.getImageData(0, 0, width, height);
}

function focusAid() {
  const [loupe, meter, said] = [h("canvas.loupe"), h("progress", { value: 0 }), h("output")];
  let best = 0;
  const hint = note("Click a marking in the picture. Turn the lens past the peak, and back to it.");
  return {
    element: aid("Focus", loupe, meter, said, hint),
    restart: () => (best = 0),
    /** Returns the part of the picture that it has judged. */
    show(bitmap, spot) {
      const whole = [bitmap.width, bitmap.height];
      const size = LOUPE.map((it, axis) => Math.min(it, whole[axis]));
      const corner = size.map((it, axis) =>
        Math.round(Math.min(Math.max(spot[axis] * whole[axis] - it / 2, 0), whole[axis] - it)),
      );
      const sharpness = sharpnessOf(pixelsOf(loupe, bitmap, [...corner, ...size], size));
      best = Math.max(best, sharpness);
      meter.value = best ? sharpness / best : 0;
      fill(said, `Sharpness ${sharpness.toFixed(1)}; the best so far is ${best.toFixed(1)}`);
      return [...corner, ...size];
    },
  };
}

function exposureAid() {
  const [sample, bars, said] = [h("canvas"), svg("path"), h("output")];
  const frame = { viewBox: "0 0 64 1", preserveAspectRatio: "none", class: "histogram" };
  return {
    element: aid("Exposure", svg("svg", frame, bars), said),
    show(bitmap) {
      const scale = Math.min(SAMPLE / Math.max(bitmap.width, bitmap.height), 1);
      const size = [bitmap.width, bitmap.height].map((it) => Math.ceil(it * scale));
      const found = exposureOf(pixelsOf(sample, bitmap, [0, 0, bitmap.width, bitmap.height], size));
      const most = Math.max(...found.bins);
      const bar = (count, at) => `M${at} 1v${-Math.sqrt(count / most)}h1V1z`;
      bars.setAttribute("d", found.bins.map(bar).join(""));
      const shares = `${format.percent(found.white)} white, ${format.percent(found.black)} black`;
      fill(said, h(`b.${found.fine ? "pass" : "review"}`, {}, found.advice), ` ${shares}`);
    },
  };
}

function scaleAid(measured) {
  const said = h("output");
  const length = h("input", { type: "number", min: 0, step: "any", oninput: () => show() });
  const field = h("label.beside", {}, "The line's true length (mm)", length);
  function show() {
    const { pixels, size } = measured();
    const perMm = pixels / length.value;
    field.hidden = !pixels;
    if (!pixels) return fill(said, note("Drag along a known length, such as the board's edge."));
    if (!(perMm > 0 && perMm < Infinity)) return fill(said, `The line is ${Math.round(pixels)} pixels.`);
    const chips = CHIPS.map(([name, wide]) => `${name}: ${Math.round(wide * perMm)}`).join(", ");
    const seen = size.map((it) => Math.round(it / perMm)).join(" × ");
    return fill(
      said,
      h("b", {}, `${format.number(perMm)} pixels a millimetre`),
      note(`It sees ${seen} mm. Pixels across a chip's width: ${chips}.`),
    );
  }
  return { element: aid("Scale", field, said), show };
}

export function liveView(draft, signal) {
  let [picture, spot, line, seen, asked, askedAt] = [null, [0.5, 0.5], null, "", null, 0];
  let judged = [];
  const stage = new Stage(press, drawMarks);
  const [focus, exposure] = [focusAid(), exposureAid()];
  const scale = scaleAid(() => ({
    pixels: line ? Math.hypot(line[2] - line[0], line[3] - line[1]) : 0,
    size: stage.size,
  }));
  const [status, caption] = [h("p.waiting", { role: "status" }), h("small")];
  const aids = h("div.aids", {}, focus.element, exposure.element, scale.element);
  const body = h("div.workbench", { hidden: true }, h("div", {}, stage.element, caption), aids);

  function drawMarks() {
    const [x, y, width, height] = judged.map((it) => it * picture.framePixels);
    const [x1, y1, x2, y2] = line ?? [];
    fill(
      stage.overlay,
      judged.length > 0 && svg("rect", { class: "spot", x, y, width, height }),
      line && svg("line", { class: "ruler", x1, y1, x2, y2 }),
    );
  }

  function measure() {
    judged = focus.show(picture.bitmap, spot);
    scale.show();
    drawMarks();
  }

  function press(point) {
    return {
      move: (to) => ((line = [...point, ...to]), scale.show(), drawMarks()),
      end(dragged) {
        if (dragged) return;
        spot = point.map((it, axis) => it / stage.size[axis]);
        focus.restart();
        measure();
      },
    };
  }

  function say(text, kind = "waiting") {
    [seen, body.hidden] = ["", true];
    Object.assign(fill(status, text), { hidden: false, className: kind });
  }

  function show(found) {
    picture?.bitmap.close();
    [picture, body.hidden, status.hidden] = [found, false, true];
    stage.show(picture);
    exposure.show(picture.bitmap);
    measure();
    const what = seen.startsWith("frame") ? "The station's latest frame" : "The latest picture";
    fill(caption, `${what}, ${stage.size.join(" × ")} pixels, seen at ${format.time(Date.now())}`);
  }

  async function look() {
    const looking = draft.looking;
    if (asked !== JSON.stringify(looking)) {
      [asked, askedAt] = [JSON.stringify(looking), Date.now()];
      if (body.hidden) say("Connecting…");
    }
    if ((!looking.source && draft.isNew) || Date.now() < askedAt + TYPING_MS) return;
    const read = async (it) => [it.headers.get("x-picture"), await readPicture(it)];
    const sent = { method: "POST", headers: { "content-type": "application/json" } };
    const question = JSON.stringify({ ...looking, seen });
    try {
      const [mark, found] = await request(`${draft.path}/look`, read, { ...sent, body: question });
      if (found) ((seen = mark), show(found));
      else if (mark === "preview-0") say("There is no picture yet. It shows here when one comes.");
      else if (mark === "frame-0") say("Its picture shows here once the live station gets a frame.");
    } catch (error) {
      say(`No picture: ${error.message}`, "warning");
    }
  }

  every(EVERY_MS, signal, look);
  return h("div.live", {}, status, body);
}
