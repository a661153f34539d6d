// Requests to the engine. A refusal is thrown as an Error with its `reason`.

const PATIENCE_MS = 15000;

export function query(values) {
  const given = Object.entries(values).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** The request may have arrived all the same. */
function unanswered() {
  throw Object.assign(new Error("the engine cannot be reached"), { reason: "no-answer" });
}

/** Resolves with what `read` makes of the response. */
export async function request(path, read, { patience = PATIENCE_MS, ...options } = {}) {
  const signal = AbortSignal.timeout(patience);
  const response = await fetch(`api/${path}`, { signal, ...options }).catch(unanswered);
  if (response.ok) return read(response).catch(unanswered);
  if (response.status === 401 && path !== "login") location.replace(`login${location.hash}`);
  const { reason, message } = await response.json().catch(unanswered);
  throw Object.assign(new Error(message ?? `status ${response.status}`), { reason });
}

const json = (response) => response.json();

export const get = (path, values = {}, options) => request(path + query(values), json, options);

export function post(path, body = {}, options = {}) {
  const headers = { "content-type": "application/json", ...options.headers };
  return request(path, json, { ...options, method: "POST", headers, body: JSON.stringify(body) });
}

export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
