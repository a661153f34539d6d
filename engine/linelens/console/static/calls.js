// Steps through the calls of one verdict. Nothing is sent until the last has its answer.

import { Lens } from "./canvas.js";
import { h } from "./dom.js";
import { boardMap, callName, enlarged } from "./parts.js";

const WORDS = { true: "defect", false: "false call" };

export class Calls {
  /** `review` is the decision in force, if there is one. */
  constructor(verdict, scene, guide, review) {
    Object.assign(this, { verdict, scene, guide, review, list: guide.calls });
    this.key = `calls-${verdict.id}`;
    const given = review?.calls?.map((it) => [it.finding, it.confirmed]);
    // They outlast a reload, and a look at another page.
    this.answers = new Map(given ?? JSON.parse(sessionStorage[this.key] ?? "[]"));
    for (const { finding } of this.list) {
      const said = review?.boards?.[verdict.findings[finding].measurements.board];
      if (said && !this.answers.has(finding)) this.answers.set(finding, said === "fail");
    }
    this.goTo(
      Math.max(
        this.list.findIndex((it) => !this.answers.has(it.finding)),
        0,
      ),
    );
  }

  goTo(index) {
    if (this.list[index]) Object.assign(this, { index, lens: new Lens(true) });
  }

  get complete() {
    return this.list.every((it) => this.answers.has(it.finding));
  }

  get anyConfirmed() {
    return [...this.answers.values()].includes(true);
  }

  /** False if the frame was stopped for something else too, such as a board that is cut off. */
  get tellAll() {
    const { findings, reason } = this.verdict;
    return this.list.some((it) => findings[it.finding].label === reason);
  }

  get decided() {
    return [...this.answers].map(([finding, confirmed]) => ({ finding, confirmed }));
  }

  answer(confirmed) {
    this.answers.set(this.list[this.index].finding, confirmed);
    sessionStorage[this.key] = JSON.stringify([...this.answers]);
    this.goTo(this.list.findIndex((it) => !this.answers.has(it.finding)));
  }

  takeBack() {
    const last = [...this.answers.keys()].at(-1);
    this.answers.delete(last);
    sessionStorage[this.key] = JSON.stringify([...this.answers]);
    this.goTo(this.list.findIndex((it) => it.finding === last));
  }

  forget() {
    sessionStorage.removeItem(this.key);
  }

  pictures() {
    return enlarged(this.verdict, this.scene, this.guide, this.list[this.index], this.lens);
  }

  /** `choose` is called with the index of a call that is picked from the list. */
  panel(choose) {
    const { verdict, answers, index, list } = this;
    const outcomeOf = ({ finding }) =>
      answers.has(finding) ? (answers.get(finding) ? "fail" : "pass") : "review";
    const marks = list.map((call, at) => ({
      call,
      outcome: outcomeOf(call),
      loud: at === index,
      crossed: at === index,
    }));
    const item = (call, at) =>
      h(
        `button.${outcomeOf(call)}-call`,
        { "aria-current": at === index && "true", onclick: () => choose(at) },
        h("span", {}, callName(verdict.findings[call.finding])),
        h("small", {}, WORDS[answers.get(call.finding)]),
      );
    return h(
      "section.card.calls",
      {},
      h("small", {}, `Call ${index + 1} of ${list.length}`),
      h("h2.call", {}, callName(verdict.findings[list[index].finding])),
      boardMap(verdict, this.scene, this.guide, marks),
      list.length > 1 && h("div.call-list", {}, list.map(item)),
    );
  }
}
