// Sends a decision, and finds out what became of it when no answer comes.

import { get, pause } from "./api.js";
import { ask, h, toast } from "./dom.js";
import { named, postAs } from "./operator.js";
import { deed } from "./verdicts.js";

const PATIENCE_MS = 4000;
const RETRY_MS = 300;
const GIVE_UP_MS = 30000;

export function boardName({ result, boards }) {
  const first = boards?.find((it) => it.serial);
  return result.serial || (first ? `panel of ${first.serial}` : result.frame);
}

/**
 * Resolves with the frame as it then stands, or with null if the operator gives no name.
 * `body` names the revision that it is meant for, so sending it again cannot decide twice.
 */
export async function send(row, name, body) {
  const by = await named();
  if (!by) return null;
  const [path, began] = [`frames/${row}`, Date.now()];
  for (let again = false; Date.now() - began < GIVE_UP_MS; again = true) {
    try {
      return await postAs(by, `${path}/review`, body, { patience: PATIENCE_MS });
    } catch (error) {
      if (error.reason !== "no-answer" && !(again && error.reason === "conflict")) throw error;
    }
    toast(`No answer yet. Finding out whether the decision on ${name} was saved.`, "warning");
    const frame = await get(path, {}, { patience: PATIENCE_MS }).catch(() => null);
    const made = frame?.reviews[body.revision];
    if (made?.by === by && made.action === body.action && made.inspection === body.inspection)
      return frame;
    if (made) throw Object.assign(new Error(`${name} was ${deed(made)}`), { reason: "conflict" });
    await pause(RETRY_MS);
  }
  throw new Error(`The decision on ${name} may or may not be saved. Look at Recent decisions.`);
}

/** Cancel has the focus and no key says yes, so that no second tap or key can do it. */
export function confirmOverruling(name, review, what) {
  const text = h(
    "p.warning",
    {},
    `${name} was ${deed(review)}, and the line may have acted on it.`,
  );
  return ask(`Overrule ${review.by}?`, text, [["yes", `Overrule and ${what}`, "primary"]]);
}

/** Resolves with the frame as it then stands, or with null. */
export async function undo({ row, name, inspection, revision, outcome }, overrule = false) {
  const frame = await send(row, name, { inspection, action: "undo", revision, overrule });
  if (!frame) return null;
  const released = outcome === "pass" && frame.outcome !== "pass" && !frame.verdicts[0].observed;
  const said = `Undone: ${name} is ${frame.outcome} again.`;
  if (released)
    toast(`${said} The line may have released ${name} already: fetch it back.`, "warning");
  else toast(said);
  return frame;
}
