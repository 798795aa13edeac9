/** Telling the user what has happened, and whether the work is safe. */

import { byId, html } from "page/dom.js";

const BRIEF_MS = 8000;
const MAX_SHOWN = 3;

/**
 * @param {string} text
 * @param {{ stays?: boolean }} options
 */
export function notify(text, { stays = false } = {}) {
  const list = byId("notices");
  const close = html("button", { ariaLabel: "Dismiss", onclick: () => notice.remove() }, "×");
  const notice = html("div", {}, html("p", {}, text), close);
  const others = [...list.children].filter((each) => each.textContent !== notice.textContent);
  list.replaceChildren(...others.slice(1 - MAX_SHOWN), notice);
  if (!stays) setTimeout(() => notice.remove(), BRIEF_MS);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : `${error}`);

/**
 * @param {string} state In a word or two.
 * @param {string} trouble What keeps the work from being saved.
 */
export function showSaving(state, trouble = "") {
  for (const [id, text] of Object.entries({ saved: state, trouble })) {
    if (byId(id).textContent !== text) byId(id).textContent = text; // or it is read out again
  }
  byId("trouble").hidden = !trouble;
}
