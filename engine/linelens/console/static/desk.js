// Shows one frame, and takes an operator's decision on it.

import { get, pause } from "./api.js";
import { Calls } from "./calls.js";
import { boardName, confirmOverruling, send } from "./deciding.js";
import { ask, fill, h, keyed, note, onKeys, toast } from "./dom.js";
import { every } from "./feed.js";
import { may } from "./operator.js";
import { boardList } from "./panel.js";
import * as truth from "./truth.js";
import { deed, frameHeading, inForce, verdictDetails } from "./verdicts.js";
import { Viewer } from "./viewer.js";

// The second half of a double press must not decide what nobody has seen. Nor must a finger that
// was on its way when the frame changed by itself.
const GLANCE_MS = 200;
const SURPRISE_MS = 1000;
const MODELS_MS = 10000;
const URGENCY = ["pass", "error", "fail", "review"];

export class Desk {
  frame = null;
  models = [];
  lastLabels = new Map();
  busy = false;

  /**
   * `page.decided(frame, inspection)` follows each decision, and `page.overtaken()` one that
   * someone else made first. `page.undoing()` gives the `name` and the `act` of Undo, if any.
   * `page.locked(busy)`, if there is one, turns the page's own buttons off and on with the desk's.
   */
  constructor(page, signal) {
    Object.assign(this, { page, viewer: new Viewer(signal) });
    [this.panel, this.actions] = [h("aside"), h("div.actions")];
    this.element = h("div.desk", {}, this.viewer.element, this.panel, this.actions);
    const press = (key) => () => this.element.querySelector(`[data-key="${key}"]`)?.click();
    const keys = Object.fromEntries([..."arlsuwx123456789"].map((key) => [key, press(key)]));
    for (const [, key, action] of this.viewer.tools) keys[key.toLowerCase()] = action;
    const step = (by) => () => this.step(by);
    onKeys({ ...keys, "=": keys["+"], arrowdown: step(1), arrowup: step(-1) }, signal);
    every(MODELS_MS, signal, async () => {
      const before = JSON.stringify(this.labels);
      this.models = await get("models");
      if (!this.hasModels || before !== JSON.stringify(this.labels)) this.showActions();
      this.hasModels = true;
    });
  }

  /** Runs `work` with the buttons off, unless other work is running. */
  async guarded(work) {
    if (this.busy) return;
    this.lock(true);
    try {
      await work().catch((error) => {
        if (error.reason !== "conflict") throw error;
        toast(error.message, "warning");
        return this.page.overtaken();
      });
    } finally {
      this.lock(false);
    }
  }

  lock(busy) {
    this.busy = busy;
    this.page.locked?.(busy);
    this.showActions();
  }

  /** Call it within `guarded`. */
  async show(frame, { inspection, unasked } = {}) {
    const scene = await this.viewer.fetch(frame);
    Object.assign(this, { frame, scene });
    const settled = ({ inspection: name, boards = [] }) => {
      const review = inForce(frame, name);
      const waits = (it) => ["fail", "review"].includes(it.outcome) && !review.boards?.[it.board];
      return review && !boards.some(waits);
    };
    const urgency = (it) => (settled(it) ? -1 : URGENCY.indexOf(it.outcome));
    const first = frame.verdicts.reduce((most, it) => (urgency(it) > urgency(most) ? it : most));
    this.choose(frame.verdicts.find((it) => it.inspection === inspection) ?? first);
    await pause(unasked ? SURPRISE_MS : GLANCE_MS);
  }

  clear(...message) {
    this.viewer.say(message);
    if (this.frame === null && this.actions.firstChild) return;
    this.frame = this.calls = null;
    fill(this.panel);
    this.showActions();
  }

  /** Whether asking again may bring a picture that is lacking. */
  get lacksPictures() {
    return this.frame && (this.scene.incomplete || this.frame.picture_is_coming);
  }

  choose(verdict) {
    const guide = this.scene.guides.find((it) => it.inspection === verdict.inspection);
    const review = inForce(this.frame, verdict.inspection);
    const calls =
      guide && this.scene.views.size ? new Calls(verdict, this.scene, guide, review) : null;
    Object.assign(this, { verdict, review, calls, label: undefined });
    this.whole = !calls || (!review && calls.complete && !calls.tellAll);
    this.render();
  }

  step(by) {
    if (!this.frame || this.busy) return;
    const { verdicts } = this.frame;
    if (this.calls?.list[this.calls.index + by]) return this.goToCall(this.calls.index + by);
    const next = verdicts[verdicts.indexOf(this.verdict) + by];
    if (next) this.choose(next);
  }

  goToCall(index) {
    this.calls.goTo(index);
    this.whole = false;
    this.render();
  }

  get model() {
    const { station, inspection } = this.verdict ?? {};
    return this.models.find((it) =>
      it.inspections.some(([s, , i]) => s === station && i === inspection),
    );
  }

  /** In an order that does not change from frame to frame, so that fingers can learn it. */
  get labels() {
    const { model, verdict } = this;
    if (this.calls || model?.learns_from !== "classes") return [];
    const unknown = verdict.reason === "bad-expect" && verdict.expect.label;
    const all = [...model.labels, ...model.new_labels, unknown && String(unknown), this.label];
    return [...new Set(all.filter(Boolean))];
  }

  /** Why this cannot be accepted. */
  get barred() {
    const { outcome, reason, challenge } = this.verdict;
    if (reason === "bad-expect" && this.labels.length)
      return "It was not inspected, so it cannot be accepted. Give it its class, for the next retrain.";
    if (outcome === "error") return "It was not inspected, so it cannot be accepted.";
    if (challenge) return "A known-bad board cannot be accepted.";
    const failed = [...this.scene.views.values()].includes(undefined);
    return failed && "A picture did not load, so it cannot be accepted. Trying again.";
  }

  async decide(action, stated = {}) {
    const { frame, verdict, review, calls } = this;
    const name = boardName(frame);
    if (review && !(await confirmOverruling(name, review, action))) return;
    if (action === "accept" && ![...this.scene.views.values()].some(Boolean)) {
      const text = h(
        "p.warning",
        {},
        "There is no picture. Accept only a board that you have seen.",
      );
      if (!(await ask(`Accept ${name}?`, text, [["yes", "I have seen it", "pass"]]))) return;
    }
    const { inspection } = verdict;
    const body = { inspection, action, revision: frame.reviews.length, overrule: Boolean(review) };
    if (calls && !review) body.calls = calls.decided;
    const after = await send(frame.row, name, { ...body, ...stated });
    if (!after) return;
    calls?.forget();
    const said = `${name} ${deed(after.reviews[body.revision])}`;
    const held = action === "accept" && after.outcome !== "pass";
    toast(held ? `${said}, but the frame is still ${after.outcome}` : said);
    if (stated.label && this.model) {
      const { labels, new_labels: added, model } = this.model;
      if (![...labels, ...added].includes(stated.label)) added.push(stated.label);
      this.lastLabels.set(model, stated.label);
    }
    await this.page.decided(after, inspection);
  }

  /** Its neighbours stay as they are. */
  async decideBoard(board, action) {
    const { frame, verdict, review } = this;
    const [name, { inspection }] = [boardName(frame), verdict];
    const overrule = action === "accept" && review?.boards?.[board] === "fail";
    const last = frame.reviews.findLast((it) => it.action === "reject" && (it.board ?? board) === board);
    if (overrule && !(await confirmOverruling(name, last, action))) return;
    const body = { inspection, action, board, overrule, revision: frame.reviews.length };
    const after = await send(frame.row, name, body);
    if (!after) return;
    toast(`${name}: ${deed(after.reviews[body.revision])}`);
    await this.page.decided(after, inspection);
  }

  /** A panel's boards, each with what can be decided on it under the chosen inspection. */
  boardsCard() {
    const { frame, verdict, review, scene } = this;
    const seen = scene.views.size > 0 && [...scene.views.values()].every(Boolean);
    const choices = ({ board }) => {
      const given = verdict.boards?.[board - 1].outcome ?? "skipped";
      const said = review?.boards?.[board];
      const button = (text, action) =>
        h("button", { onclick: () => this.guarded(() => this.decideBoard(board, action)) }, text);
      const acceptable = seen && !verdict.challenge && given !== "error";
      return (
        given !== "skipped" &&
        h(
          "span.buttons",
          {},
          acceptable && (said ?? given) !== "pass" && button("Accept", "accept"),
          said !== "fail" && button("Reject", "reject"),
        )
      );
    };
    return frame.boards.length > 0 && h("section.card", {}, boardList(frame.boards, choices));
  }

  async decideWhole(action) {
    const { frame, verdict, label } = this;
    if (!label || (await truth.agrees(frame, verdict, label, action)))
      await this.decide(action, { label });
  }

  async answerCall(confirmed) {
    const { calls } = this;
    calls.answer(confirmed);
    if (calls.complete && calls.anyConfirmed) return this.decide("reject");
    if (calls.complete && calls.tellAll) return this.decide("accept");
    this.whole = calls.complete;
    this.render();
    await pause(GLANCE_MS);
  }

  /** Where a label is expected, the true one settles the outcome. Elsewhere the operator does. */
  async relabel(label) {
    if (this.verdict.expect.label == null)
      return void (this.label = label === this.label ? undefined : label);
    const { passes } = await truth.check(this.frame, this.verdict, label);
    await this.decide(passes && !this.barred ? "accept" : "reject", { label });
  }

  async askForTruth() {
    const { frame, verdict } = this;
    if (this.model.learns_from === "text") {
      const answer = await truth.askForText(frame, verdict, !this.barred);
      return answer && this.decide(answer.action, { text: answer.text });
    }
    const found = await truth.askForLabel(frame, verdict, this.labels);
    if (found && found.truth !== this.label) await this.relabel(found.truth);
  }

  render() {
    const { frame, verdict, calls, whole } = this;
    const toggle = () => ((this.whole = !whole), this.render());
    const tool =
      calls && keyed(whole ? "The call" : "Whole board", "W", toggle, { "data-key": "w" });
    this.viewer.show(frame, verdict, this.scene, whole ? null : calls, tool);
    const card = (it) => {
      const attributes = {
        class: frame.verdicts.length > 1 && it === verdict && "chosen",
        "aria-label": it.inspection,
        onclick: () => it !== verdict && !this.busy && this.choose(it),
      };
      return h("section.card.verdict", attributes, verdictDetails(frame, it));
    };
    fill(
      this.panel,
      frameHeading(frame),
      this.barred && h("p.warning", {}, this.barred),
      calls && !calls.tellAll && h("p.warning", {}, verdict.summary),
      frame.small && note("Only a small picture is kept of this frame."),
      calls?.panel((index) => this.busy || this.goToCall(index)),
      this.boardsCard(),
      frame.verdicts.map(card),
    );
    this.panel
      .querySelector(".call-list [aria-current], .verdict.chosen")
      ?.scrollIntoView({ block: "nearest" });
    this.showActions();
  }

  showActions() {
    const button = (text, key, work, kind, off) =>
      keyed(text, key, () => this.guarded(work), {
        class: kind,
        "data-key": key.toLowerCase(),
        disabled: Boolean(this.busy || off),
      });
    const midway = this.calls?.answers.size > 0 && !this.review;
    const takeBack = async () => (this.calls.takeBack(), this.goToCall(this.calls.index));
    const undoing = midway ? { name: "last call", act: takeBack } : this.page.undoing();
    const undo = button(`Undo ${undoing?.name ?? ""}`.trim(), "U", undoing?.act, "undo", !undoing);
    fill(this.actions, may("operator") && [this.frame && this.choices(button), undo]);
  }

  choices(button) {
    const { calls, barred, label, review } = this;
    if (calls && !review && !(calls.complete && this.whole)) {
      const off = this.whole;
      return [
        button("False call", "A", () => this.answerCall(false), "pass", barred || off),
        button("Defect", "R", () => this.answerCall(true), "fail", off),
        button(this.verdict.boards ? "Reject all called" : "Reject board", "X", () => this.decide("reject")),
      ];
    }
    // What is decided already has no keys.
    const key = (letter) => (review ? "" : letter);
    const relabel = (text, letter, to) =>
      button(text, key(letter), () => this.relabel(to), to === label && "chosen");
    const labels = this.labels.map((it, index) => relabel(it, index < 9 ? `${index + 1}` : "", it));
    const last = !calls && this.lastLabels.get(this.model?.model);
    if (last) labels.push(relabel(`${last} again`, "S", last));
    const verb = (text) =>
      `${review ? `Overrule: ${text.toLowerCase()}` : text}${label ? ` as ${label}` : ""}`;
    const defect = !review && calls?.anyConfirmed;
    return [
      labels.length > 0 && h("div.labels", { role: "group", "aria-label": "Relabel as" }, labels),
      button(
        verb("Accept"),
        key("A"),
        () => this.decideWhole("accept"),
        !review && "pass",
        barred || defect,
      ),
      button(verb("Reject"), key("R"), () => this.decideWhole("reject"), !review && "fail"),
      !calls && this.model?.learns_from && button("Relabel", key("L"), () => this.askForTruth()),
    ];
  }
}
