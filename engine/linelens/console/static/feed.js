// Asks for the line's state twice a second, and says at once when no answer comes.

import { get } from "./api.js";

const EVERY_MS = 500;
const PATIENCE_MS = 2000;
const listeners = new Set();
let heard;

/** `line` is the last that was heard; `lost` says why it is out of date. */
export const feed = {
  line: null,
  lost: null,
  heardAt: null,
  first: new Promise((it) => (heard = it)),
};

export function follow(listener, signal) {
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
  if (feed.line) listener();
}

function tell(news) {
  Object.assign(feed, news);
  for (const listener of listeners) listener();
}

async function poll() {
  try {
    if (document.hidden) return tell({ lost: "the page was hidden" });
    const line = await get("line", {}, AbortSignal.timeout(PATIENCE_MS));
    tell({ line, lost: null, heardAt: new Date() });
    heard();
  } catch (error) {
    tell({ lost: error.message });
  } finally {
    setTimeout(poll, EVERY_MS);
  }
}

poll();
