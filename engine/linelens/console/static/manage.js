// What is done now and then. Each role sees only its own part.

import { fill } from "./dom.js";
import { feed } from "./feed.js";
import { may } from "./operator.js";
import { passwordCard, usersCard } from "./users.js";

export function managePage(page) {
  fill(page, may("admin") && usersCard(), feed.line.user && passwordCard());
}
