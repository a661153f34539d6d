// Requests to the engine. A refusal is thrown as an Error with its `reason`.

export function query(values) {
  const given = Object.entries(values).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("the engine cannot be reached");
  });
  if (response.ok) return response;
  if (response.status === 401 && path !== "login") location.replace(`login${location.hash}`);
  const { reason, message } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(message ?? `status ${response.status}`), { reason });
}

export async function get(path, values = {}, signal) {
  return (await request(path + query(values), { signal })).json();
}

export async function post(path, body = {}) {
  const headers = { "content-type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}
