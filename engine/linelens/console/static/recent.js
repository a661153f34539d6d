// The operator's latest decisions that still stand. The engine keeps them, so a reload loses none.

import { get } from "./api.js";
import { boardName } from "./deciding.js";
import { ask, h, link, note, row, table } from "./dom.js";
import * as format from "./format.js";
import { operator } from "./operator.js";
import { deed } from "./verdicts.js";

const ROWS_REMEMBERED = 50;

export class Recent {
  list = [];
  edits = 0;
  // Two desks may share one name, and a key must not undo the other's work.
  ownRows = JSON.parse(sessionStorage.decided ?? "[]");

  async refresh() {
    const edits = this.edits;
    const list = operator ? await get("decisions", { by: operator }) : [];
    if (edits === this.edits) this.list = list;
  }

  /** What the key undoes. */
  get last() {
    const mine = this.list.filter((it) => it.review.by === operator);
    return mine.find((it) => this.ownRows.includes(it.row));
  }

  /** After a decision or an undo, at once, so that the key never reaches past it. */
  note(frame, inspection) {
    const { row, outcome } = frame;
    const now = { row, outcome, revision: frame.reviews.length, name: boardName(frame) };
    const review = frame.in_force.find((it) => it.inspection === inspection);
    const others = this.list
      .filter((it) => it.row !== row || it.inspection !== inspection)
      .map((it) => (it.row === row ? { ...it, ...now } : it));
    this.list = review ? [{ ...now, inspection, review }, ...others] : others;
    this.ownRows = [row, ...this.ownRows].slice(0, ROWS_REMEMBERED);
    sessionStorage.decided = JSON.stringify(this.ownRows);
    this.edits += 1;
  }

  /** Resolves with the one that is to be undone, if any. */
  async choose() {
    await this.refresh();
    const { list } = this;
    const line = ({ row: number, name, review }, index) =>
      row([
        format.time(review.at),
        link("frame", { row: number }, name),
        h("div.wraps", {}, `${review.station}: ${deed(review)}`),
        h("button", { value: index, "aria-label": `Undo ${name}` }, "Undo"),
      ]);
    const content = list.length
      ? table(["Time", "Board", "", ""], list.map(line))
      : note("None yet.");
    const answer = await ask("Recent decisions", content, [], "wide");
    return answer && list[answer.choice];
  }
}
