// Lays a design by hand: the user clicks on the photo the parts that the design's map points out.

import { get } from "../api.js";
import { ask, fill, h, note, select } from "../dom.js";
import { fetchPicture } from "../picture.js";
import { Shapes, boundsOf, middleOf } from "./shapes.js";

const PATIENCE_MS = 60_000;
const [MAP_PIXELS, MAP_MARGIN] = [1000, 60];

/** The parts, moved onto a blank picture. */
function mapped(landmarks) {
  const [x, y, wide, high] = boundsOf(landmarks.flatMap((it) => it.corners));
  const scale = MAP_PIXELS / Math.max(wide, high);
  const moved = ([a, b]) => [(a - x) * scale + MAP_MARGIN, (b - y) * scale + MAP_MARGIN];
  const [width, height] = [wide, high].map((it) => Math.round(it * scale) + 2 * MAP_MARGIN);
  const parts = landmarks.map((it) => ({ ...it, corners: it.corners.map(moved) }));
  return { parts, picture: { bitmap: h("canvas", { width, height }), framePixels: 1 } };
}

/** A part that is easy to find, and far from those that are clicked already. */
function suggestion(parts, taken) {
  const merit = ({ corners }) => {
    const [[x, y], [, , wide, high]] = [middleOf(corners), boundsOf(corners)];
    const gaps = taken.map((it) => middleOf(it.corners)).map(([a, b]) => Math.hypot(x - a, y - b));
    return Math.sqrt(Math.min(wide, high)) * (taken.length ? Math.min(...gaps) : 1);
  };
  const free = parts.filter((it) => !taken.includes(it));
  return free.reduce((best, it) => (merit(it) > merit(best) ? it : best), free[0]);
}

/** Resolves with pixels by part, with none to have the design laid unaided, or with null. */
export async function askAnchors({ draft, path, state }) {
  const [{ file }] = Object.values(state.photos)[0];
  const [landmarks, picture] = await Promise.all([
    get(`${path}/landmarks`),
    fetchPicture(draft.picturePath(`${state.folder}/${file}`), PATIENCE_MS),
  ]);
  if (!picture) throw new Error("the first photo cannot be shown");
  const pixels = new Map(Object.entries(state.anchors));
  const onSide = (name) => landmarks.filter((it) => it.side === name);
  const sides = [...new Set(landmarks.map((it) => it.side))];
  sides.sort((a, b) => onSide(b).length - onSide(a).length);
  let [side, parts, wanted, map] = [landmarks.find((it) => pixels.has(it.ref))?.side ?? sides[0]];
  const [prompt, clicked, mapPlace] = [h("p.prompt", { role: "status" }), h("div.bar"), h("div")];

  const photo = new Shapes("The photo", picture, (point) => {
    if (wanted) pixels.set(wanted.ref, point);
    next();
  });

  function next() {
    const taken = parts.filter((it) => pixels.has(it.ref));
    wanted = suggestion(parts, taken);
    draw();
  }

  function draw() {
    const kind = (it) => (it === wanted ? "chosen" : pixels.has(it.ref) ? "checked" : "plain");
    map.show(parts.map((it) => ({ ...it, label: it.ref, kind: kind(it), loud: it === wanted })));
    const reach = photo.stage.size[0] / 90;
    const diamond = ([x, y]) => [
      [x, y - reach],
      [x + reach, y],
      [x, y + reach],
      [x - reach, y],
    ];
    const mark = ([label, at]) => ({ label, corners: diamond(at), kind: "chosen", loud: true });
    photo.show([...pixels].map(mark));
    const part = wanted && [h("b", {}, wanted.ref), wanted.about && ` (${wanted.about})`];
    fill(
      prompt,
      pixels.size < 2
        ? ["Click the middle of ", part, " on the photo."]
        : [
            "That is enough to try. ",
            part && ["If two have not been enough, also click ", part, "."],
          ],
    );
    const undo = (ref) => () => (pixels.delete(ref), next());
    const chip = (ref) =>
      h("button", { type: "button", onclick: undo(ref), "aria-label": `Undo ${ref}` }, `${ref} ×`);
    fill(clicked, [...pixels.keys()].map(chip));
    const go = prompt.closest("dialog")?.querySelector("button[value=teach]");
    if (go) go.disabled = pixels.size < 2;
  }

  function showSide() {
    const drawing = mapped(onSide(side));
    parts = drawing.parts;
    map = new Shapes("The design", drawing.picture, (_, shape) => {
      wanted = parts.find((it) => it.ref === shape?.ref) ?? wanted;
      draw();
    });
    fill(mapPlace, map.element);
    next();
  }

  const turn = ({ target }) => ((side = target.value), pixels.clear(), showSide());
  const choices = sides.map((it) => [it, `The ${it} side`]);
  const content = [
    h("div.bar", {}, prompt, clicked, sides.length > 1 && select("side", choices, side, turn)),
    h("div.anchor-stages", {}, mapPlace, photo.element),
    note("To use another part, click it in the design. Choose parts that are far apart."),
  ];
  const buttons = [
    ...(pixels.size ? [["unaided", "Lay it unaided", "plain"]] : []),
    ["teach", "Teach", "primary"],
  ];
  const answer = ask("Show where the design lies", content, buttons, "anchors");
  showSide();
  const choice = (await answer)?.choice;
  picture.bitmap.close();
  return choice ? (choice === "teach" ? Object.fromEntries(pixels) : {}) : null;
}
