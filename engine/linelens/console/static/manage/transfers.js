// Work that takes minutes, and files that go to or from the engine.

import { query, request } from "../api.js";
import { h } from "../dom.js";

export const LONG = { patience: 4 * 3600e3 };

/** It is off while `work` runs, with a bar beside it. A refusal stays on the page, in `said`. */
export function slowButton(text, said, work, kind) {
  async function onclick() {
    const bar = h("progress");
    const begin = () => (said.replaceChildren(), button.after(bar));
    button.disabled = true;
    try {
      await work(begin);
    } catch (error) {
      said.replaceChildren(h("p.warning", { role: "alert" }, error.message));
    } finally {
      button.disabled = false;
      bar.remove();
    }
  }
  const button = h("button", { onclick, class: kind }, text);
  return button;
}

export function upload(path, values, file) {
  const options = { ...LONG, method: "POST", body: file };
  return request(path + query(values), (response) => response.json(), options);
}

export async function download(path, values = {}) {
  const read = async (it) => [it.headers.get("content-disposition"), await it.blob()];
  const [disposition, blob] = await request(path + query(values), read, LONG);
  const [name, href] = [decodeURIComponent(disposition.split("''")[1]), URL.createObjectURL(blob)];
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 600e3);
  return name;
}

export const fileField = (text, attributes) =>
  h("label", {}, text, h("input", { type: "file", name: "file", required: true, ...attributes }));
