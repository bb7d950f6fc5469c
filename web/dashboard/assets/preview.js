// @ts-check
// Shows the input that a template makes of a sample body, while either is typed.
import { send } from "./api.js";
import { fill, h } from "./dom.js";
import { size } from "./format.js";
import { plainWords } from "./settings.js";
import { block, debounced, field, notice } from "./widgets.js";

/** The last sample or message of each webhook, which Try it shares. @type {Map<string, string>} */
export const samples = new Map();

/** @type {(webhookID: string, template: () => string) => {element: HTMLElement, update: () => void}} */
export function templatePreview(webhookID, template) {
  const sample = h("textarea", { id: "sample", class: "mono", spellcheck: "false", placeholder: "Paste what your sender posts" }, samples.get(webhookID));
  const result = h("div", { class: "field preview", role: "status" });
  let loading = new AbortController();

  async function show() {
    loading.abort();
    if (!sample.value.trim()) return fill(result);
    const { signal } = (loading = new AbortController());
    try {
      /** @type {Message[]} */
      const input = await send("POST", "api/preview", { template: template(), body: sample.value }, signal);
      const text = input.map(({ content, files }) => (files ? `(the body, as a file of ${size(files[0].size)})` : content)).join("\n\n");
      fill(result, h("span", {}, "The model gets"), block(text, "answer"));
    } catch (error) {
      if (!signal.aborted) fill(result, notice("warn", plainWords(/** @type {Error} */ (error).message)));
    }
  }
  sample.addEventListener("input", () => samples.set(webhookID, sample.value));
  const update = debounced(show);
  update();
  return { element: h("div", "stack trial", field("Sample body", sample), result), update };
}
