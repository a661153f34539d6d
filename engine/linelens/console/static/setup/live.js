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
const LEAST_PER_MM = 15;
const SAMPLE = 640;
const CHIPS = [
  ["0201", 0.3],
  ["0402", 0.5],
  ["0603", 0.8],
];

const aid = (title, ...content) =>
  h("section.aid", { "aria-label": title }, h("h3", {}, title), content);

function pixelsOf(canvas, bitmap, from, [width, height]) {
  const pen = Object.assign(canvas, { width, height }).getContext("2d", {
    willReadFrequently: true,
  });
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
    if (!(perMm > 0 && perMm < Infinity))
      return fill(said, `The line is ${Math.round(pixels)} pixels.`);
    const chips = CHIPS.map(([name, wide]) => `${name}: ${Math.round(wide * perMm)}`).join(", ");
    const seen = size.map((it) => Math.round(it / perMm)).join(" × ");
    return fill(
      said,
      h("b", {}, `${format.number(perMm)} pixels a millimetre`),
      note(`It sees ${seen} mm. Pixels across a chip: ${chips}.`),
      perMm < LEAST_PER_MM &&
        h("p.warning", {}, `Aim for ${LEAST_PER_MM} or more, to check parts.`),
    );
  }
  return { element: aid("Scale", field, said), show };
}

export function liveView(draft, settings, signal) {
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
    return true;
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

  function whereTo({ settings: { folder } = {} }) {
    const whole = /^[/~]/.test(folder) ? folder : draft.folder + folder;
    return folder ? ` The newest one that is saved in ${whole} will show here.` : "";
  }

  /** Resolves with whether it is now known if there is a picture. */
  async function look(looking) {
    if (!looking.source && draft.isNew) return say("");
    if (settings.querySelector(":is(input, select, textarea):invalid"))
      return say("Fill in its settings.");
    const read = async (it) => [it.headers.get("x-picture"), await readPicture(it)];
    const headers = { "content-type": "application/json" };
    const sent = { method: "POST", headers, body: JSON.stringify({ ...looking, seen }) };
    try {
      const [mark, found] = await request(`${draft.path}/look`, read, sent);
      if (mark === "starting") return false;
      if (found) return ((seen = mark), show(found), true);
      if (mark === "preview-0") return say(`There is no picture yet.${whereTo(looking.source)}`);
      if (mark === "frame-0") return say("Its picture shows here once the live station gets one.");
      return true;
    } catch (error) {
      const held = looking.source?.source === draft.saved?.sources?.[looking.name]?.source;
      const hint = " If the live station holds this camera, make the draft live to see the change.";
      const hinted = held && error.reason === "no-picture" && !looking.source?.settings?.folder;
      return say(`No picture: ${error.message}.${hinted ? hint : ""}`, "warning");
    }
  }

  async function update() {
    const at = JSON.stringify(draft.looking);
    if (at !== asked) {
      [asked, askedAt, seen] = [at, asked ? Date.now() : 0, ""];
      if (body.hidden) say("Connecting…");
      else fill(caption, "Taking up the new settings…");
    }
    if (Date.now() > askedAt + TYPING_MS && (await look(JSON.parse(at))))
      draft.looked = { at, hasPicture: !body.hidden };
  }

  every(EVERY_MS, signal, update);
  return h("div.live", {}, status, body);
}
