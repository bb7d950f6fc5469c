// @ts-check
// The steps of a run, as a timeline.
import { h } from "./dom.js";
import { duration } from "./format.js";
import { block } from "./widgets.js";

/** @type {(step: Step) => Child} */
function title({ kind, tool, calls, fault, failed, outcome_unknown }) {
  const name = h("code", {}, tool);
  if (kind === "start") return [name, " began"];
  if (kind === "tool") return [name, outcome_unknown ? " was interrupted" : failed ? " failed" : " ran"];
  if (kind === "report") return "A subagent reported";
  if (fault) return "The model's reply was of no use";
  return calls ? ["The model asked for ", calls.map((call, i) => [i > 0 && ", ", h("code", {}, call.name)])] : "The model answered";
}

/** @type {(step: Step, index: number) => HTMLElement} */
export function stepItem(step, index) {
  const line = [
    h("span", {}, step.subagent ? `Subagent ${step.subagent}: ` : "", title(step)),
    h("small", {}, step.duration_ns ? duration(step.duration_ns / 1e6) : ""),
  ];
  const parts = [step.arguments ? JSON.stringify(step.arguments, null, 2) : "", step.fault, step.content].flatMap((text) => (text ? [block(text, "mono")] : []));
  return h("li", step.failed || step.fault ? "bad" : step.kind === "model" ? "busy" : "good",
    parts.length ? h("details", { "data-key": `step ${index}` }, h("summary", {}, line), parts) : h("div", {}, line));
}
