// A picture to point at and draw on. Whatever lies over it is in the frame's own pixels.

import { h, svg } from "../dom.js";
import { button } from "./parts.js";

const MOST_ZOOM = 16;
const LEAST_DRAG = 5;

export class Stage {
  canvas = h("canvas", { role: "img", "aria-label": "the picture" });
  overlay = svg("svg", { preserveAspectRatio: "none" });
  size = [0, 0];
  #zoom = 1;
  #sheet = h("div.sheet", {}, this.canvas, this.overlay);
  #window = h("div.window", {}, this.#sheet);
  element = h(
    "div.stage",
    {},
    this.#window,
    h(
      "div.zooms",
      {},
      button("+", () => this.zoomBy(2), "", { "aria-label": "Zoom in" }),
      button("−", () => this.zoomBy(0.5), "", { "aria-label": "Zoom out" }),
    ),
  );

  /** `onPress(point, target)` may return `{ move, end }`. `end` hears whether it was dragged. */
  constructor(onPress, onResize) {
    this.onResize = onResize;
    new ResizeObserver(() => this.#fit()).observe(this.element);
    this.overlay.onpointerdown = (down) => {
      const gesture = down.button === 0 && onPress(this.#pointOf(down), down.target);
      if (!gesture) return;
      let dragged = false;
      this.overlay.setPointerCapture(down.pointerId);
      this.overlay.onpointermove = (now) => {
        dragged ||= Math.hypot(now.x - down.x, now.y - down.y) > LEAST_DRAG;
        if (dragged) gesture.move(this.#pointOf(now));
      };
      this.overlay.onlostpointercapture = () => {
        this.overlay.onpointermove = null;
        gesture.end(dragged);
      };
    };
  }

  /** The frame's pixels per pixel of the screen. */
  get unit() {
    return this.size[0] / (this.#sheet.clientWidth || 1);
  }

  show({ bitmap, framePixels }) {
    Object.assign(this.canvas, { width: bitmap.width, height: bitmap.height });
    this.canvas.getContext("2d").drawImage(bitmap, 0, 0);
    this.size = [bitmap.width, bitmap.height].map((it) => Math.round(it * framePixels));
    this.overlay.setAttribute("viewBox", `0 0 ${this.size.join(" ")}`);
    this.#fit();
  }

  #fit() {
    const [width, height] = this.size;
    const { clientWidth, clientHeight } = this.element;
    const scale = Math.min(clientWidth / width, clientHeight / height) * this.#zoom;
    const pixels = (side) => `${Math.floor(side * scale)}px`;
    Object.assign(this.#sheet.style, { width: pixels(width), height: pixels(height) });
    if (width) this.onResize();
  }

  /** Moves the picture, so that one point comes to lie where another does now. */
  pan([x, y], [toX, toY]) {
    this.#window.scrollBy((x - toX) / this.unit, (y - toY) / this.unit);
  }

  /** With a `point`, that comes into the middle. */
  zoomBy(factor, point) {
    const view = this.#window;
    const middle = (start, seen, all) => (start + seen / 2) / all;
    const [across, down] = point?.map((it, axis) => it / this.size[axis]) ?? [];
    const x = across ?? middle(view.scrollLeft, view.clientWidth, view.scrollWidth);
    const y = down ?? middle(view.scrollTop, view.clientHeight, view.scrollHeight);
    this.#zoom = Math.min(Math.max(this.#zoom * factor, 1), MOST_ZOOM);
    this.#fit();
    view.scrollTo(
      x * view.scrollWidth - view.clientWidth / 2,
      y * view.scrollHeight - view.clientHeight / 2,
    );
  }

  #pointOf({ x, y }) {
    const { left, top, width, height } = this.overlay.getBoundingClientRect();
    const shares = [(x - left) / width, (y - top) / height];
    return shares.map((it, axis) => Math.round(Math.min(Math.max(it, 0), 1) * this.size[axis]));
  }
}
