// The LED units of an exposure machine, in their places, with the way that each is tilted.

import { svg } from "./dom.js";

const FULL_ARROW_DEG = 0.5;

export function unitsOf(verdicts) {
  const placed = ({ measurements }) => measurements.x_mm != null && measurements.y_mm != null;
  return verdicts.flatMap((verdict) => verdict.findings).filter(placed);
}

function unit({ ref, label, outcome, measurements: at }, radius) {
  const loud = outcome && outcome !== "pass";
  const tilted = at.inclination_deg != null && (label === "tilted" || !loud);
  const figure = tilted ? `${at.inclination_deg.toFixed(2)}°` : loud ? label : "";
  const reach = 10 + 9 * Math.min(at.inclination_deg / FULL_ARROW_DEG, 1);
  const arrow = {
    d: `M10 0H${reach}m-3 -2.5l3 2.5l-3 2.5`,
    transform: `rotate(${-at.azimuth_deg})`,
  };
  return svg(
    "g",
    {
      class: `unit ${outcome ?? "none"}`,
      transform: `translate(${at.x_mm} ${-at.y_mm}) scale(${radius / 10})`,
    },
    svg("title", {}, `${ref}: ${label}`),
    svg("circle", { r: 10 }),
    loud && tilted && svg("path", arrow),
    svg("text", { y: figure ? -1 : 2 }, ref),
    svg("text", { y: 5.5, class: "small" }, figure),
  );
}

export function unitMap(units) {
  const places = units.map(({ measurements }) => [measurements.x_mm, -measurements.y_mm]);
  const gaps = places.slice(1).map(([x, y]) => Math.hypot(x - places[0][0], y - places[0][1]));
  const radius = 0.44 * Math.min(...gaps.filter(Boolean), 100);
  const [xs, ys] = [0, 1].map((axis) => places.map((place) => place[axis]));
  const [left, top] = [xs, ys].map((all) => Math.min(...all) - 1.5 * radius);
  const [right, bottom] = [xs, ys].map((all) => Math.max(...all) + 1.5 * radius);
  const frame = { class: "units", viewBox: [left, top, right - left, bottom - top].join(" ") };
  // The worst come first, and are drawn last.
  const drawn = units.map((each) => unit(each, radius)).reverse();
  return svg("svg", { ...frame, role: "img", "aria-label": "the units" }, drawn);
}
