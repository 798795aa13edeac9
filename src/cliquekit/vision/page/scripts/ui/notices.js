/** Telling the user what has happened, and whether the work is safe. */

import { byId, html } from "page/ui/dom.js";

const BRIEF_MS = 8000;
const MAX_SHOWN = 3;

/**
 * Show a notice, in place of any earlier one on its topic.
 * @param {string} text
 * @param {{ stays?: boolean, topic?: string }} options
 */
export function notify(text, { stays = false, topic = text } = {}) {
  const list = byId("notices");
  const close = html("button", { ariaLabel: "Dismiss", onclick: () => notice.remove() }, "×");
  const notice = html("div", {}, html("p", {}, text), close);
  notice.dataset.topic = topic;
  withdrawNotice(topic);
  list.replaceChildren(notice, ...[...list.children].slice(0, MAX_SHOWN - 1));
  list.scrollTop = 0;
  if (!stays) setTimeout(() => notice.remove(), BRIEF_MS);
}

/** @param {string} topic */
export function withdrawNotice(topic) {
  for (const notice of byId("notices").querySelectorAll("div"))
    if (notice.dataset.topic === topic) notice.remove();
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
