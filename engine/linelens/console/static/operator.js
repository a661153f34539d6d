// Who is at the console. With no login, they give a name once.

import { get, post } from "./api.js";
import { ask, h, note } from "./dom.js";

const button = document.querySelector("#operator");
const session = get("session").catch(() => ({ user: null }));

async function show() {
  const { user } = await session;
  button.textContent = user ? `Log out ${user}` : (localStorage.operator ?? "Give your name");
}

async function askName() {
  const input = h("input", {
    name: "name",
    required: true,
    maxlength: 64,
    pattern: ".*\\S.*",
    autofocus: true,
  });
  const content = [
    h("label", {}, "Your name", input),
    note("It is recorded with what you decide."),
  ];
  const answer = await ask("Who is at the console?", content, [["ok", "Go on", "primary"]]);
  if (answer) localStorage.operator = answer.name.trim();
  show();
}

/** Posts in the operator's name. Resolves with null if they give none. */
export async function act(path, body = {}) {
  if ((await session).user) return post(path, body);
  if (!localStorage.operator) await askName();
  return localStorage.operator ? post(path, { ...body, by: localStorage.operator }) : null;
}

button.onclick = async () => {
  if (!(await session).user) return askName();
  await post("logout");
  location.replace("login");
};
show();
