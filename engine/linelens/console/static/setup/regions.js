// Drawing, moving and sizing a recipe's regions on its reference picture.

import { fill, svg } from "../dom.js";
import { Stage } from "./stage.js";

const LEAST_PIXELS = 8;
const [HANDLE, LETTERS] = [14, 14];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const cornersOf = ([x, y, width, height]) => [
  [x, y],
  [x + width, y],
  [x + width, y + height],
  [x, y + height],
];
const between = (a, b) => [
  ...[0, 1].map((axis) => Math.min(a[axis], b[axis])),
  ...[0, 1].map((axis) => Math.abs(a[axis] - b[axis])),
];

export class RegionEditor {
  #boxes = {};
  #chosen = null;
  /** The box under the pointer, until that lets go. */
  #moving = null;

  /** `add` gets a box, `move` a name and a box, and `choose` a name. */
  constructor(hear) {
    this.hear = hear;
    this.stage = new Stage(
      (point, target) => this.#press(point, target.dataset),
      () => this.#draw(),
    );
    this.stage.overlay.tabIndex = 0;
    this.stage.overlay.onkeydown = (event) => {
      if (!ARROWS[event.key] || !this.#boxes[this.#chosen]) return;
      event.preventDefault();
      hear.move(this.#chosen, this.#shifted(this.#boxes[this.#chosen], ARROWS[event.key]));
    };
  }

  show(boxes, chosen) {
    [this.#boxes, this.#chosen] = [boxes, chosen];
    this.#draw();
  }

  #shifted(box, by) {
    const most = (axis) => this.stage.size[axis] - box[axis + 2];
    const moved = (axis) => Math.max(Math.min(box[axis] + by[axis], most(axis)), 0);
    return [moved(0), moved(1), box[2], box[3]];
  }

  /** Only the chosen region moves, so that one can be drawn inside another. */
  #press(from, { region, corner }) {
    const name = region === this.#chosen ? region : null;
    const start = this.#boxes[name];
    const boxTo = (to) => {
      if (corner) return between(cornersOf(start)[(Number(corner) + 2) % 4], to);
      return start ? this.#shifted(start, [to[0] - from[0], to[1] - from[1]]) : between(from, to);
    };
    return {
      move: (to) => ((this.#moving = { name, box: boxTo(to) }), this.#draw()),
      end: (dragged) => {
        const box = this.#moving?.box;
        this.#moving = null;
        if (!dragged) this.hear.choose(region);
        else if (Math.min(box[2], box[3]) < LEAST_PIXELS) this.#draw();
        else if (start) this.hear.move(name, box);
        else this.hear.add(box);
      },
    };
  }

  #draw() {
    const { unit, overlay } = this.stage;
    const boxes = { ...this.#boxes };
    if (this.#moving) boxes[this.#moving.name ?? ""] = this.#moving.box;
    const area = ([, box]) => box[2] * box[3];
    const drawn = ([name, box]) => {
      const [x, y, width, height] = box;
      const [chosen, side] = [name === this.#chosen, HANDLE * unit];
      const handle = ([across, down], corner) => {
        const place = { x: across - side / 2, y: down - side / 2, width: side, height: side };
        return svg("rect", {
          class: "handle",
          "data-region": name,
          "data-corner": corner,
          ...place,
        });
      };
      const above = Math.max(y - side / 2 - 2 * unit, LETTERS * unit);
      return svg(
        "g",
        { class: chosen ? "region chosen" : "region" },
        svg("rect", { "data-region": name, x, y, width, height }),
        svg("text", { x, y: above, "font-size": LETTERS * unit, "stroke-width": 3 * unit }, name),
        chosen && cornersOf(box).map(handle),
      );
    };
    const smallOnTop = Object.entries(boxes).sort((a, b) => area(b) - area(a));
    fill(overlay, unit > 0 && smallOnTop.map(drawn));
  }
}
