// @ts-check
// A bar chart over time, which the pointer or the arrow keys can read.
import { h } from "./dom.js";
import { moment } from "./format.js";

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {string} tone
 * @property {(tally: Tally) => number[]} heights of a bar, and of the one in front of it, if any
 * @property {(value: number) => string} label of the scale
 * @property {(tally: Tally) => string} describe
 */

/** Rounds the top of a scale up, so that its half is a whole number too. @param {number} most */
function roundUp(most) {
  const unit = most > 60000 ? 60000 : 1;
  const power = 10 ** Math.floor(Math.log10(Math.max(most / unit, 1)));
  return unit * power * ([2, 3, 4, 6, 8].find((n) => unit * power * n >= most && (n * power) % 2 === 0) ?? 10);
}

/** @type {(activity: Activity, chart: Chart) => HTMLElement} */
export function chart({ from, step_ms, steps, total }, { title, tone, heights, label, describe }) {
  const top = roundUp(Math.max(...steps.flatMap(heights)));
  const start = (/** @type {number} */ i) => moment(Date.parse(from) + i * step_ms);
  const readout = h("output", {}, describe(total));
  const bars = steps.map((tally, i) => h("div", { onpointerenter: () => point(i) }, heights(tally).map((value) => value > 0 && bar(value / top))));
  let pointed = -1;

  /** @param {number} i is -1 for all of the time */
  function point(i) {
    bars[pointed]?.classList.remove("pointed");
    bars[(pointed = i)]?.classList.add("pointed");
    readout.value = i < 0 ? describe(total) : `${start(i)} · ${describe(steps[i])}`;
  }
  /** @param {KeyboardEvent} event */
  function onkeydown({ key }) {
    if (key === "ArrowLeft") point(pointed > 0 ? pointed - 1 : steps.length - 1);
    if (key === "ArrowRight") point((pointed + 1) % steps.length);
  }

  const leave = () => point(-1);
  return h("figure", `card chart ${tone}`,
    h("figcaption", {}, h("h3", {}, title), readout),
    h("div", { class: "scale", "aria-hidden": true }, [top, top / 2].map((value) => h("span", {}, label(value))), h("span", {}, "0")),
    h("div", { class: "bars", tabindex: "0", role: "img", "aria-label": `${title} over time; the arrow keys read each bar`, "data-key": title, onkeydown, onblur: leave, onpointerleave: leave }, bars),
    h("div", { class: "axis", "aria-hidden": true }, [start(0), start(steps.length / 2), "now"].map((text) => h("span", {}, text))));
}

/** @param {number} share of the chart's height */
function bar(share) {
  const element = h("i");
  element.style.height = `${share * 100}%`;
  return element;
}
