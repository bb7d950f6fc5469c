// @ts-check
// Builds elements. Strings only ever become text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, unknown>} [props] a class, or attributes and `on…` listeners
 * @param {Child[]} children
 */
export function h(tag, props = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof props === "string" ? { class: props } : props)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (value) element.setAttribute(name, String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @type {(child: Child) => (Node | string)[]} */
const nodes = (child) => (Array.isArray(child) ? child.flatMap(nodes) : child ? [child] : []);

/**
 * Replaces an element's content. Elements with a `data-key` keep their focus, and stay open.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const focused = element.querySelector(":focus")?.closest("[data-key]")?.getAttribute("data-key");
  const open = [...element.querySelectorAll("details[open]")].map((details) => details.getAttribute("data-key"));
  element.replaceChildren(...nodes(children));
  for (const keyed of element.querySelectorAll("[data-key]")) {
    const key = keyed.getAttribute("data-key");
    if (open.includes(key)) keyed.setAttribute("open", "");
    if (key === focused) /** @type {HTMLElement} */ (keyed.querySelector("summary") ?? keyed).focus({ preventScroll: true });
  }
}

/** @param {string} selector of an element that index.html has */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

const drawings = {
  overview: "M4 20V11M10 20V4M16 20v-6M22 20V8",
  calls: "M4 5h16v11H10l-4 4v-4H4zM8 9h8M8 12h5",
  webhooks: "M13 3 5 14h6l-1 7 8-11h-6z",
  callbacks: "M9 14 4 9l5-5M4 9h10a5.5 5.5 0 0 1 0 11h-3",
  try: "M7 4v16l13-8z",
  close: "M6 6l12 12M18 6 6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l5 5",
  alert: "M12 4 2.5 20h19zM12 10v4M12 17v.01",
};

/** @param {keyof typeof drawings} name */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", drawings[name]);
  svg.append(path);
  return svg;
}
