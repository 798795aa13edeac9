/** Offering the objects that look like a person's boxes. None is saved until it is accepted. */

import { Assistant, NOT_READY } from "page/editor/assistant.js";
import { addBoxes } from "page/state/actions.js";
import { areaOf, iou, tidied } from "page/state/geometry.js";
import { withStorage } from "page/state/outbox.js";
import { byId, control, counted, isPressed, setPressed } from "page/ui/dom.js";
import { messageOf, notify, withdrawNotice } from "page/ui/notices.js";

/** @import { Editor } from "page/editor/editor.js" */
/** @import { Server } from "page/server/server.js" */
/** @import { Store } from "page/state/store.js" */

const TAKEN_IOU = 0.3;
const TINY = 1 / 50; // of the image's long side. For smaller objects, only the view is searched.
const DWELL_MS = 1000;
const [TOPIC, IS_OFF] = ["similar", "cliquekit finds no similar objects"];

export class Offers {
  /** @type {Offer[]} Best first. */
  #found = [];
  /** @type {number[][]} What the person has dropped in this image. */
  #dropped = [];
  #name = "";
  #cut = 1;
  /** @type {string | null} The class to search for next. */
  #wanted = null;
  #isSearching = false;
  #isPreparing = false;
  #timer = 0;
  #store;
  #server;
  #editor;
  #assistant;

  /**
   * @param {Store} store
   * @param {Server} server
   * @param {Editor} editor
   */
  constructor(store, server, editor) {
    this.#store = store;
    this.#server = server;
    this.#editor = editor;
    this.#assistant = new Assistant(server, () => editor.drawStatus());
    setPressed("find-similar", !withStorage((storage) => storage[IS_OFF], ""));
    byId("find-similar").onclick = () => {
      const isOn = !isPressed("find-similar");
      setPressed("find-similar", isOn);
      withStorage((storage) => (storage[IS_OFF] = isOn ? "" : "true"), "");
      this.dismiss();
      this.search(editor.className);
    };
    control("offer-count").oninput = ({ target }) => {
      const count = /** @type {HTMLInputElement} */ (target).valueAsNumber;
      this.#cut = this.#listFree()[count - 1]?.score ?? Infinity;
      editor.draw();
    };
    editor.addEventListener("leave", () => {
      this.#dropped = [];
      this.#clear();
    });
    editor.addEventListener("open", () => this.#prepareLater());
  }

  get activity() {
    return this.#assistant.activity;
  }

  /** @returns {Box[]} Those that are shown, and that `accept` would add. */
  get boxes() {
    const object = this.#store.result.names.indexOf(this.#name);
    return this.#listFree()
      .filter(({ score }) => score >= this.#cut)
      .map(({ xyxy, score }) => ({ object, xyxy, score, present: false }));
  }

  /** @returns {Proposal | undefined} */
  get proposal() {
    const [nShown, nFree] = [this.boxes.length, this.#listFree().length];
    if (!nFree) return undefined;
    Object.assign(byId("offer-count"), { max: nFree, value: nShown });
    const dropping = isPressed("click-tool")
      ? "Delete drops the dashed box under the pointer."
      : "A click drops a dashed box.";
    const text = nShown
      ? `${counted(nShown, "more object looks", "more objects look")} like “${this.#name}”. ${dropping}`
      : `Nothing else looks much like “${this.#name}”. The slider shows the closest.`;
    const accept = nShown ? () => this.#accept() : undefined;
    return { text, accept, dismiss: () => this.dismiss(), hasSlider: true };
  }

  /** @param {string} name Look for more of this class, now or after the search that is running. */
  async search(name) {
    this.#wanted = isPressed("find-similar") ? name : null;
    if (this.#isSearching) return;
    this.#isSearching = true;
    try {
      while (this.#wanted !== null) await this.#searchOnce(this.#wanted);
    } catch (error) {
      setPressed("find-similar", false); // or each further box would wait, and fail
      notify(`Find similar is now off: ${messageOf(error)}.`, { stays: true, topic: TOPIC });
    } finally {
      this.#isSearching = false;
    }
  }

  /** @param {Box} box */
  drop({ xyxy }) {
    this.#dropped.push(xyxy);
    this.#editor.draw();
  }

  dismiss() {
    this.#clear();
    this.#editor.draw();
  }

  #clear() {
    [this.#found, this.#wanted] = [[], null];
    this.#assistant.cancel();
    clearTimeout(this.#timer);
    this.#timer = 0;
  }

  #accept() {
    const corners = this.boxes.map(({ xyxy }) => xyxy);
    this.#clear();
    this.#store.edit(addBoxes(this.#store.result, this.#editor.place, corners, this.#name));
    this.search(this.#name);
  }

  /** @param {string} name */
  async #searchOnce(name) {
    this.#wanted = null;
    const { image, place, viewport } = this.#editor;
    const number = this.#store.result.names.indexOf(name);
    const isWanted = (/** @type {Box} */ box) => box.present && box.object === number;
    const wanted = image.boxes.filter(isWanted).map(({ xyxy }) => xyxy);
    const others = image.boxes
      .filter((box) => (box.object === number ? box.checked && !box.present : box.present))
      .map(({ xyxy }) => xyxy);
    if (!wanted.length) return;
    const least = TINY * Math.max(image.width, image.height);
    const isTiny = wanted.every((xyxy) => Math.sqrt(areaOf(xyxy)) < least);
    const region = isTiny ? viewport.region : [0, 0, image.width, image.height];
    const asked = { place, region, wanted, others: [...others, ...this.#dropped] };
    /** @type {Offer[] | null} */
    const found = await this.#assistant.ask("similar", asked, "Looking for similar objects");
    if (!found) return;
    withdrawNotice(TOPIC);
    this.#found = found.map((offer) => ({ ...offer, xyxy: tidied(offer.xyxy, image) }));
    [this.#name, this.#cut] = [name, found.findLast(({ likely }) => likely)?.score ?? Infinity];
    this.#editor.draw();
  }

  /** List the offers on objects that still have no box. After an undo of the examples, none. */
  #listFree() {
    const { names } = this.#store.result;
    const present = this.#found.length ? this.#editor.image.boxes.filter((b) => b.present) : [];
    if (!present.some((box) => names[box.object] === this.#name)) return [];
    const taken = [...present.map(({ xyxy }) => xyxy), ...this.#dropped];
    return this.#found.filter(({ xyxy }) => !taken.some((each) => iou(each, xyxy) > TAKEN_IOU));
  }

  /** In an empty image the first box will soon come, so its features are computed meanwhile. */
  #prepareLater() {
    const { image, place } = this.#editor;
    if (!isPressed("find-similar") || image.done || image.boxes.some((box) => box.present)) return;
    const asked = { place, region: [0, 0, image.width, image.height], wanted: [], others: [] };
    this.#timer = setTimeout(async () => {
      // One at a time, or these would take the browser's few connections from the saves.
      if (this.#isPreparing) return this.#prepareLater();
      this.#isPreparing = true;
      const timer = this.#timer;
      // The search itself reports any fault.
      const { status } = await this.#server.post("similar", asked).catch((error) => error);
      this.#isPreparing = false;
      if (status === NOT_READY && timer === this.#timer) this.#prepareLater();
    }, DWELL_MS);
  }
}
