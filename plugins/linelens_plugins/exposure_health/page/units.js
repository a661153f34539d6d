// The LED units of an exposure machine, in their places, with the way that each is to be turned.

import { svg } from "../../static/dom.js";

const RADIUS = 10;

/** Surely tilted, and half way to its limit: worth turning before it fails. */
export function needsTurning({ label, measurements: at }, limit) {
  return label === "tilted" || (at.inclination_low_deg > 0 && at.inclination_deg >= limit / 2);
}

export const turnToward = (at) => Math.round(at.azimuth_deg + 180) % 360;

const placed = ({ x_mm: x, y_mm: y }, radius) => `translate(${x} ${-y}) scale(${radius / RADIUS})`;

function unit({ ref, label, outcome, measurements: at }, radius) {
  const loud = outcome && outcome !== "pass";
  const tilted = at.inclination_deg != null && (label === "tilted" || !loud);
  const figure = tilted ? `${at.inclination_deg.toFixed(2)}°` : loud ? label : "";
  return svg(
    "g",
    { class: `unit ${outcome ?? "none"}`, transform: placed(at, radius) },
    svg("title", {}, `${ref}: ${label}`),
    svg("circle", { r: RADIUS }),
    svg("text", { y: figure ? -1 : 2 }, ref),
    svg("text", { y: 5.5, class: "small" }, figure),
  );
}

function arrow({ ref, measurements: at }, radius) {
  const transform = `${placed(at, radius)} rotate(${-turnToward(at)})`;
  const title = svg("title", {}, `Turn ${ref} toward ${turnToward(at)}°`);
  return svg("path", { class: "turn", d: "M8 -1.2h5v-2.8l5 4l-5 4v-2.8h-5z", transform }, title);
}

export function unitMap({ findings: units, measurements }) {
  const places = units.map(({ measurements: at }) => [at.x_mm, -at.y_mm]);
  const gaps = places.slice(1).map(([x, y]) => Math.hypot(x - places[0][0], y - places[0][1]));
  const radius = 0.44 * Math.min(...gaps.filter(Boolean), 100);
  const [xs, ys] = [0, 1].map((axis) => places.map((place) => place[axis]));
  const [left, top] = [xs, ys].map((all) => Math.min(...all) - 1.9 * radius);
  const [right, bottom] = [xs, ys].map((all) => Math.max(...all) + 1.9 * radius);
  const legend = {
    x: (left + right) / 2,
    y: bottom + 0.4 * radius,
    "font-size": (right - left) / 30,
  };
  return svg(
    "svg",
    {
      class: "units",
      viewBox: [left, top, right - left, bottom - top + radius].join(" "),
      role: "img",
      "aria-label": "the units",
    },
    units.map((each) => unit(each, radius)),
    // Last, so that no neighbour hides one.
    units
      .filter((each) => needsTurning(each, measurements.max_tilt_deg))
      .map((each) => arrow(each, radius)),
    svg(
      "text",
      { class: "key", ...legend },
      "Turn a unit along its arrow. 0° is right, and 90° is up.",
    ),
  );
}
