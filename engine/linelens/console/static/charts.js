// The charts, as SVG that is drawn to the width that it is given.

import { fill, h, icon, note, svg } from "./dom.js";
import * as format from "./format.js";

const MOST_REASONS = 7;

export function fitted(label, height, draw) {
  const chart = svg("svg", { class: "chart", height, role: "img", "aria-label": label });
  const holder = h("div", {}, chart);
  new ResizeObserver(() => holder.clientWidth && fill(chart, draw(holder.clientWidth))).observe(
    holder,
  );
  return holder;
}

export const scale = (low, high, from, to) => (value) =>
  from + ((value - low) / (high - low || 1)) * (to - from);
const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
export const rule = (left, right, y, words) => [
  svg("line", { x1: left, x2: right, y1: y, y2: y, class: "rule" }),
  text(left - 6, y + 4, "end", words),
];

/** Broken where a value is missing. */
export function trace(points) {
  const d = points
    .map((at, index) => (at ? `${points[index - 1] ? "L" : "M"}${at}h0` : ""))
    .join("");
  return svg("path", { d, class: "trace" });
}

function timeLabel(seconds, step, span) {
  const at = new Date(seconds * 1000);
  if (step >= 86400) return format.day(at);
  const date = span > 43200 ? `${format.day(at).slice(5)} ` : "";
  return date + (step < 60 ? format.second(at) : format.minute(at));
}

/** The share that passed, above how many frames there were. */
export function yieldChart({ steps, step_s: step }) {
  return fitted("yield over time", 250, (width) => {
    const [left, right] = [52, width - 8];
    const across = (right - left) / steps.length;
    const shares = steps.map((each) =>
      format.total(each) ? each.pass / format.total(each) : null,
    );
    const least = Math.min(...shares.filter((share) => share !== null));
    const floor = [0.98, 0.9, 0.8, 0.5].find((each) => least >= each) ?? 0;
    const most = Math.max(...steps.map(format.total));
    const [y, height] = [scale(floor, 1, 146, 10), scale(0, most, 0, 50)];
    const label = (each) => timeLabel(each.start, step, steps.length * step);
    const every = Math.ceil(100 / across);
    const columns = steps.map((each, index) => {
      const [x, all] = [left + index * across, format.total(each)];
      const bar = (count, kind) =>
        svg("rect", {
          x: x + across * 0.1,
          width: across * 0.8,
          y: 226 - height(count),
          height: height(count),
          class: kind,
        });
      const counts = ["pass", "fail", "review", "error"].map(
        (outcome) => `${format.count(each[outcome])} ${outcome}`,
      );
      return svg(
        "g",
        { class: "step" },
        svg("title", {}, `${label(each)}: ${counts.join(", ")}`),
        svg("rect", { x, width: across, y: 10, height: 216, class: "hover" }),
        bar(all, "all"),
        bar(all - each.pass, "stopped"),
        all > 0 && svg("circle", { cx: x + across / 2, cy: y(shares[index]), r: 2.5 }),
        index % every === 0 && x + 70 < width && text(x, 244, "start", label(each)),
      );
    });
    return [
      [floor, (floor + 1) / 2, 1].map((share) =>
        rule(left, right, y(share), format.percent(share)),
      ),
      rule(left, right, 176, most.toLocaleString("en", { notation: "compact" })),
      text(left - 6, 222, "end", "0"),
      text(right, 171, "end", "frames; in white, those that did not pass"),
      trace(
        shares.map((share, index) => share !== null && [left + (index + 0.5) * across, y(share)]),
      ),
      columns,
    ];
  });
}

/** The commonest first, each with the share that it and those above it make up. */
export function paretoChart(reasons) {
  if (!reasons.length) return note("None.");
  const sum = (some) => some.reduce((all, each) => all + each.count, 0);
  const bars = reasons
    .slice(0, MOST_REASONS)
    .map((each, index) =>
      h(
        `a.${each.outcome}`,
        { href: each.href || null },
        h("span", {}, icon(each.outcome), each.name),
        h("span", {}, h("i", { style: { width: `${(100 * each.count) / reasons[0].count}%` } })),
        h("b", {}, format.count(each.count)),
        h("small", {}, format.percent(sum(reasons.slice(0, index + 1)) / sum(reasons))),
      ),
    );
  const rest = reasons.slice(MOST_REASONS);
  return [
    h("div.pareto", {}, bars),
    rest.length > 0 && note(`and ${format.count(sum(rest))} for ${rest.length} others`),
  ];
}
