// Who may log in, and one's own password.

import { get, post } from "../api.js";
import { ask, card, fill, h, note, row, select, table, toast } from "../dom.js";
import { feed } from "../feed.js";
import { act } from "../operator.js";

const ROLES = [
  ["viewer", "Viewer: looks"],
  ["operator", "Operator: also reviews, and changes product"],
  ["engineer", "Engineer: also sets up, and changes models"],
  ["admin", "Admin: also manages users and backups"],
];
const SHORTEST = 8;
const field = (text, attributes) =>
  h("label", {}, text, h("input", { required: true, ...attributes }));

function newPassword() {
  const rules = { type: "password", autocomplete: "new-password", minlength: SHORTEST };
  const oninput = ({ target: { form } }) =>
    form.again.setCustomValidity(form.again.value === form.password.value ? "" : "They differ.");
  return [
    field(`Password, of ${SHORTEST} characters or more`, { name: "password", oninput, ...rules }),
    field("The same again", { name: "again", oninput, ...rules }),
  ];
}

async function addUser(first) {
  const content = [
    first && note("The first user is an admin. From then on, people and programs must log in."),
    field("Name", { name: "name", maxlength: 64, pattern: "[^:]+", autocomplete: "off" }),
    !first && h("label", {}, "Role", select("role", ROLES, "operator")),
    newPassword(),
  ];
  const given = await ask("Add a user", content, [["ok", "Add", "primary"]]);
  if (!given) return null;
  const { name, password, role = "admin" } = given;
  return (first ? post : act)("users", { name: name.trim(), password, role });
}

async function setPassword(name) {
  const given = await ask(`A new password for ${name}`, newPassword(), [["ok", "Set", "primary"]]);
  return given && act("users/change", { name, password: given.password });
}

async function remove(name) {
  const text = h("p", {}, "They are logged out at once. What they did stays on record.");
  const sure = await ask(`Remove ${name}?`, text, [["ok", "Remove", "fail"]]);
  return sure && act("users/remove", { name });
}

export function usersCard() {
  const list = h("div.stack");
  const doing = (work) => async (event) => {
    const done = await work(event).finally(refresh);
    if (done) toast(done.message);
  };
  const button = (text, work) => h("button", { onclick: doing(work) }, text);

  function line({ name, role, configured }) {
    const change = doing(({ target }) => act("users/change", { name, role: target.value }));
    const roles = Object.assign(select("role", ROLES, role, change), {
      ariaLabel: `Role of ${name}`,
    });
    const buttons = configured
      ? h("small", {}, "named in the configuration")
      : [button("Set password", () => setPassword(name)), button("Remove", () => remove(name))];
    return row([name, roles, h("div.buttons", {}, buttons)]);
  }

  async function refresh() {
    const users = await get("users").catch((error) => {
      if (error.reason !== "not-allowed") throw error; // They have just given up their own role.
    });
    if (!users) return;
    fill(
      list,
      users.length
        ? table(["Name", "Role", ""], users.map(line))
        : note("There is no login, so whoever can reach the console may do everything."),
      h(
        "div.bar",
        {},
        button("Add a user", () => addUser(!users.length)),
      ),
    );
  }

  refresh();
  return card("Users", list);
}

export function passwordCard() {
  async function onclick() {
    const old = { name: "old", type: "password", autocomplete: "current-password" };
    const content = [field("Your present password", old), newPassword()];
    const given = await ask("Change your password", content, [["ok", "Change", "primary"]]);
    if (given) toast((await act("password", { old: given.old, password: given.password })).message);
  }
  const { user, role } = feed.line;
  return card(
    "Your login",
    note(`You are ${user}, with the role ${role}.`),
    h("div.bar", {}, h("button", { onclick }, "Change password")),
  );
}
