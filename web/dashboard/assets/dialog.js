// @ts-check
// Modal panels. The browser traps the focus, and Escape closes them.
import { h, icon } from "./dom.js";

/** @type {(kind: "drawer" | "modal", title: string, ...content: Child[]) => HTMLDialogElement} */
export function openDialog(kind, title, ...content) {
  const close = h("button", { class: "quiet square", "aria-label": "Close", onclick: () => dialog.close() }, icon("close"));
  const dialog = h("dialog", { class: kind, "aria-label": title, onclose: () => dialog.remove() },
    h("header", {}, h("h2", {}, title), close), h("div", "stack", content));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Asks before something that cannot be undone. @type {(title: string, consequence: string, verb: string) => Promise<boolean>} */
export function confirmed(title, consequence, verb) {
  const dialog = openDialog("modal", title, h("p", {}, consequence), h("footer", {},
    h("button", { autofocus: true, onclick: () => dialog.close() }, "Keep it"),
    h("button", { class: "danger", onclick: () => dialog.close(verb) }, verb)));
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === verb)));
}
