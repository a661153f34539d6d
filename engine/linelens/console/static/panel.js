// A panel's boards, each with its place, its serial and how it stands.

import { chip, h, link } from "./dom.js";

const ranked = (boards) => [
  ...boards.filter((it) => it.outcome !== "pass" || it.reason !== "ok"),
  ...boards.filter((it) => it.outcome === "pass" && it.reason === "ok"),
];

/** The board of a panel that has this serial, however it is spelt. */
export const boardWith = (frame, serial) =>
  frame.boards.find((it) => it.serial?.toUpperCase() === serial.trim().toUpperCase());

/** Those that need a look come first. `more` gives what else a board's line has. */
export function boardList(boards, more = () => null) {
  const line = (it) =>
    h(
      "li",
      { "aria-label": `Board ${it.board}` },
      h("b", {}, it.board),
      chip(it.outcome),
      it.serial && link("board", { serial: it.serial }, it.serial),
      it.reason !== "ok" && h("code", {}, it.reason),
      more(it),
    );
  return boards.length > 0 && h("ul.panel", { "aria-label": "Boards" }, ranked(boards).map(line));
}

/** From a flat result. */
export function stoppedBoards({ boards }) {
  const numbers = [...(boards ?? "")].flatMap((code, at) => ("234".includes(code) ? [at + 1] : []));
  return numbers.length > 0 && `${numbers.length > 1 ? "boards" : "board"} ${numbers.join(", ")}`;
}
