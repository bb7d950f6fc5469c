// @ts-check
// Says on every page whether the model can answer.
import { get } from "./api.js";
import { fill, find, h } from "./dom.js";
import { live } from "./live.js";
import { notice } from "./widgets.js";

/** @param {AbortSignal} signal */
export function watchHealth(signal) {
  const { element } = live({
    signal, render, every: () => 10000,
    load: (signal) => get("api/health", signal),
    renderError: () => light("bad", "Gateway unreachable"),
  });
  fill(find("#health"), element);
}

/** @type {(tone: string, label: string) => HTMLElement} */
const light = (tone, label) => h("strong", `light ${tone}`, label);

/** @param {Health} health */
function render({ model, ollama, problem, version, tenant }) {
  fill(find("#warning"), problem && notice("warn", problem));
  const facts = [["Model", model], ["Ollama", ollama], ["Gateway", version], ["Tenant", tenant]];
  return [
    problem ? light("warn", ollama ? "Model unavailable" : "Ollama is down") : light("good", "Ready to answer"),
    h("dl", {}, facts.map(([name, value]) => value && [h("dt", {}, name), h("dd", { title: value }, value)])),
  ];
}
