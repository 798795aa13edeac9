/** Tell the user what has happened, and whether the edits are saved. */

import { byId, makeHtml } from "page/ui/dom.js";

const BRIEF_MS = 8000;
const MAX_SHOWN = 3;

/**
 * Show a notice, in place of any earlier one on its topic. Unless it `stays`, it goes after 8 s.
 * @param {string} text
 * @param {{ stays?: boolean, topic?: string }} options
 */
export function notify(text, { stays = false, topic = text } = {}) {
  const list = byId("notices");
  const close = makeHtml("button", { ariaLabel: "Dismiss", onclick: () => notice.remove() }, "×");
  const notice = makeHtml("div", {}, makeHtml("p", {}, text), close);
  notice.dataset.topic = topic;
  withdrawNotice(topic);
  list.replaceChildren(notice, ...[...list.children].slice(0, MAX_SHOWN - 1));
  list.scrollTop = 0;
  if (!stays) setTimeout(() => notice.remove(), BRIEF_MS);
}

/**
 * Remove the notice on this topic, if one is shown.
 * @param {string} topic
 */
export function withdrawNotice(topic) {
  for (const notice of byId("notices").querySelectorAll("div"))
    if (notice.dataset.topic === topic) notice.remove();
}

/** @param {unknown} error */
export const getErrorMessage = (error) => (error instanceof Error ? error.message : `${error}`);

/**
 * Show the state of saving, in a word or two, in the header. Show `fault`, the reason why edits
 * cannot be saved, in the side panel.
 * @param {string} state
 * @param {string} fault
 */
export function showSaveState(state, fault = "") {
  for (const [id, text] of Object.entries({ saved: state, trouble: fault })) {
    if (byId(id).textContent !== text) byId(id).textContent = text; // a screen reader repeats any write
  }
  byId("trouble").hidden = !fault;
}
