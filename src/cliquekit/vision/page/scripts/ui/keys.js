/** Handle keyboard shortcuts. Tab is never one, so that it can always move the focus. */

/**
 * Run each pressed key's action from `getShortcuts()`, unless the user is typing or in a dialog.
 * @param {() => Shortcuts} getShortcuts
 */
export function listenToKeys(getShortcuts) {
  addEventListener("keydown", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    const isTyping = target.matches("input:not([type=checkbox], [type=range]), select");
    if (document.querySelector("dialog[open]")) return;
    if (isTyping) return void (event.key === "Escape" && target.blur());
    const isSliding = target.matches("[type=range]") && /^(Arrow|Page|Home|End)/.test(event.key);
    if (isSliding) return;
    const action = getShortcuts()[nameKey(event)];
    if (!action) return;
    event.preventDefault();
    action(event);
  });
}

/**
 * Return a key's name in `Shortcuts`, such as "d", "ArrowLeft" or "Ctrl+z". Shift is left out,
 * since the actions read it themselves.
 * @param {KeyboardEvent} event
 */
function nameKey({ key, code, ctrlKey, metaKey, altKey }) {
  const modifiers = (ctrlKey || metaKey ? "Ctrl+" : "") + (altKey ? "Alt+" : "");
  // On a keyboard with a non-Latin alphabet, use the Latin letter at the key's position.
  if (/^\p{L}$/u.test(key) && /\P{sc=Latin}/u.test(key)) key = code.replace(/^Key/, "");
  return modifiers + (key.length === 1 ? key.toLowerCase() : key);
}

/**
 * Return shortcuts for the four arrow keys, which call `act` with the direction as [x, y]. `prefix`
 * is a modifier, such as "Alt+".
 * @type {(act: (direction: number[], event: KeyboardEvent) => void, prefix?: string) => Shortcuts}
 */
export function makeArrowShortcuts(act, prefix = "") {
  const directions = { Left: [-1, 0], Right: [1, 0], Up: [0, -1], Down: [0, 1] };
  const entries = Object.entries(directions).map(([name, direction]) => [
    `${prefix}Arrow${name}`,
    (/** @type {KeyboardEvent} */ event) => act(direction, event),
  ]);
  return Object.fromEntries(entries);
}

/**
 * Return shortcuts by which the arrow keys move the focus among a CSS grid's children.
 * @param {HTMLElement} grid
 */
export const makeGridShortcuts = (grid) =>
  makeArrowShortcuts(([across, down]) => {
    const cells = /** @type {HTMLElement[]} */ ([...grid.children]);
    const nColumns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const place = cells.findIndex((cell) => cell === document.activeElement);
    cells[place < 0 ? 0 : place + across + down * nColumns]?.focus();
  });
