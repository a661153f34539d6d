// Asks for the line's state twice a second, and says at once when no answer comes.

import { get, pause } from "./api.js";
import { toast } from "./dom.js";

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

/** Runs `work` now, and again and again while the engine answers. The banner tells of an outage. */
export async function every(milliseconds, signal, work) {
  let told;
  while (!signal.aborted) {
    try {
      if (!feed.lost) await work();
      told = null;
    } catch (error) {
      if (error.constructor !== Error) console.error(error);
      if (error.reason !== "no-answer" && !signal.aborted && told !== (told = error.message))
        toast(told, "warning");
    }
    await pause(feed.lost ? Math.min(milliseconds, EVERY_MS) : milliseconds);
  }
}

function tell(news) {
  Object.assign(feed, news);
  for (const listener of listeners) listener();
}

async function poll() {
  try {
    if (document.hidden) return tell({ lost: "the page was hidden" });
    const line = await get("line", {}, { patience: PATIENCE_MS });
    tell({ line, lost: null, heardAt: new Date() });
    heard();
  } catch (error) {
    tell({ lost: error.message });
  } finally {
    setTimeout(poll, EVERY_MS);
  }
}

poll();
