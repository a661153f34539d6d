// The pages that plugins bring. One that is broken costs only itself.

import { get } from "./api.js";
import { h } from "./dom.js";
import { feed } from "./feed.js";

/** Each with what its module exports: `page`, and perhaps `figure`. */
export const pluginPages = [];

export function stationsOf(inspector) {
  const { stations } = feed.line;
  const uses = (name) => stations[name].scopes.some((scope) => scope.inspector === inspector);
  return Object.keys(stations).filter(uses);
}

async function load(page) {
  const folder = new URL(`plugins/${page.name}/`, document.baseURI);
  document.head.append(h("link", { rel: "stylesheet", href: `${folder}page.css` }));
  pluginPages.push({ ...(await import(`${folder}page.js`)), ...page });
}

export async function loadPlugins() {
  const pages = await get("pages").catch(() => []);
  await Promise.all(pages.map((page) => load(page).catch(console.error)));
}

/** What plugins draw of these verdicts, to stand beside the frame's pictures. */
export function pluginFigures(verdicts) {
  return pluginPages.flatMap(({ inspector, figure }) =>
    verdicts
      .filter((verdict) => verdict.inspector === inspector)
      .map((verdict) => figure?.(verdict))
      .map((drawn) => drawn && h("figure", {}, drawn)),
  );
}
