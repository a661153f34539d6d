// A frame's views side by side, with the findings drawn over them.

import { query, request } from "./api.js";
import { h } from "./dom.js";
import { feed } from "./feed.js";
import * as format from "./format.js";
import { unitMap, unitsOf } from "./units.js";

const COLOURS = { pass: "#3ddc84", fail: "#ff4d4d", review: "#ffc233", error: "#c792ff" };
const INFORMS = "#6cb6ff";
const MOST_CAPTIONS = 8;
const MOST_ZOOM = 40;

export function scopeOf(verdict) {
  const scopes = feed.line.stations[verdict.station]?.scopes ?? [];
  return scopes.find((it) => it.recipe === verdict.recipe && it.inspection === verdict.inspection);
}

function marksOn(view, verdicts) {
  const marks = verdicts.flatMap((verdict) => {
    const scope = scopeOf(verdict);
    if (scope && !scope.views.includes(view)) return [];
    const found = verdict.findings.filter((finding) => finding.box);
    const boxes = found.map(({ box, outcome, ref, text, label }) => {
      const caption = [ref, text ?? label].filter(Boolean).join(" ");
      return { box, outcome, caption, loud: outcome && outcome !== "pass" };
    });
    const { outcome, inspection: caption } = verdict;
    const region = scope?.region && {
      box: scope.region,
      outcome,
      caption,
      loud: outcome !== "pass",
    };
    return region && !boxes.length ? [region] : boxes;
  });
  return marks.sort((a, b) => Boolean(a.loud) - Boolean(b.loud));
}

/** Which part of the pictures is in view, in shares of their size. All views move together. */
export class Lens {
  zoom = 1;
  x = 0.5;
  y = 0.5;
  marks = true;
  painters = new Set();

  change({ zoom = this.zoom, x = this.x, y = this.y, marks = this.marks }) {
    zoom = Math.min(Math.max(zoom, 1), MOST_ZOOM);
    const within = (share) => Math.min(Math.max(share, 0.5 / zoom), 1 - 0.5 / zoom);
    Object.assign(this, { zoom, x: within(x), y: within(y), marks });
    for (const paint of this.painters) paint();
  }
}

function placeOf(canvas, bitmap, lens) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const scale = Math.min(width / bitmap.width, height / bitmap.height) * lens.zoom;
  const [wide, high] = [bitmap.width * scale, bitmap.height * scale];
  return { left: width / 2 - lens.x * wide, top: height / 2 - lens.y * high, wide, high, scale };
}

function paint(canvas, { bitmap, framePixels, levels }, marks, lens) {
  const { left, top, wide, high, scale } = placeOf(canvas, bitmap, lens);
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.imageSmoothingEnabled = !levels && (scale < 4 || lens.zoom === 1);
  pen.imageSmoothingQuality = "high";
  pen.drawImage(bitmap, left, top, wide, high);
  if (!lens.marks) return;
  const size = scale / framePixels;
  const placed = marks.map((mark) => {
    const [x, y, width, height] = mark.box.map((side) => side * size);
    return {
      ...mark,
      box: [left + x, top + y, width, height],
      colour: COLOURS[mark.outcome] ?? INFORMS,
    };
  });
  for (const mark of placed) paintBox(pen, mark);
  const taken = [];
  for (const mark of placed.reverse()) {
    if (mark.loud || marks.length <= MOST_CAPTIONS * lens.zoom ** 2)
      paintCaption(pen, mark, placed, taken);
  }
}

/** Outside of what it marks, so as to hide none of it. A doubt is dashed. */
function paintBox(pen, { box: [x, y, width, height], colour, loud, outcome }) {
  const line = loud ? 3 : 1.25;
  const outline = [x - line, y - line, width + 2 * line, height + 2 * line];
  pen.setLineDash([]);
  Object.assign(pen, {
    strokeStyle: outcome === "fail" ? "#fff" : "#000a",
    lineWidth: line + 2,
  }).strokeRect(...outline);
  pen.setLineDash(outcome === "review" ? [8, 5] : []);
  Object.assign(pen, { strokeStyle: colour, lineWidth: line }).strokeRect(...outline);
}

/** Above its box or below, where it covers no other; and never over another caption. */
function paintCaption(pen, { box: [x, y, width, height], colour, caption }, marks, taken) {
  const { clientWidth: across, clientHeight: down } = pen.canvas;
  if (x > across || y > down || x + width < 0 || y + height < 0) return;
  pen.font = "600 14px system-ui, sans-serif";
  const [text, high] = [caption.slice(0, 40), 20];
  const wide = pen.measureText(text).width + 10;
  const left = Math.max(0, Math.min(x - 3, across - wide));
  const covers = (top, [l, t, w, h]) =>
    left < l + w && l < left + wide && top < t + h && t < top + high;
  const tops = [y - high - 4, y + height + 4].filter((top) => top >= 0 && top + high <= down);
  const clear = tops.filter((top) => !marks.some((mark) => covers(top, mark.box)));
  const top = [...clear, ...tops, Math.max(y, 0)].find(
    (it) => !taken.some((box) => covers(it, box)),
  );
  if (top === undefined) return;
  taken.push([left, top, wide, high]);
  Object.assign(pen, { fillStyle: colour }).fillRect(left, top, wide, high);
  Object.assign(pen, { fillStyle: "#000", textBaseline: "middle" }).fillText(
    text,
    left + 5,
    top + 11,
  );
}

/** By wheel, double click, drag and pinch. */
function makeMovable(canvas, bitmap, lens) {
  const zoomAt = (factor, { offsetX, offsetY }) => {
    const { left, top, wide, high } = placeOf(canvas, bitmap, lens);
    const [x, y] = [(offsetX - left) / wide, (offsetY - top) / high];
    const zoom = Math.min(lens.zoom * factor, MOST_ZOOM);
    const kept = lens.zoom / zoom;
    lens.change({ zoom, x: x + (lens.x - x) * kept, y: y + (lens.y - y) * kept });
  };
  const pointers = new Map();
  canvas.onwheel = (event) => (
    event.preventDefault(),
    zoomAt(event.deltaY < 0 ? 1.25 : 0.8, event)
  );
  canvas.ondblclick = (event) => (lens.zoom > 1 ? lens.change({ zoom: 1 }) : zoomAt(4, event));
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.onpointermove = (now) => {
    const before = pointers.get(now.pointerId);
    if (!before) return;
    pointers.set(now.pointerId, now);
    const other = [...pointers.values()].find((each) => each !== now);
    const gap = (one) => Math.hypot(one.x - other.x, one.y - other.y) || 1;
    if (other) return zoomAt(gap(now) / gap(before), other);
    const { wide, high } = placeOf(canvas, bitmap, lens);
    lens.change({ x: lens.x - (now.x - before.x) / wide, y: lens.y - (now.y - before.y) / high });
  };
}

async function fetchView(row, view, small) {
  const response = await request(`frames/${row}/picture${query({ view, small })}`, {
    signal: small && AbortSignal.timeout(3000),
  });
  if (response.status === 204) return null;
  return {
    bitmap: await createImageBitmap(await response.blob()),
    framePixels: Number(response.headers.get("x-scale")),
    levels: response.headers.get("x-levels")?.split(" ").map(Number),
  };
}

function figure(view, picture, marks, lens, movable) {
  const canvas = h("canvas", { role: "img", "aria-label": view || "the picture" });
  const repaint = () => paint(canvas, picture, marks, lens);
  lens.painters.add(repaint);
  let wasShown = false;
  const observer = new ResizeObserver(() => {
    wasShown ||= canvas.isConnected;
    if (canvas.isConnected) return repaint();
    if (!wasShown) return;
    observer.disconnect();
    lens.painters.delete(repaint);
    picture.bitmap.close();
  });
  observer.observe(canvas);
  if (movable) makeMovable(canvas, picture.bitmap, lens);
  const [low, high] = picture.levels?.map(format.number) ?? [];
  const legend = picture.levels && h("div.legend", {}, low, h("i"), high);
  return h("figure", {}, h("div.canvas", {}, canvas), view && h("figcaption", {}, view), legend);
}

/** Resolves once they can be shown. With a `lens`, they are of full size, and can be zoomed. */
export async function pictures({ row, views, verdicts }, lens) {
  const wanted = row === null ? [] : views;
  const small = lens ? undefined : true;
  const found = await Promise.all(
    wanted.map((view) => fetchView(row, view, small).catch(() => undefined)),
  );
  const figures = wanted.map((view, index) =>
    found[index]
      ? figure(view, found[index], marksOn(view, verdicts), lens ?? new Lens(), lens)
      : h("figure.absent", {}, `${view || "The picture"} cannot be shown`),
  );
  if (!figures.length) figures.push(h("figure.absent", {}, "No picture is kept of this frame"));
  const units = unitsOf(verdicts);
  const attributes = { "data-incomplete": found.includes(undefined) };
  return h(
    "div.pictures",
    attributes,
    figures,
    units.length > 0 && h("figure", {}, unitMap(units)),
  );
}
