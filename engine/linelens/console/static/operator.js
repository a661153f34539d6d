// Who is at the console. The name that is shown is the name that is recorded.

import { post } from "./api.js";
import { ask, h, note } from "./dom.js";
import { feed, follow } from "./feed.js";

const button = document.querySelector("#operator");

/** Null until someone has logged in or, where there is no login, given a name. */
export let operator = null;

const ROLES = ["viewer", "operator", "engineer", "admin"];

/** Whether whoever is here has this role or a higher one. Pages offer only what they may do. */
export const may = (role) => ROLES.indexOf(feed.line?.role) >= ROLES.indexOf(role);

// Another tab may log in as someone else, or give another name.
function show() {
  const user = feed.line?.user;
  operator = user ?? localStorage.operator ?? null;
  button.textContent = user ? `Log out ${user}` : (operator ?? "Give your name");
}

async function askName() {
  const rules = { required: true, maxlength: 64, pattern: ".*\\S.*", autofocus: true };
  const content = [
    h("label", {}, "Your name", h("input", { name: "name", ...rules })),
    note("It is recorded with what you decide."),
  ];
  const answer = await ask("Who is at the console?", content, [["ok", "Go on", "primary"]]);
  if (answer) localStorage.operator = answer.name.trim();
  show();
}

/** Resolves with the operator's name, or with null if they give none. */
export async function named() {
  if (!operator) await askName();
  return operator;
}

export function postAs(by, path, body = {}, options) {
  const headers = { "x-operator": encodeURIComponent(by) };
  return post(path, { ...body, by }, { ...options, headers });
}

/** Posts in the operator's name. Resolves with null if they give none. */
export async function act(path, body, options) {
  const by = await named();
  return by && postAs(by, path, body, options);
}

button.onclick = async () => {
  if (!feed.line?.user) return askName();
  await post("logout");
  location.replace("login");
};
addEventListener("storage", show);
follow(show);
