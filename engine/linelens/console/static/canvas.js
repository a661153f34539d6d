// One picture on a canvas, with boxes over it, seen through a lens that several may share.

import { h } from "./dom.js";
import * as format from "./format.js";

const COLOURS = { pass: "#3ddc84", fail: "#ff4d4d", review: "#ffc233", error: "#c792ff" };
const INFORMS = "#6cb6ff";
const MOST_CAPTIONS = 8;
const MOST_ZOOM = 40;

/** Which part of the pictures is in view, in shares of what each shows at first. */
export class Lens {
  zoom = 1;
  x = 0.5;
  y = 0.5;
  marks = true;
  painters = new Set();

  /** A `free` one starts on a detail, and so may also zoom out and move off it. */
  constructor(free = false) {
    this.free = free;
  }

  limited(zoom) {
    return Math.min(Math.max(zoom, this.free ? 1 / MOST_ZOOM : 1), MOST_ZOOM);
  }

  change({ zoom = this.zoom, x = this.x, y = this.y, marks = this.marks }) {
    zoom = this.limited(zoom);
    const within = (share) =>
      this.free ? share : Math.min(Math.max(share, 0.5 / zoom), 1 - 0.5 / zoom);
    Object.assign(this, { zoom, x: within(x), y: within(y), marks });
    for (const paint of this.painters) paint();
  }

  reset() {
    this.change({ zoom: 1, x: 0.5, y: 0.5 });
  }
}

/** Where the `focus` lies on the canvas, and the matrix from the frame's pixels to the canvas's. */
function placeOf(canvas, { focus: [x, y, across, down], turn }, lens) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const scale = Math.min(width / across, height / down) * lens.zoom;
  const [wide, high] = [across * scale, down * scale];
  const [left, top] = [width / 2 - lens.x * wide, height / 2 - lens.y * high];
  const matrix = new DOMMatrix()
    .translate(left + wide / 2, top + high / 2)
    .rotate(-90 * Math.round(turn / 90))
    .scale(scale)
    .translate(-x - across / 2, -y - down / 2);
  return { left, top, wide, high, scale, matrix };
}

function moved([x, y, width, height], matrix) {
  const [a, b] = [
    { x, y },
    { x: x + width, y: y + height },
  ].map((it) => matrix.transformPoint(it));
  return [Math.min(a.x, b.x), Math.min(a.y, b.y), Math.abs(a.x - b.x), Math.abs(a.y - b.y)];
}

function paint(canvas, shown, lens) {
  const { bitmap, framePixels, levels } = shown.picture;
  if (!bitmap.width) return;
  const { scale, matrix } = placeOf(canvas, shown, lens);
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const [pen, enlarged] = [canvas.getContext("2d"), scale * framePixels];
  pen.setTransform(new DOMMatrix().scale(devicePixelRatio).multiply(matrix));
  pen.imageSmoothingEnabled = !levels && (enlarged < 4 || lens.zoom <= 1);
  pen.imageSmoothingQuality = enlarged < 0.5 ? "medium" : "low";
  pen.drawImage(bitmap, 0, 0, bitmap.width * framePixels, bitmap.height * framePixels);
  if (!lens.marks) return;
  pen.setTransform(new DOMMatrix().scale(devicePixelRatio));
  const placed = shown.marks.map((mark) => ({
    ...mark,
    box: moved(mark.box, matrix),
    colour: COLOURS[mark.outcome] ?? INFORMS,
  }));
  for (const mark of placed) paintBox(pen, mark);
  const taken = [];
  for (const mark of placed.reverse()) {
    if (mark.caption && (mark.loud || placed.length <= MOST_CAPTIONS * lens.zoom ** 2))
      paintCaption(pen, mark, placed, taken);
  }
}

/** Outside of what it marks, so as to hide none of it. A doubt is dashed. */
function paintBox(pen, { box: [x, y, width, height], colour, loud, outcome, crossed }) {
  const line = loud ? 3 : 1.25;
  const outline = [x - line, y - line, width + 2 * line, height + 2 * line];
  pen.setLineDash([]);
  Object.assign(pen, {
    strokeStyle: outcome === "fail" ? "#fff" : "#000a",
    lineWidth: line + 2,
  }).strokeRect(...outline);
  pen.setLineDash(outcome === "review" ? [8, 5] : []);
  Object.assign(pen, { strokeStyle: colour, lineWidth: line }).strokeRect(...outline);
  if (!crossed) return;
  const [across, down] = [x + width / 2, y + height / 2];
  pen.setLineDash([]);
  pen.lineWidth = 1;
  pen.stroke(new Path2D(`M0 ${down}H${x}m${width} 0H9999M${across} 0V${y}m0 ${height}V9999`));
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
function makeMovable(canvas, shown, lens) {
  const zoomAt = (factor, { offsetX, offsetY }) => {
    const { left, top, wide, high } = placeOf(canvas, shown, lens);
    const [x, y] = [(offsetX - left) / wide, (offsetY - top) / high];
    const zoom = lens.limited(lens.zoom * factor);
    const kept = lens.zoom / zoom;
    lens.change({ zoom, x: x + (lens.x - x) * kept, y: y + (lens.y - y) * kept });
  };
  const pointers = new Map();
  canvas.onwheel = (event) => (
    event.preventDefault(),
    zoomAt(event.deltaY < 0 ? 1.25 : 0.8, event)
  );
  canvas.ondblclick = (event) => (lens.zoom !== 1 ? lens.reset() : zoomAt(4, event));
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
    const { wide, high } = placeOf(canvas, shown, lens);
    lens.change({ x: lens.x - (now.x - before.x) / wide, y: lens.y - (now.y - before.y) / high });
  };
}

/** Boxes and `focus` are in the frame's pixels. With no `lens`, it cannot be moved. */
export function figure(name, picture, { marks = [], lens, focus, turn = 0, onGone } = {}) {
  const { bitmap, framePixels } = picture;
  focus ??= [0, 0, bitmap.width * framePixels, bitmap.height * framePixels];
  const shown = { picture, marks, focus, turn };
  const canvas = h("canvas", { role: "img", "aria-label": name || "the picture" });
  const repaint = () => canvas.isConnected && paint(canvas, shown, lens ?? new Lens());
  lens?.painters.add(repaint);
  let wasShown = false;
  const observer = new ResizeObserver(() => {
    wasShown ||= canvas.isConnected;
    if (canvas.isConnected) return repaint();
    if (!wasShown) return;
    observer.disconnect();
    onGone?.();
  });
  observer.observe(canvas);
  if (lens) makeMovable(canvas, shown, lens);
  const [low, high] = picture.levels?.map(format.number) ?? [];
  const legend = picture.levels && h("div.legend", {}, low, h("i"), high);
  return h("figure", {}, h("div.canvas", {}, canvas), name && h("figcaption", {}, name), legend);
}
