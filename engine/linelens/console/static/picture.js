// A frame's views: fetching them, and showing them side by side with the findings drawn over them.

import { query, request } from "./api.js";
import { figure } from "./canvas.js";
import { h } from "./dom.js";
import { feed } from "./feed.js";
import { pluginFigures } from "./plugins.js";

export const isCall = ({ outcome }) => outcome === "fail" || outcome === "review";

/** The views that a verdict's inspection looks at, or undefined if it is configured no more. */
export function viewsOf({ station, recipe, inspection }) {
  const scopes = feed.line.stations[station]?.scopes ?? [];
  return scopes.find((it) => it.recipe === recipe && it.inspection === inspection)?.views;
}

/** Each board of a panel is outlined once, by the first inspection that tells them apart. */
function boardMarks(view, verdicts) {
  const verdict = verdicts.find((it) => it.boards && viewsOf(it)?.[0] === view);
  const outcomes = ["none", "pass", "fail", "review", "error"];
  return (verdict?.boards ?? [])
    .filter((it) => it.box)
    .map(({ box, board }) => {
      const outcome = outcomes[verdict.result.boards[board - 1]];
      return { box, outcome, caption: `${board}`, loud: outcome !== "pass" };
    });
}

function marksOn(view, verdicts) {
  const marks = verdicts.flatMap((verdict) => {
    if (viewsOf(verdict)?.includes(view) === false) return [];
    const found = verdict.findings.filter((it) => it.box && (it.view ?? view) === view);
    const boxes = found.map(({ box, outcome, ref, text, label }) => {
      const caption = [ref, text ?? label].filter(Boolean).join(" ");
      return { box, outcome, caption, loud: isCall({ outcome }) };
    });
    const { outcome, inspection: caption, region } = verdict;
    if (region && !boxes.length)
      boxes.push({ box: region, outcome, caption, loud: outcome !== "pass" });
    return boxes;
  });
  return [...boardMarks(view, verdicts), ...marks.sort((a, b) => a.loud - b.loud)];
}

export const readPicture = async (response) =>
  response.status === 204
    ? null
    : {
        bitmap: await createImageBitmap(await response.blob()),
        framePixels: Number(response.headers.get("x-scale")),
        levels: response.headers.get("x-levels")?.split(" ").map(Number),
      };

/** Resolves with null if there is none, and with undefined if it could not be had. */
export function fetchPicture(path, patience) {
  return request(path, readPicture, { patience }).catch(() => undefined);
}

/** Resolves with a map from each view to what `fetchPicture` gives. */
export async function fetchViews({ row, views }, small) {
  const fetched = async (view) => [
    view,
    await fetchPicture(`frames/${row}/picture${query({ view, small })}`, small && 3000),
  ];
  return new Map(await Promise.all((row === null ? [] : views).map(fetched)));
}

export const absent = (...text) => h("figure.absent", {}, text);

/** With no `lens`, each picture is released once it is off the page. */
export function sideBySide(frame, views, lens) {
  const figures = [...views].map(([view, picture]) =>
    picture
      ? figure(view, picture, {
          marks: marksOn(view, frame.verdicts),
          lens,
          onGone: () => lens || picture.bitmap.close(),
        })
      : absent(`${view || "The picture"} cannot be shown`),
  );
  if (!figures.length) figures.push(absent(frame.no_picture ?? "No picture is kept of this frame"));
  const attributes = { "data-incomplete": [...views.values()].includes(undefined) };
  return h("div.pictures", attributes, figures, pluginFigures(frame.verdicts));
}

/** Small ones. Resolves once they can be shown. */
export const pictures = async (frame) => sideBySide(frame, await fetchViews(frame, true));
