/**
 * Keep the edits that are not saved in a file yet. The browser stores them, so they outlive the
 * tab.
 */

/** @typedef {{ id: string, edit: Edit, isStored: boolean }} Entry */

export class Outbox {
  /** @type {Entry[]} */
  entries = [];
  #prefix;
  #idsInResult;
  #latestTime = 0;

  /**
   * Load the edits that the browser has stored under `key`, except those with `idsInResult`, which
   * the result holds already.
   * @param {string} key
   * @param {string[]} idsInResult
   */
  constructor(key, idsInResult = []) {
    this.#idsInResult = new Set(idsInResult);
    this.#prefix = `cliquekit ${key} edit `;
    this.loadStored();
  }

  /** The steps of all unsaved edits, oldest first. */
  get steps() {
    return this.entries.flatMap((entry) => entry.edit);
  }

  /** Whether closing the tab would lose nothing. */
  get isSafe() {
    return this.entries.every((entry) => entry.isStored);
  }

  /**
   * Append an edit, and store it in the browser if there is room.
   * @param {Edit} edit
   */
  add(edit) {
    // Each edit has its own key, so that two tabs never overwrite each other. Keys sort by time.
    this.#latestTime = Math.max(this.#latestTime + 1, Date.now());
    const id = `${this.#latestTime}${Math.random().toString(36).slice(1, 8)}`;
    const text = JSON.stringify(edit);
    const isStored = withStorage((storage) => Boolean((storage[this.#prefix + id] = text)), false);
    this.entries.push({ id, edit, isStored });
  }

  /**
   * Forget the edits with these ids, here and in the browser's storage, once a file holds them.
   * @param {string[]} ids
   */
  remove(ids) {
    withStorage((storage) => ids.forEach((id) => storage.removeItem(this.#prefix + id)), undefined);
    this.entries = this.entries.filter(({ id }) => !ids.includes(id));
  }

  /**
   * Read all stored edits from the browser again, including those of other tabs, open or closed.
   */
  loadStored() {
    const stored = withStorage((storage) => Object.entries(storage), [])
      .filter(
        ([key]) =>
          key.startsWith(this.#prefix) && !this.#idsInResult.has(key.slice(this.#prefix.length)),
      )
      .map(([key, text]) => ({
        id: key.slice(this.#prefix.length),
        edit: JSON.parse(text),
        isStored: true,
      }));
    const unstored = this.entries.filter((entry) => !entry.isStored);
    this.entries = [...stored, ...unstored].sort((a, b) => (a.id < b.id ? -1 : 1));
  }

  /** Drop the edits that another tab has loaded and saved. Return whether there were any. */
  dropSaved() {
    const isGone = (/** @type {Entry} */ { id }) =>
      localStorage.getItem(this.#prefix + id) === null;
    const saved = this.entries.filter((entry) => entry.isStored && isGone(entry));
    this.remove(saved.map(({ id }) => id));
    return saved.length > 0;
  }
}

/**
 * Call `use` with the browser's storage, and return its value. Return `fallback` if it throws, as
 * it does when the storage is full or turned off.
 * @type {<Value>(use: (storage: Storage) => Value, fallback: Value, kind?: "localStorage" | "sessionStorage") => Value}
 */
export function withStorage(use, fallback, kind = "localStorage") {
  try {
    return use(globalThis[kind]);
  } catch {
    return fallback;
  }
}
