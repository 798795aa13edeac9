/**
 * Keep the store and the server's file in step: save the edits, and poll for changes.
 *
 * The server accepts only changes to its latest revision. If another tab or a job was quicker, the
 * page fetches their changes, applies its own edits on top, and tries again. `Sync` fires "job"
 * after each poll.
 */

import { RequestError } from "page/server/server.js";
import { findPlace } from "page/state/edits.js";
import { Outbox } from "page/state/outbox.js";
import { Store } from "page/state/store.js";
import { byId, formatCount } from "page/ui/dom.js";
import { formatImageTitle } from "page/ui/drawing.js";
import { getErrorMessage, notify, showSaveState } from "page/ui/notices.js";

/** @import { Server } from "page/server/server.js" */

const POLL_MS = 700;
const OUTDATED = 409;

export class Sync extends EventTarget {
  /** @type {Job | null} */
  job = null;
  hasModel = false;
  /** The index of the image that is open in the editor, or -1. A refit leaves that image alone. */
  openPlace = -1;
  #server;
  #revision;
  #tab = `${Math.random()}`;
  #nSaves = 0;
  /** Why the last save or poll failed, or "" if it did not. */
  #fault = "";
  #wake = () => {};
  /** @type {(() => void)[]} */
  #waiting = [];

  /**
   * Fetch the whole result, restore the edits that are stored under `key`, and start syncing.
   * @type {(server: Server, key: string) => Promise<Sync>}
   */
  static async open(server, key) {
    const { changes, job, has_model } = await (await server.get("changes", { since: "" })).json();
    return Object.assign(new Sync(server, changes, new Outbox(key)), { job, hasModel: has_model });
  }

  /**
   * @param {Server} server
   * @param {Changes} all
   * @param {Outbox} outbox
   */
  constructor(server, all, outbox) {
    super();
    this.#server = server;
    this.#revision = all.revision;
    outbox.remove(all.header.editor.saved_edits);
    this.store = new Store({ ...all.header, images: all.images }, outbox);
    const nLeft = outbox.entries.length;
    if (nLeft) notify(`Restored ${formatCount(nLeft, "edit")} that this browser had kept.`);
    this.store.addEventListener("change", () => {
      if (!outbox.entries.length) return;
      this.#drawSaveState(); // at once, since a poll in progress delays the save
      this.#wake();
    });
    addEventListener("pagehide", () => this.#save().catch(() => {}));
    addEventListener("beforeunload", (event) => {
      if (outbox.entries.length && (this.#fault || !outbox.isSafe)) event.preventDefault();
    });
    this.#syncForever();
  }

  /** Wait for the next full round of saving and polling. Throw if that fails. */
  async waitUntilSynced() {
    await new Promise((resolve) => {
      this.#waiting.push(() => resolve(null));
      this.#wake();
    });
    if (this.#fault) throw new Error(this.#fault);
  }

  /** Save and poll in a loop. Pause between rounds, until an edit or a waiting caller wakes it. */
  async #syncForever() {
    const { outbox } = this.store;
    for (;;) {
      const waiting = this.#waiting.splice(0);
      try {
        while (!(await this.#save())) await this.#fetchChanges();
        await this.#fetchChanges();
        this.#fault = "";
      } catch (error) {
        this.#fault = getErrorMessage(error);
        await this.#fetchChanges().catch(() => {}); // if only saving fails, still follow the job
      }
      this.#drawSaveState();
      waiting.forEach((resolve) => resolve());
      if (this.#fault || !(outbox.entries.length || this.#waiting.length)) {
        await new Promise((resolve) => {
          this.#wake = () => resolve(null);
          setTimeout(resolve, POLL_MS);
        });
      }
    }
  }

  /**
   * Send the unsaved edits to the server. Return false if it has a later revision and refuses them.
   */
  async #save() {
    const { store } = this;
    if (store.outbox.dropSaved()) store.rebase(store.saved);
    const [ids, result] = [store.outbox.entries.map(({ id }) => id), store.edited];
    if (!ids.length) return true;
    this.#drawSaveState();
    const places = [...result.images.keys()].filter(
      (n) => result.images[n] !== store.saved.images[n],
    );
    try {
      this.#revision = await this.#server.post("save", {
        revision: this.#revision,
        tab: this.#tab,
        number: ++this.#nSaves,
        edits: ids,
        classes: result.classes,
        cuts: result.settings.cuts ?? [],
        places,
        images: places.map((place) => result.images[place]),
      });
    } catch (error) {
      if (error instanceof RequestError && error.status === OUTDATED) return false;
      throw error;
    }
    store.saved = result;
    store.outbox.remove(ids);
    return true;
  }

  /**
   * Fetch the job's status and the server's changes, and apply the unsaved edits on top of those.
   */
  async #fetchChanges() {
    /** @type {{ changes: Changes | null, job: Job | null, has_model: boolean }} */
    const { changes, job, has_model } = await (
      await this.#server.get("changes", { since: this.#revision, open: `${this.openPlace}` })
    ).json();
    if (changes) {
      const images = this.store.saved.images.slice(0, changes.count);
      changes.places.forEach((place, n) => (images[place] = changes.images[n]));
      const saved = { ...changes.header, images };
      this.#revision = changes.revision;
      const { outbox, saved: before } = this.store;
      // The answer to a save may have been lost, and an edit must not be made twice.
      outbox.remove(saved.editor.saved_edits);
      if (before.names.some((name, number) => name !== saved.names[number]))
        this.store.clearHistory();
      this.#announceChanges(saved, changes.places);
      this.store.rebase(saved);
    }
    [this.job, this.hasModel] = [job, has_model];
    this.dispatchEvent(new Event("job"));
  }

  /**
   * Show a notice if another tab or program has changed the classes, or a person's work in the
   * images at `places`.
   * @type {(latest: Result, places: number[]) => void}
   */
  #announceChanges(latest, places) {
    const { saved, outbox } = this.store;
    /** @param {LabelledImage} [image] */
    const summariseWork = (image) =>
      `${image?.done_for} ${image?.boxes.flatMap((b) => (b.checked ? `${[b.object, b.xyxy, b.present]}` : [])).sort()}`;
    const edited = places.filter(
      (place) => summariseWork(latest.images[place]) !== summariseWork(saved.images[place]),
    );
    const unsavedPlaces = outbox.steps.flatMap((step) =>
      step.kind === "boxes" ? findPlace(latest, step) : [],
    );
    const shared = edited.find((place) => unsavedPlaces.includes(place));
    if (unsavedPlaces.includes(-1)) {
      notify("An edit was for an image that the result no longer lists.", { stays: true });
    } else if (saved.names.some((name, number) => name !== latest.names[number])) {
      notify("The classes were changed in another tab or program, so undo starts afresh.");
    } else if (shared !== undefined) {
      const title = formatImageTitle(latest, shared);
      notify(`${title} was also edited in another tab. Both edits are kept: check it.`, {
        stays: true,
      });
    } else if (edited.length) {
      const what =
        edited.length > 1
          ? `${edited.length} images were`
          : `${formatImageTitle(latest, edited[0])} was`;
      notify(`${what} edited in another tab or program.`);
    }
  }

  /** Show whether all edits are saved and, if not, why. Offer a download while saving fails. */
  #drawSaveState() {
    const { entries, isSafe } = this.store.outbox;
    const where = isSafe ? "kept in this browser" : "only in this tab";
    const unsaved = `${formatCount(entries.length, "edit")}, ${where}, will be saved as soon as possible.`;
    byId("download").hidden = !(this.#fault && entries.length);
    if (!this.#fault) showSaveState(entries.length ? "Saving…" : "Saved");
    else if (entries.length) showSaveState("Not saved", `Cannot save: ${this.#fault}. ${unsaved}`);
    else showSaveState("Saved", `All is saved, but ${this.#fault}.`);
  }
}
