/**
 * Keeping the store and the server's file alike. It fires "job" when that may have moved on.
 *
 * The server takes only changes to its latest revision. If another tab or the detector was
 * quicker, the page fetches theirs, applies its own edits to that, and tries again.
 */

import { Refusal } from "page/server/server.js";
import { placeOf } from "page/state/edits.js";
import { Outbox } from "page/state/outbox.js";
import { Store } from "page/state/store.js";
import { byId, counted } from "page/ui/dom.js";
import { titleOf } from "page/ui/drawing.js";
import { messageOf, notify, showSaving } from "page/ui/notices.js";

/** @import { Server } from "page/server/server.js" */

const POLL_MS = 700;
const OUTDATED = 409;

export class Sync extends EventTarget {
  /** @type {Job | null} */
  job = null;
  hasModel = false;
  /** Of the image in the editor, or -1. A refit leaves that image alone. */
  openPlace = -1;
  #server;
  #revision;
  #tab = `${Math.random()}`;
  #nSaves = 0;
  #trouble = "";
  #wake = () => {};
  /** @type {(() => void)[]} */
  #waiting = [];

  /** @type {(server: Server, key: string) => Promise<Sync>} */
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
    if (nLeft) notify(`Restored ${counted(nLeft, "edit")} that this browser had kept.`);
    this.store.addEventListener("change", () => {
      if (!outbox.entries.length) return;
      this.#show(); // now, since a poll that is under way delays the save
      this.#wake();
    });
    addEventListener("pagehide", () => this.#save().catch(() => {}));
    addEventListener("beforeunload", (event) => {
      if (outbox.entries.length && (this.#trouble || !outbox.isSafe)) event.preventDefault();
    });
    this.#run();
  }

  /** Resolves after the next full turn of saving and fetching, or throws why that failed. */
  async settled() {
    await new Promise((resolve) => {
      this.#waiting.push(() => resolve(null));
      this.#wake();
    });
    if (this.#trouble) throw new Error(this.#trouble);
  }

  async #run() {
    const { outbox } = this.store;
    for (;;) {
      const waiting = this.#waiting.splice(0);
      try {
        while (!(await this.#save())) await this.#fetch();
        await this.#fetch();
        this.#trouble = "";
      } catch (error) {
        this.#trouble = messageOf(error);
        await this.#fetch().catch(() => {}); // a full disk need not hide the job's end
      }
      this.#show();
      waiting.forEach((resolve) => resolve());
      if (this.#trouble || !(outbox.entries.length || this.#waiting.length)) {
        await new Promise((resolve) => {
          this.#wake = () => resolve(null);
          setTimeout(resolve, POLL_MS);
        });
      }
    }
  }

  /** Return false if the server has a later revision. */
  async #save() {
    const { store } = this;
    if (store.outbox.dropSaved()) store.rebase(store.saved);
    const [ids, result] = [store.outbox.entries.map(({ id }) => id), store.edited];
    if (!ids.length) return true;
    this.#show();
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
      if (error instanceof Refusal && error.status === OUTDATED) return false;
      throw error;
    }
    store.saved = result;
    store.outbox.remove(ids);
    return true;
  }

  async #fetch() {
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
      if (before.names.some((name, number) => name !== saved.names[number])) this.store.forget();
      this.#announce(saved, changes.places);
      this.store.rebase(saved);
    }
    [this.job, this.hasModel] = [job, has_model];
    this.dispatchEvent(new Event("job"));
  }

  /** @type {(now: Result, places: number[]) => void} Say what someone else has done. */
  #announce(now, places) {
    const { saved, outbox } = this.store;
    /** @param {LabelledImage} [image] */
    const workIn = (image) =>
      `${image?.done_for} ${image?.boxes.flatMap((b) => (b.checked ? `${[b.object, b.xyxy, b.present]}` : [])).sort()}`;
    const edited = places.filter(
      (place) => workIn(now.images[place]) !== workIn(saved.images[place]),
    );
    const own = outbox.steps.flatMap((step) => (step.kind === "boxes" ? placeOf(now, step) : []));
    const shared = edited.find((place) => own.includes(place));
    if (own.includes(-1)) {
      notify("An edit was for an image that the result no longer lists.", { stays: true });
    } else if (saved.names.some((name, number) => name !== now.names[number])) {
      notify("The classes were changed in another tab or program, so undo starts afresh.");
    } else if (shared !== undefined) {
      const title = titleOf(now, shared);
      notify(`${title} was also edited in another tab. Both edits are kept: check it.`, {
        stays: true,
      });
    } else if (edited.length) {
      const what =
        edited.length > 1 ? `${edited.length} images were` : `${titleOf(now, edited[0])} was`;
      notify(`${what} edited in another tab or program.`);
    }
  }

  #show() {
    const { entries, isSafe } = this.store.outbox;
    const where = isSafe ? "kept in this browser" : "only in this tab";
    const unsaved = `${counted(entries.length, "edit")}, ${where}, will be saved as soon as possible.`;
    byId("download").hidden = !(this.#trouble && entries.length);
    if (!this.#trouble) showSaving(entries.length ? "Saving…" : "Saved");
    else if (entries.length) showSaving("Not saved", `Cannot save: ${this.#trouble}. ${unsaved}`);
    else showSaving("Saved", `All is saved, but ${this.#trouble}.`);
  }
}
