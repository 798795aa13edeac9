/** Edits that no file holds yet. The browser stores them, so they outlive the tab. */

/** @typedef {{ id: string, edit: Edit, isStored: boolean }} Entry */

export class Outbox {
  /** @type {Entry[]} */
  entries = [];
  #prefix;
  #held;
  #latest = 0;

  /**
   * @param {string} key
   * @param {string[]} held The ids of stored edits that the result holds already.
   */
  constructor(key, held = []) {
    this.#held = new Set(held);
    this.#prefix = `cliquekit ${key} edit `;
    this.takeUpAll();
  }

  get steps() {
    return this.entries.flatMap((entry) => entry.edit);
  }

  /** Whether closing the tab would lose nothing. */
  get isSafe() {
    return this.entries.every((entry) => entry.isStored);
  }

  /** @param {Edit} edit */
  add(edit) {
    // A key for each edit, so that two tabs never overwrite each other. Keys sort by time.
    this.#latest = Math.max(this.#latest + 1, Date.now());
    const id = `${this.#latest}${Math.random().toString(36).slice(1, 8)}`;
    const text = JSON.stringify(edit);
    const isStored = withStorage((storage) => Boolean((storage[this.#prefix + id] = text)), false);
    this.entries.push({ id, edit, isStored });
  }

  /** @param {string[]} ids Of edits that a file holds, whichever tab they are from. */
  remove(ids) {
    withStorage((storage) => ids.forEach((id) => storage.removeItem(this.#prefix + id)), undefined);
    this.entries = this.entries.filter(({ id }) => !ids.includes(id));
  }

  /** Also those of other tabs, open or closed. */
  takeUpAll() {
    const stored = withStorage((storage) => Object.entries(storage), [])
      .filter(
        ([key]) => key.startsWith(this.#prefix) && !this.#held.has(key.slice(this.#prefix.length)),
      )
      .map(([key, text]) => ({
        id: key.slice(this.#prefix.length),
        edit: JSON.parse(text),
        isStored: true,
      }));
    const unstored = this.entries.filter((entry) => !entry.isStored);
    this.entries = [...stored, ...unstored].sort((a, b) => (a.id < b.id ? -1 : 1));
  }

  /** Drop those that another tab has taken up and saved. Return whether there were any. */
  dropSaved() {
    const isGone = (/** @type {Entry} */ { id }) =>
      localStorage.getItem(this.#prefix + id) === null;
    const saved = this.entries.filter((entry) => entry.isStored && isGone(entry));
    this.remove(saved.map(({ id }) => id));
    return saved.length > 0;
  }
}

/**
 * A browser's storage may be full, or turned off. The session's lasts as long as the tab.
 * @type {<Value>(use: (storage: Storage) => Value, otherwise: Value, kind?: "localStorage" | "sessionStorage") => Value}
 */
export function withStorage(use, otherwise, kind = "localStorage") {
  try {
    return use(globalThis[kind]);
  } catch {
    return otherwise;
  }
}
