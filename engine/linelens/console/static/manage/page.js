// What is done now and then. Each role sees only its own part.

import { fill } from "../dom.js";
import { feed } from "../feed.js";
import { may } from "../operator.js";
import { backupCard, productsCard } from "./archives.js";
import { studiesCard } from "./studies.js";
import { passwordCard, usersCard } from "./users.js";

export function managePage(page, _, signal) {
  fill(
    page,
    studiesCard(),
    may("engineer") && productsCard(signal),
    may("admin") && [backupCard(), usersCard()],
    feed.line.user && passwordCard(),
  );
}
