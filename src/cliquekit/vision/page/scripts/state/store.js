/**
 * Hold the result as the page shows it, with the stacks for undo and redo.
 *
 * `saved` is what the file holds, and `edited` is that with the outbox's edits applied. The store
 * fires "change" after any change, and before that "edit" if the user has made it.
 */

import { applyEdit } from "page/state/edits.js";
import { invertEdit } from "page/state/inverse.js";

/** @import { Outbox } from "page/state/outbox.js" */

const GROUP_MS = 1000; // edits of one group are undone together if they come this close

export class Store extends EventTarget {
  /** @type {(Edit | RemoteUndo)[]} */
  undos = [];
  /** @type {(Edit | RemoteUndo)[]} */
  redos = [];
  #group = { name: "", until: 0 };
  /** Whether the server is undoing a job. Until it has, no other undo or redo may start. */
  #isWaiting = false;
  /** @type {Result | null} */
  #previewed = null;

  /**
   * @param {Result} saved
   * @param {Outbox} outbox
   */
  constructor(saved, outbox) {
    super();
    this.saved = saved;
    this.outbox = outbox;
    this.edited = applyEdit(saved, outbox.steps);
  }

  /** The result to show: a preview if there is one, or else `edited`. A preview is never saved. */
  get result() {
    return this.#previewed ?? this.edited;
  }

  /**
   * Show what an edit would do, without making it, until the next change.
   * @param {Edit} edit
   */
  preview(edit) {
    this.#previewed = edit.length ? applyEdit(this.edited, edit) : null;
    this.dispatchEvent(new Event("change"));
  }

  /**
   * Apply a user's edit, and record how to undo it.
   *
   * Edits that follow each other quickly with the same `group`, as from a held key, are undone
   * together.
   * @param {Edit} edit
   * @param {string} group
   */
  edit(edit, group = "") {
    if (!edit.length) return;
    const continuesGroup = group && group === this.#group.name && Date.now() < this.#group.until;
    const earlier = continuesGroup ? /** @type {Edit} */ (this.undos.pop() ?? []) : [];
    const undoing = [...invertEdit(this.edited, edit), ...earlier];
    if (!undoing.length) return; // it changes nothing, and Undo must not seem to do nothing
    this.undos.push(undoing);
    this.redos = [];
    this.#group = { name: group, until: Date.now() + GROUP_MS };
    this.#apply(edit);
  }

  /**
   * Put a job that the server has just finished on the undo stack.
   * @param {RemoteUndo} undo
   */
  addRemoteUndo(undo) {
    this.undos.push(undo);
    this.redos = [];
    this.#group.until = 0;
    this.dispatchEvent(new Event("change"));
  }

  /** Undo the last edit. Return the edit that did so, which is empty if the server does it. */
  undo() {
    return this.#applyFromStack(this.undos, this.redos);
  }

  /** Redo the last undone edit, and return it. It is empty if the server does it. */
  redo() {
    return this.#applyFromStack(this.redos, this.undos);
  }

  /** Empty the stacks for undo and redo. */
  clearHistory() {
    this.undos = [];
    this.redos = [];
  }

  /**
   * Take a new saved result, and apply the unsaved edits to it again.
   * @param {Result} saved
   */
  rebase(saved) {
    this.saved = saved;
    [this.edited, this.#previewed] = [applyEdit(saved, this.outbox.steps), null];
    this.dispatchEvent(new Event("change"));
  }

  /**
   * Apply the top edit of the stack `from`, push its inverse onto `to`, and return the edit.
   *
   * If the entry is a job's undo, start that on the server, and return an empty edit.
   * @type {(from: (Edit | RemoteUndo)[], to: (Edit | RemoteUndo)[]) => Edit}
   */
  #applyFromStack(from, to) {
    const edit = this.#isWaiting ? undefined : from.pop();
    if (!edit) return [];
    if (typeof edit === "function") {
      this.#isWaiting = true;
      edit()
        .then(
          () => to.push(edit),
          () => from.push(edit),
        )
        .finally(() => {
          this.#isWaiting = false;
          this.dispatchEvent(new Event("change"));
        });
      return [];
    }
    to.push(invertEdit(this.edited, edit));
    this.#group.until = 0;
    this.#apply(edit);
    return edit;
  }

  /**
   * Apply an edit, queue it for saving, and tell the listeners.
   * @param {Edit} edit
   */
  #apply(edit) {
    this.outbox.add(edit);
    [this.edited, this.#previewed] = [applyEdit(this.edited, edit), null];
    this.dispatchEvent(new Event("edit"));
    this.dispatchEvent(new Event("change"));
  }
}
