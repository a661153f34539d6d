// A verdict in words: what was expected, what was seen, and what operators made of it.

import { chip, h, link, note, tags } from "./dom.js";
import * as format from "./format.js";

const MOST_FINDINGS = 5;
const DEEDS = { accept: "accepted", reject: "rejected", undo: "undone" };

export const inForce = (frame, inspection) =>
  frame.in_force.find((it) => it.inspection === inspection);

export function deed({ action, label, text, by, calls, board }) {
  if (board) return `board ${board} ${DEEDS[action]} by ${by}`;
  const defects = calls?.filter((it) => it.confirmed).map((it) => it.ref ?? it.label) ?? [];
  if (defects.length) return `rejected for ${defects.join(", ")} by ${by}`;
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

export function frameHeading(frame, title) {
  const [verdict] = frame.verdicts;
  const { station, serial, frame: id, site, attempt, recipe, decided_at: at } = verdict;
  const facts = [
    station,
    recipe !== "default" && recipe,
    site,
    attempt && `attempt ${attempt}`,
    serial && id,
    format.time(at),
  ];
  return h(
    "div.heading",
    {},
    h("h2", {}, title ?? (serial ? link("board", { serial }, serial) : id), chip(frame.outcome)),
    note(facts.filter(Boolean).join(" · "), tags(verdict)),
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
      Object.keys(verdict.settings ?? {}).length > 0 && [
        h("dt", {}, "Settings"),
        h(
          "dd",
          {},
          Object.entries(verdict.settings).map(([key, it]) =>
            h("div", {}, `${key} = ${JSON.stringify(it)}`),
          ),
        ),
      ],
    ),
    reviews.map((it) => h(`p.deed.${it.action}`, {}, `${format.time(it.at)} ${deed(it)}`)),
  ];
}
