// A call on a board: enlarged beside the same place on a good board, and marked on a map.

import { get } from "./api.js";
import { figure } from "./canvas.js";
import { h } from "./dom.js";
import { absent, fetchPicture, fetchViews, viewsOf } from "./picture.js";

const MAP_PIXELS = 900;
const LEAST_SIDE = 64;
const SURROUNDINGS = 2.2;
const GOOD_BOARDS_HELD = 3;
const goodBoards = new Map();

async function withMap(picture) {
  if (!picture) return null;
  const { bitmap, framePixels } = picture;
  const shrink = Math.max(1, bitmap.width / MAP_PIXELS);
  const size = { resizeWidth: Math.round(bitmap.width / shrink), resizeQuality: "medium" };
  const map = { bitmap: await createImageBitmap(bitmap, size), framePixels: framePixels * shrink };
  return { ...picture, map };
}

/** Board after board has the same one, so it is fetched once. */
async function goodBoard(path) {
  if (!goodBoards.has(path)) goodBoards.set(path, fetchPicture(path).then(withMap));
  const fetching = goodBoards.get(path);
  if (goodBoards.size > GOOD_BOARDS_HELD) goodBoards.delete(goodBoards.keys().next().value);
  const found = await fetching;
  if (!found) goodBoards.delete(path);
  return found;
}

/** Resolves with a frame's full pictures, and a guide to each inspection that has calls on parts. */
export async function fetchScene(frame) {
  const [views, guides] = await Promise.all([
    fetchViews(frame),
    get(`frames/${frame.row}/guides`).catch(() => null),
  ]);
  for (const guide of guides ?? []) guide.board = guide.good && (await goodBoard(guide.good));
  return {
    views,
    guides: guides ?? [],
    incomplete: !guides || [...views.values()].includes(undefined),
    close: () => views.forEach((picture) => picture?.bitmap.close()),
  };
}

function around([x, y, width, height]) {
  const side = Math.max(width * SURROUNDINGS, height * SURROUNDINGS, LEAST_SIDE);
  return [x + (width - side) / 2, y + (height - side) / 2, side, side];
}

function ownPicture(verdict, { views }, view) {
  return views.get(view ?? viewsOf(verdict)?.[0]) ?? views.values().next().value;
}

export const callName = ({ ref, text, label }) => [ref, text ?? label].filter(Boolean).join(" ");

/** A call with no place, such as a count that falls short, shows the whole of both boards. */
export function enlarged(verdict, scene, guide, call, lens) {
  const { box, outcome, view } = verdict.findings[call.finding];
  const shown = (name, picture, place, kind, turn) => {
    const marks = place ? [{ box: place, outcome: kind, loud: kind !== "pass" }] : [];
    return figure(name, picture, { marks, lens, focus: place && around(place), turn });
  };
  const own = ownPicture(verdict, scene, view);
  const good = guide.taught ? "Good board" : "A board that passed";
  return h(
    "div.pictures",
    {},
    own ? shown("This board", own, box, outcome, box ? call.turn_deg : 0) : absent("No picture"),
    guide.board
      ? shown(good, guide.board, call.good_box, "pass", 0)
      : absent("No good board to show"),
  );
}

/** `marks` are calls, each with how it is to look. The map is the good board where there is one. */
export function boardMap(verdict, scene, guide, marks) {
  const onGood = guide.board && marks.some((mark) => mark.call.good_box);
  const picture = onGood ? guide.board.map : ownPicture(verdict, scene);
  const placed = marks.map((mark) => ({
    ...mark,
    box: onGood ? mark.call.good_box : verdict.findings[mark.call.finding].box,
  }));
  if (!picture) return null;
  const drawn = figure("", picture, { marks: placed.filter((mark) => mark.box) });
  drawn.querySelector("canvas").ariaLabel = "map of the board";
  return h("div.pictures.board-map", {}, drawn);
}
