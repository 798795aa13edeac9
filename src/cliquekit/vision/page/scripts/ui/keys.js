/** Keyboard shortcuts. Tab is never among them, so the focus can always move on. */

/** @param {() => Shortcuts} current */
export function listenToKeys(current) {
  addEventListener("keydown", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    const isTyping = target.matches("input:not([type=checkbox], [type=range]), select");
    if (document.querySelector("dialog[open]")) return;
    if (isTyping) return void (event.key === "Escape" && target.blur());
    const isSliding = target.matches("[type=range]") && /^(Arrow|Page|Home|End)/.test(event.key);
    if (isSliding) return;
    const action = current()[nameOf(event)];
    if (!action) return;
    event.preventDefault();
    action(event);
  });
}

/** @param {KeyboardEvent} event Such as "d", "ArrowLeft" or "Ctrl+z". Actions read Shift themselves. */
function nameOf({ key, code, ctrlKey, metaKey, altKey }) {
  const modifiers = (ctrlKey || metaKey ? "Ctrl+" : "") + (altKey ? "Alt+" : "");
  // On a layout of another alphabet, a letter's place counts.
  if (/^\p{L}$/u.test(key) && /\P{sc=Latin}/u.test(key)) key = code.replace(/^Key/, "");
  return modifiers + (key.length === 1 ? key.toLowerCase() : key);
}

/** @type {(act: (direction: number[], event: KeyboardEvent) => void, prefix?: string) => Shortcuts} */
export function arrows(act, prefix = "") {
  const directions = { Left: [-1, 0], Right: [1, 0], Up: [0, -1], Down: [0, 1] };
  const entries = Object.entries(directions).map(([name, direction]) => [
    `${prefix}Arrow${name}`,
    (/** @type {KeyboardEvent} */ event) => act(direction, event),
  ]);
  return Object.fromEntries(entries);
}

/** @param {HTMLElement} grid Arrows move the focus among its children. */
export const arrowsIn = (grid) =>
  arrows(([across, down]) => {
    const cells = /** @type {HTMLElement[]} */ ([...grid.children]);
    const nColumns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const place = cells.findIndex((cell) => cell === document.activeElement);
    cells[place < 0 ? 0 : place + across + down * nColumns]?.focus();
  });
