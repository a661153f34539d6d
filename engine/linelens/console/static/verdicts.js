// A verdict in words: what was expected, what was seen, and what operators made of it.

import { chip, h } from "./dom.js";
import * as format from "./format.js";

const MOST_FINDINGS = 5;
const DEEDS = { accept: "accepted", reject: "rejected", undo: "undone" };

export function inForce(frame, inspection) {
  const last = frame.reviews.findLast((review) => review.inspection === inspection);
  return last?.action === "undo" ? undefined : last;
}

export function deed({ action, label, text, by }) {
  return `${DEEDS[action]}${label || text ? ` as ${label ?? text}` : ""} by ${by}`;
}

function expected(expect) {
  const text = (value) => {
    const whole = typeof value === "string" ? value : JSON.stringify(value);
    return typeof value === "object" && whole.length > 80
      ? `${Object.keys(value).length} entries`
      : whole;
  };
  const lines = Object.entries(expect).map(([key, value]) =>
    h(
      "div",
      {},
      !["label", "text"].includes(key) && `${key}: `,
      h("b", {}, key === "text" ? text(value).replaceAll("|", "\n") : text(value)),
    ),
  );
  return lines.length > 0 && [h("dt", {}, "Expected"), h("dd", {}, lines)];
}

function seen(findings) {
  const loud = findings.filter((it) => it.outcome && it.outcome !== "pass");
  const shown = (findings.length > MOST_FINDINGS && loud.length ? loud : findings).slice(
    0,
    MOST_FINDINGS,
  );
  const lines = shown.map(({ ref, text, label, confidence }) =>
    h(
      "div.finding",
      {},
      h("span", {}, [ref, text ?? label].filter(Boolean).join(" ")),
      confidence !== null && [
        h("progress", { value: confidence }),
        h("small", {}, format.percent(confidence)),
      ],
    ),
  );
  const more = findings.length - shown.length;
  return (
    lines.length > 0 && [
      h("dt", {}, "Seen"),
      h("dd", {}, lines, more > 0 && h("small", {}, `and ${more} more`)),
    ]
  );
}

export function verdictDetails(frame, verdict) {
  const reviews = frame.reviews.filter((review) => review.inspection === verdict.inspection);
  return [
    h(
      "header",
      {},
      chip(verdict.outcome),
      h("h3", {}, verdict.inspection),
      h("code", {}, verdict.reason),
    ),
    verdict.summary && h("p", {}, verdict.summary),
    h(
      "dl",
      {},
      expected(verdict.expect),
      seen(verdict.findings),
      verdict.model && [h("dt", {}, "Model"), h("dd", {}, format.model(verdict.model))],
    ),
    reviews.map((it) => h(`p.deed.${it.action}`, {}, `${format.time(it.at)} ${deed(it)}`)),
  ];
}
