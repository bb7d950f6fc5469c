// @ts-check
// Sends a message to a webhook, and shows the answer as it is written.
import { events } from "./api.js";
import { fill, h } from "./dom.js";
import { duration, tokens } from "./format.js";
import { live } from "./live.js";
import { stepItem } from "./steps.js";
import { allWebhooks, noWebhooks } from "./webhooks.js";
import { badge, block, cutOffNotice, field, heading, notice, select } from "./widgets.js";

/** @type {View} */
export function tryIt(query, signal) {
  const { element } = live({
    signal, every: () => 0,
    load: async (signal) => (await allWebhooks(false, signal)).map(({ id, name }) => [id, name]),
    render: (webhooks) => (webhooks.length ? box(select({}, webhooks, query.webhook), signal) : noWebhooks()),
  });
  return [heading("Try it"), element];
}

/** @type {(webhook: HTMLSelectElement, signal: AbortSignal) => Child} */
function box(webhook, signal) {
  const input = h("textarea", { name: "input", rows: 4, required: true, placeholder: "Ask something…", onkeydown });
  const session = h("input", { name: "session", placeholder: "optional" }), reply = h("div");
  const button = h("button", { class: "primary", onclick: stop }, "Send");
  const form = h("form", { class: "card stack", autocomplete: "off", onsubmit },
    h("div", "pair", field("Webhook", webhook), field("Conversation", session)),
    field("Message", input),
    h("footer", {}, h("small", {}, "A real call, without the template or the callback. Leaving this page cancels it."), h("kbd", {}, "Ctrl ↵"), button));
  /** @type {AbortController | undefined} */
  let running;

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  }
  /** @param {Event} event */
  function stop(event) {
    if (running) event.preventDefault();
    running?.abort();
  }
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (running) return;
    running = new AbortController();
    button.textContent = "Stop";
    const until = AbortSignal.any([signal, running.signal]);
    await follow(events(`v1/webhooks/${webhook.value}/send`, { input: input.value, session_key: session.value }, until), reply, until);
    running = undefined;
    button.textContent = "Send";
  }
  return [form, reply];
}

/** @type {(stream: ReturnType<typeof events>, place: HTMLElement, signal: AbortSignal) => Promise<void>} */
async function follow(stream, place, signal) {
  const began = performance.now(), answer = block("", "answer writing"), steps = h("ol", "timeline");
  const status = h("div", { class: "line", role: "status" }, badge("sending")), card = h("div", "card stack reply", status, steps, answer);
  let link;
  fill(place, card);
  try {
    for await (const { name, data } of stream) {
      if (data.call_id) link = h("a", { href: `#/call/${data.call_id}` }, "Details");
      if (name === "status") fill(status, badge(data.status), link);
      if (name === "step") steps.append(stepItem(data, steps.childElementCount));
      if (name === "text") answer.append(data.text);
      if (name === "discard") fill(answer);
      if (name === "error") throw new Error(data.error.message);
      if (name === "result") return finish(data, link);
    }
    throw new Error("the gateway hung up before the answer");
  } catch (error) {
    fill(status, badge(signal.aborted ? "cancelled" : "failed"), link);
    if (!signal.aborted) card.append(notice("bad", /** @type {Error} */ (error).message));
  } finally {
    answer.classList.remove("writing");
  }

  /** @type {(outcome: Outcome, link: Child) => void} */
  function finish(outcome, link) {
    fill(status, badge(outcome.status), h("small", {}, `${duration(performance.now() - began)} · tokens: ${tokens(outcome.usage)}`), link);
    card.append(outcome.error ? notice("bad", outcome.error) : cutOffNotice(outcome) || "");
  }
}
