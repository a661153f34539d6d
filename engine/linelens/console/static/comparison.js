// Where a shadow disagrees with the active model, and which of them was right.

import { address, chip, h, link, note, row, table } from "./dom.js";
import * as format from "./format.js";
import { deed } from "./verdicts.js";

const RIGHT = {
  active: "the active model",
  candidate: "the shadow",
  both: "both",
  neither: "neither",
};
const said = (verdict) => [
  chip(verdict.outcome),
  " ",
  verdict.findings[0]?.text ?? verdict.findings[0]?.label,
];

function difference({ result, before, after, review, right, escape }) {
  return row([
    link("frame", { row: result }, before.serial || before.frame),
    before.station,
    said(before),
    [said(after), escape && h("span.tag.loud", {}, "lets a defect through")],
    review ? deed(review) : h("a", { href: address("frame", { row: result }) }, "Review it"),
    RIGHT[right],
  ]);
}

export function comparison(found) {
  const figure = (value, name, loud) =>
    h("div", { class: loud && "loud" }, h("b", {}, value), h("span", {}, name));
  const of = (count) => `${format.count(count)} of ${format.count(found.reviewed)}`;
  return [
    h("h3", {}, `The shadow, ${found.candidate}, against ${found.active}`),
    h(
      "div.figures",
      {},
      figure(format.count(found.frames), "frames seen"),
      figure(format.count(found.differing), "disagreements"),
      figure(format.count(found.escapes), "defects let through", found.escapes > 0),
      figure(of(found.active_right), "reviewed: active right"),
      figure(of(found.candidate_right), "reviewed: shadow right"),
    ),
    found.differences.length
      ? table(
          ["Frame", "Station", "Active", "Shadow", "Operator", "Right was"],
          found.differences.map(difference),
        )
      : note(found.frames ? "It has agreed on every frame." : "It has seen no frame yet."),
  ];
}
