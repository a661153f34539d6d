// The pictures at a desk: the whole frame or one call on it, and the tools to look with.

import { Lens } from "./canvas.js";
import { fill, h, keyed } from "./dom.js";
import { fetchScene } from "./parts.js";
import { isCall, sideBySide } from "./picture.js";

const SCENES_HELD = 3;

export class Viewer {
  element = h("div.viewer");
  lens = new Lens();
  scenes = new Map();
  tools = [
    ["Zoom in", "+", () => this.zoomIn()],
    ["Zoom out", "-", () => this.lens.change({ zoom: this.lens.zoom / 2 })],
    ["Fit", "0", () => this.lens.reset()],
    ["Boxes", "B", () => this.lens.change({ marks: !this.lens.marks })],
  ];

  constructor(signal) {
    signal.addEventListener("abort", () => [...this.scenes.keys()].forEach((it) => this.drop(it)));
  }

  /** Also for a frame that is yet to be shown, so that it then comes at once. */
  fetch(frame) {
    const key = `${frame.row} ${frame.views}`;
    const scene = this.scenes.get(key) ?? fetchScene(frame);
    this.scenes.delete(key);
    this.scenes.set(key, scene);
    scene.then((it) => it.incomplete && this.scenes.delete(key));
    const [oldest] = [...this.scenes.keys()].filter((each) => each !== this.shownKey);
    if (this.scenes.size > SCENES_HELD) this.drop(oldest);
    return scene;
  }

  drop(key) {
    this.scenes.get(key).then((scene) => scene.close());
    this.scenes.delete(key);
  }

  /** With `calls`, only the present one of them. `more` are further tools. */
  show(frame, verdict, scene, calls, ...more) {
    this.shownKey = `${frame.row} ${frame.views}`;
    this.lens = calls?.lens ?? new Lens();
    const [picture] = scene.views.values();
    const box = verdict.findings.find((it) => it.box && isCall(it))?.box ?? verdict.region;
    this.fault = !calls &&
      box &&
      picture && {
        x: (box[0] + box[2] / 2) / (picture.bitmap.width * picture.framePixels),
        y: (box[1] + box[3] / 2) / (picture.bitmap.height * picture.framePixels),
      };
    fill(
      this.element,
      calls ? calls.pictures() : sideBySide(frame, scene.views, this.lens),
      scene.views.size > 0 &&
        h(
          "div.tools",
          {},
          this.tools.map((tool) => keyed(...tool)),
          more,
        ),
    );
  }

  say(...message) {
    fill(this.element, h("div.empty", {}, message));
  }

  /** From the whole picture, it goes to the fault. */
  zoomIn() {
    this.lens.change({ zoom: this.lens.zoom * 2, ...(this.lens.zoom < 4 && this.fault) });
  }
}
