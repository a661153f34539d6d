// Shows one frame, and takes an operator's decision on it.

import { get } from "./api.js";
import { ask, chip, fill, h, link, note, onKeys, tags, toast } from "./dom.js";
import * as format from "./format.js";
import { act } from "./operator.js";
import { Lens, pictures } from "./picture.js";
import { deed, inForce, verdictDetails } from "./verdicts.js";

// The second half of a double press must not decide a frame that nobody has seen.
const GLANCE_MS = 200;
const URGENCY = ["pass", "error", "fail", "review"];
const folded = (label) =>
  label
    .toLowerCase()
    .replace(/[\s_-]+/g, " ")
    .trim();

export const keyed = (text, key, onclick, attributes) =>
  h("button", { onclick, ...attributes }, text, h("kbd", { "aria-hidden": "true" }, key));

export class Desk {
  frame = null;
  models = [];
  lens = new Lens();
  busy = true;

  /** `decided` is called with the frame and the inspection, after each decision. */
  constructor(decided, undo, signal) {
    Object.assign(this, { decided, undo });
    [this.viewer, this.panel, this.actions] = ["div.viewer", "aside", "div.actions"].map((tag) =>
      h(tag),
    );
    this.element = h("div.desk", {}, this.viewer, this.panel, this.actions);
    const zoom = (factor) => () => this.lens.change({ zoom: this.lens.zoom * factor });
    const marks = () => this.lens.change({ marks: !this.lens.marks });
    const tools = [
      ["Zoom in", "+", zoom(2)],
      ["Zoom out", "-", zoom(0.5)],
      ["Fit", "0", zoom(0)],
      ["Boxes", "B", marks],
    ];
    this.tools = h(
      "div.tools",
      {},
      tools.map((tool) => keyed(...tool)),
    );
    const press = (key) => () => this.element.querySelector(`[data-key="${key}"]`)?.click();
    const keys = Object.fromEntries([..."arlsu123456789"].map((key) => [key, press(key)]));
    const step = (by) => () =>
      this.choose(this.frame?.verdicts[this.frame.verdicts.indexOf(this.verdict) + by]);
    for (const [, key, action] of tools) keys[key.toLowerCase()] = action;
    onKeys({ ...keys, "=": zoom(2), arrowdown: step(1), arrowup: step(-1) }, signal);
    this.loadModels();
  }

  async loadModels() {
    this.models = await get("models");
    this.render();
  }

  async show(frame) {
    if (frame.row !== this.frame?.row) {
      this.lock(true);
      const lens = new Lens();
      fill(this.viewer, await pictures(frame, lens), frame.views.length > 0 && this.tools);
      this.lens = lens;
    }
    this.frame = frame;
    const urgency = (it) => (inForce(frame, it.inspection) ? -1 : URGENCY.indexOf(it.outcome));
    this.choose(frame.verdicts.reduce((most, it) => (urgency(it) > urgency(most) ? it : most)));
    await new Promise((done) => setTimeout(done, GLANCE_MS));
    if (this.frame === frame) this.lock(false);
  }

  clear(...message) {
    this.frame = null;
    fill(this.viewer, h("div.empty", {}, message));
    this.lock(false);
  }

  choose(verdict) {
    if (!verdict) return;
    [this.verdict, this.label] = [verdict, undefined];
    this.render();
  }

  lock(busy) {
    this.busy = busy;
    this.render();
  }

  get model() {
    const { station, inspection } = this.verdict;
    return this.models.find((it) =>
      it.inspections.some(([s, , i]) => s === station && i === inspection),
    );
  }

  /** Why this cannot be accepted. The engine refuses it too. */
  get barred() {
    if (this.verdict.outcome === "error") return "It was not inspected, so it cannot be accepted.";
    return this.verdict.challenge && "A known-bad board cannot be accepted.";
  }

  /** Runs `work` with the buttons off. If someone else was quicker, shows what they decided. */
  async guarded(work) {
    if (this.busy) return;
    this.lock(true);
    try {
      await work();
    } catch (error) {
      toast(error.message, true);
      if (error.reason === "conflict" && this.frame)
        await this.show(await get(`frames/${this.frame.row}`));
    } finally {
      this.lock(false);
    }
  }

  decide(action, truth = { label: this.label }) {
    return this.guarded(async () => {
      const { inspection, serial, frame: id } = this.verdict;
      const body = { inspection, action, revision: this.frame.reviews.length, ...truth };
      const frame = await act(`frames/${this.frame.row}/review`, body);
      if (!frame) return;
      const held = action === "accept" && frame.outcome !== "pass";
      const said = `${serial || id} ${deed(frame.reviews.at(-1))}`;
      toast(held ? `${said}, but the frame is still ${frame.outcome}` : said);
      if (truth.label && this.model) {
        if (!this.labels.includes(truth.label)) this.model.new_labels.push(truth.label);
        this.model.lastLabel = truth.label;
      }
      await this.decided(frame, inspection);
    });
  }

  /** Where a label is expected, the true one settles the outcome. Elsewhere the operator does. */
  relabel(label) {
    const expected = this.verdict.expect.label;
    if (typeof expected === "string") {
      return this.decide(folded(label) === folded(expected) && !this.barred ? "accept" : "reject", {
        label,
      });
    }
    this.label = label === this.label ? undefined : label;
    this.render();
  }

  async askForTruth() {
    const isText = this.model?.learns_from === "text";
    const value = isText
      ? this.verdict.findings
          .map((it) => it.text)
          .filter(Boolean)
          .join("|")
      : "";
    const input = h("input", {
      name: "truth",
      value,
      list: "labels",
      required: true,
      autofocus: true,
      autocomplete: "off",
      autocapitalize: "off",
    });
    const content = [
      h(
        "label",
        {},
        isText ? "What it truly reads, with | between lines" : "What it truly is, known or new",
        input,
      ),
      h(
        "datalist",
        { id: "labels" },
        this.labels.map((label) => h("option", { value: label })),
      ),
    ];
    const choices = isText
      ? [["reject", "Reject", "fail"], ...(this.barred ? [] : [["accept", "Accept", "pass"]])]
      : [["label", "Relabel", "primary"]];
    const answer = await ask("Relabel", content, choices);
    if (answer)
      await (isText
        ? this.decide(answer.choice, { text: answer.truth })
        : this.relabel(answer.truth.trim()));
  }

  /** In an order that does not change from frame to frame, so that fingers can learn it. */
  get labels() {
    const { model } = this;
    return model?.learns_from === "classes" ? [...model.labels, ...model.new_labels] : [];
  }

  render() {
    const button = (text, key, onclick, kind, off) =>
      keyed(text, key, onclick, {
        class: kind,
        "data-key": key.toLowerCase(),
        disabled: Boolean(this.busy || off),
      });
    const undo = button(
      "Undo",
      "U",
      () => this.guarded(() => this.undo.act(this)),
      "",
      !this.undo.possible(this),
    );
    if (!this.frame) return (fill(this.panel), fill(this.actions, undo));
    const suffix = this.label ? ` as ${this.label}` : "";
    const labels = [...new Set([...this.labels, this.label].filter(Boolean))].map((label, index) =>
      button(
        label,
        index < 9 ? `${index + 1}` : "",
        () => this.relabel(label),
        label === this.label && "chosen",
      ),
    );
    const last = this.model?.lastLabel;
    if (last) labels.push(button(`${last} again`, "S", () => this.relabel(last)));
    fill(
      this.panel,
      this.heading(),
      this.frame.verdicts.map((it) => this.verdictCard(it)),
      this.barred && note(this.barred),
    );
    fill(
      this.actions,
      labels.length > 0 && h("div.labels", { role: "group", "aria-label": "Relabel as" }, labels),
      button(`Accept${suffix}`, "A", () => this.decide("accept"), "pass", this.barred),
      button(`Reject${suffix}`, "R", () => this.decide("reject"), "fail"),
      this.model?.learns_from && button("Relabel", "L", () => this.askForTruth()),
      undo,
    );
  }

  heading() {
    const { station, serial, frame: id, site, attempt, recipe, decided_at: at } = this.verdict;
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
      h("h2", {}, serial ? link("board", { serial }, serial) : id, chip(this.frame.outcome)),
      note(facts.filter(Boolean).join(" · "), tags(this.verdict)),
    );
  }

  verdictCard(verdict) {
    const chosen = this.frame.verdicts.length > 1 && verdict === this.verdict;
    const attributes = {
      class: chosen && "chosen",
      "aria-label": verdict.inspection,
      onclick: () => verdict !== this.verdict && this.choose(verdict),
    };
    return h("section.card.verdict", attributes, verdictDetails(this.frame, verdict));
  }
}
