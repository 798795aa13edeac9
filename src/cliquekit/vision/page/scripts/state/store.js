/**
 * The result as the page shows it: what is saved, and then the outbox.
 *
 * It fires "change", and before that "edit" if the user has made the change.
 */

import { applyEdit } from "page/state/edits.js";
import { invertEdit } from "page/state/inverse.js";

/** @import { Outbox } from "page/state/outbox.js" */

const RUN_MS = 1000;

export class Store extends EventTarget {
  /** @type {(Edit | RemoteUndo)[]} */
  undos = [];
  /** @type {(Edit | RemoteUndo)[]} */
  redos = [];
  #run = { name: "", until: 0 };
  /** For the server to take a step of undo. The next step would have to follow that one. */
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

  /** What to show. Only `edited` is ever saved. */
  get result() {
    return this.#previewed ?? this.edited;
  }

  /** @param {Edit} edit Show what it would do, until the next change. */
  preview(edit) {
    this.#previewed = edit.length ? applyEdit(this.edited, edit) : null;
    this.dispatchEvent(new Event("change"));
  }

  /**
   * @param {Edit} edit
   * @param {string} run Edits of one run, such as those of a held key, are undone together.
   */
  edit(edit, run = "") {
    if (!edit.length) return;
    const goesOn = run && run === this.#run.name && Date.now() < this.#run.until;
    const earlier = goesOn ? /** @type {Edit} */ (this.undos.pop() ?? []) : [];
    const undoing = [...invertEdit(this.edited, edit), ...earlier];
    if (!undoing.length) return; // it changes nothing, and Undo must not seem to do nothing
    this.undos.push(undoing);
    this.redos = [];
    this.#run = { name: run, until: Date.now() + RUN_MS };
    this.#apply(edit);
  }

  /** @param {RemoteUndo} undo Of what the server has just done. */
  remember(undo) {
    this.undos.push(undo);
    this.redos = [];
    this.#run.until = 0;
    this.dispatchEvent(new Event("change"));
  }

  undo() {
    return this.#step(this.undos, this.redos);
  }

  redo() {
    return this.#step(this.redos, this.undos);
  }

  forget() {
    this.undos = [];
    this.redos = [];
  }

  /** @param {Result} saved */
  rebase(saved) {
    this.saved = saved;
    [this.edited, this.#previewed] = [applyEdit(saved, this.outbox.steps), null];
    this.dispatchEvent(new Event("change"));
  }

  /** @type {(from: (Edit | RemoteUndo)[], to: (Edit | RemoteUndo)[]) => Edit} */
  #step(from, to) {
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
    this.#run.until = 0;
    this.#apply(edit);
    return edit;
  }

  /** @param {Edit} edit */
  #apply(edit) {
    this.outbox.add(edit);
    [this.edited, this.#previewed] = [applyEdit(this.edited, edit), null];
    this.dispatchEvent(new Event("edit"));
    this.dispatchEvent(new Event("change"));
  }
}
