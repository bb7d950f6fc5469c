// @ts-check
// The form for a new webhook, and the one sight of its secret.
import { get, send } from "./api.js";
import { openDialog } from "./dialog.js";
import { fill, h } from "./dom.js";
import { changed } from "./live.js";
import { copyable, field, notice, select } from "./widgets.js";

export async function createWebhook() {
  /** @type {{agents: Agent[]}} */
  const { agents } = await get("v1/agents");
  const problem = h("div"), submit = h("button", "primary", "Create webhook");
  const form = h("form", { class: "stack", autocomplete: "off", onsubmit }, fields(agents), problem, h("footer", {}, submit));
  const dialog = openDialog("drawer", "New webhook", form);

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    try {
      const issued = await send("POST", "v1/webhooks", readForm(form));
      dialog.close();
      showSecret(issued);
    } catch (error) {
      fill(problem, notice("bad", /** @type {Error} */ (error).message));
      problem.scrollIntoView({ block: "nearest" });
    }
    form.ariaBusy = null;
  }
}

/** @param {Agent[]} agents */
const fields = (agents) => [
  h("div", "pair",
    field("Name", h("input", { name: "name", required: true, autofocus: true, placeholder: "notes" })),
    field("Agent", select({ name: "agent_id" }, agents.map(({ id, name }) => [id, name]), agents.find(({ name }) => name === "main")?.id))),
  field("Instructions", h("textarea", { name: "instructions", rows: 3 }), "added to the agent's own"),
  field("Tools", h("input", { name: "tools", placeholder: "default" }), "names with commas between them, or `none` for the shortest prompt"),
  h("div", "pair",
    field("Triggers are", select({ name: "mode" }, [["sync", "sync: the sender waits"], ["async", "async: queued at once"]])),
    field("Calls a minute", h("input", { name: "rate_limit_per_min", type: "number", min: "0", placeholder: "the tenant's limit" }))),
  field("Template", h("textarea", { name: "template", rows: 2, class: "mono", placeholder: "Explain: {{.JSON.title}}" }), "makes a trigger's input of `.Body` or `.JSON`"),
  field("Callback URL", h("input", { name: "callback_url", inputmode: "url", placeholder: "http://127.0.0.1:9000/done" }), "results are posted here, unless a call names another"),
  h("label", "line", h("input", { name: "require_hmac", type: "checkbox" }), "Take signed requests only"),
];

/** @param {HTMLFormElement} form */
function readForm(form) {
  const typed = /** @type {Query} */ (Object.fromEntries(new FormData(form)));
  return {
    ...typed, kind: "llm", tools: typed.tools.match(/[^\s,]+/g),
    rate_limit_per_min: Number(typed.rate_limit_per_min), require_hmac: "require_hmac" in typed,
  };
}

/** @param {Webhook} webhook */
export const triggerURL = ({ id }) => `${location.origin}/v1/webhooks/${id}/trigger`;

/** @param {IssuedWebhook} webhook */
export function showSecret(webhook) {
  const curl = `curl ${location.origin}/v1/webhooks/llm -H 'Authorization: Bearer ${webhook.secret}' -d '{"input":"Say hello."}'`;
  const values = [
    ["Secret", webhook.secret], ["Signing key", webhook.hmac_signing_key], ["Signing key for Standard Webhooks", webhook.standard_webhooks_secret],
    ["Trigger URL", triggerURL(webhook)], ["A first call", webhook.require_hmac ? "" : curl],
  ];
  const dialog = openDialog("modal", `The secret of ${webhook.name}`,
    notice("warn", "copy the secret and the key now: they are not shown again"),
    values.map(([label, value]) => value && h("div", "field", h("span", {}, label), copyable(label, value))),
    h("footer", {}, h("button", { class: "primary", onclick: () => dialog.close() }, "Done")));
  /** @type {HTMLElement} */ (dialog.querySelector(".copyable button")).focus(); // a second Enter must not dismiss it
  changed();
}
