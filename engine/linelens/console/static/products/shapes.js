// A stage with labelled shapes to click. A drag moves the picture, or draws a box.

import { svg } from "../dom.js";
import { Stage } from "../setup/stage.js";

const [LEGIBLE_PIXELS, NEAR_PIXELS, LETTER_PIXELS] = [20, 12, 10];
const overlap = ([x, y, wide, high], [left, top, width, height]) =>
  x < left + width && left < x + wide && y < top + height && top < y + high;

export function boundsOf(corners) {
  const [low, high] = [Math.min, Math.max].map((pick) =>
    [0, 1].map((axis) => corners.reduce((most, it) => pick(most, it[axis]), corners[0][axis])),
  );
  return [...low, high[0] - low[0], high[1] - low[1]];
}

export function middleOf(corners) {
  const [x, y, width, height] = boundsOf(corners);
  return [x + width / 2, y + height / 2];
}

export class Shapes {
  /** While it is set, it gets the box that is dragged. */
  onBox = null;
  #shapes = [];
  #outlines = svg("g");
  #labels = svg("g");
  #band = svg("rect", { class: "band" });

  /** `onClick` gets the point, and the smallest shape there. */
  constructor(name, picture, onClick) {
    const press = (start) => {
      let box;
      const move = (point) =>
        this.onBox ? this.#setBand((box = boundsOf([start, point]))) : this.stage.pan(start, point);
      const end = (dragged) => {
        this.#setBand([0, 0, 0, 0]);
        return dragged ? box && this.onBox?.(box) : onClick(start, this.#at(start));
      };
      return { move, end };
    };
    this.stage = new Stage(press, () => this.#label());
    this.stage.canvas.ariaLabel = name;
    this.stage.overlay.append(this.#outlines, this.#labels, this.#band);
    this.stage.show(picture);
    this.element = this.stage.element;
    this.element.classList.add("shapes");
  }

  /** Each has `corners`, a `kind`, and perhaps a `label`, which a `loud` one always shows. */
  show(shapes) {
    this.#shapes = shapes.map((it) => ({ ...it, box: boundsOf(it.corners) }));
    const outline = ({ corners, kind, label }) =>
      svg("polygon", { points: corners.join(" "), class: kind, "data-ref": label });
    const halo = ({ corners }) => outline({ corners, kind: "halo" });
    this.#outlines.replaceChildren(...shapes.map(halo), ...shapes.map(outline));
    this.#label();
  }

  /** Brings a shape into view, and makes it large enough to see. */
  reveal(corners) {
    const pixels = Math.max(...boundsOf(corners).slice(2)) / this.stage.unit;
    this.stage.zoomBy(Math.max(1, (1.5 * LEGIBLE_PIXELS) / pixels), middleOf(corners));
  }

  /** A label stands above a small part, and is left out where it would hide another. */
  #label() {
    const { unit } = this.stage;
    const size = ({ box }) => Math.max(box[2], box[3]) / unit;
    const legible = this.#shapes.filter((it) => it.label && (it.loud || size(it) > LEGIBLE_PIXELS));
    legible.sort((a, b) => Boolean(b.loud) - Boolean(a.loud) || size(b) - size(a));
    const [taken, texts] = [[], []];
    for (const shape of legible) {
      const [x, y, width, height] = shape.box;
      const inside = Math.min(width, height) > 2 * LEGIBLE_PIXELS * unit;
      const [across, down] = [x + width / 2, y + (inside ? height / 2 : -8 * unit)];
      const wide = LETTER_PIXELS * shape.label.length * unit;
      const place = [across - wide / 2, down - 6 * unit, wide, 12 * unit];
      const hides = (other) => other !== shape && overlap(place, other.box);
      if (!shape.loud && (taken.some(hides) || (!inside && legible.some(hides)))) continue;
      taken.push({ box: place });
      const transform = `translate(${across} ${down}) scale(${unit})`;
      texts.push(svg("text", { transform }, shape.label));
    }
    this.#labels.replaceChildren(...texts);
  }

  /** A finger is larger than a chip, so a near miss counts. */
  #at([x, y]) {
    const gap = ({ box: [left, top, wide, high] }) =>
      Math.hypot(Math.max(left - x, x - left - wide, 0), Math.max(top - y, y - top - high, 0));
    const area = ({ box }) => box[2] * box[3];
    const near = this.#shapes.filter((it) => gap(it) <= NEAR_PIXELS * this.stage.unit);
    return near.sort((a, b) => gap(a) - gap(b) || area(a) - area(b))[0];
  }

  #setBand(box) {
    ["x", "y", "width", "height"].forEach((key, at) => this.#band.setAttribute(key, box[at]));
  }
}
