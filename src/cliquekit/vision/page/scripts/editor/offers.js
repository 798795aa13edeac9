/**
 * Run Find similar: offer the objects that look like a person's boxes, to be accepted or dropped.
 */

import { NOT_READY, NetworkClient } from "page/editor/assistant.js";
import { addBoxes } from "page/state/actions.js";
import { iou, measureArea, normaliseCorners } from "page/state/geometry.js";
import { withStorage } from "page/state/outbox.js";
import { byId, controlById, formatCount, isPressed, setPressed } from "page/ui/dom.js";
import { getErrorMessage, notify, withdrawNotice } from "page/ui/notices.js";

/** @import { Editor } from "page/editor/editor.js" */
/** @import { Server } from "page/server/server.js" */
/** @import { Store } from "page/state/store.js" */

const TAKEN_IOU = 0.3; // an offer that overlaps an existing box by more is not shown
const TINY = 1 / 50; // of the image's long side. For smaller objects, only the view is searched.
const DWELL_MS = 1000; // how long an empty image must be open before its features are computed
const [TOPIC, IS_OFF] = ["similar", "cliquekit finds no similar objects"];

export class Offers {
  /** @type {Offer[]} The last search's offers, best first. */
  #offers = [];
  /** @type {number[][]} The corners of the offers that the user has dropped in this image. */
  #dropped = [];
  #className = "";
  #minScore = 1;
  /** @type {string | null} The class to search for next. */
  #nextSearch = null;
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
    this.#assistant = new NetworkClient(server, () => editor.drawStatus());
    setPressed("find-similar", !withStorage((storage) => storage[IS_OFF], ""));
    byId("find-similar").onclick = () => {
      const isOn = !isPressed("find-similar");
      setPressed("find-similar", isOn);
      withStorage((storage) => (storage[IS_OFF] = isOn ? "" : "true"), "");
      this.dismiss();
      this.search(editor.className);
    };
    controlById("offer-count").oninput = ({ target }) => {
      const count = /** @type {HTMLInputElement} */ (target).valueAsNumber;
      this.#minScore = this.#listUnboxed()[count - 1]?.score ?? Infinity;
      editor.draw();
    };
    editor.addEventListener("leave", () => {
      this.#dropped = [];
      this.#clear();
    });
    editor.addEventListener("open", () => this.#prepareLater());
  }

  /** What the search is waiting for, as a text for the user, or "". */
  get activity() {
    return this.#assistant.activity;
  }

  /**
   * The offers that are shown dashed, and that accepting would add.
   * @returns {Box[]}
   */
  get boxes() {
    const object = this.#store.result.names.indexOf(this.#className);
    return this.#listUnboxed()
      .filter(({ score }) => score >= this.#minScore)
      .map(({ xyxy, score }) => ({ object, xyxy, score, present: false }));
  }

  /**
   * The proposal to accept the shown offers, if there are any offers. Reading it updates the
   * slider.
   * @returns {Proposal | undefined}
   */
  get proposal() {
    const [nShown, nFree] = [this.boxes.length, this.#listUnboxed().length];
    if (!nFree) return undefined;
    Object.assign(byId("offer-count"), { max: nFree, value: nShown });
    const dropping = isPressed("click-tool")
      ? "Delete drops the dashed box under the pointer."
      : "A click drops a dashed box.";
    const text = nShown
      ? `${formatCount(nShown, "more object looks", "more objects look")} like “${this.#className}”. ${dropping}`
      : `Nothing else looks much like “${this.#className}”. The slider shows the closest.`;
    const accept = nShown ? () => this.#accept() : undefined;
    return { text, accept, dismiss: () => this.dismiss(), hasSlider: true };
  }

  /**
   * Look for more objects of the class `name`, now or after the search that is running.
   * @param {string} name
   */
  async search(name) {
    this.#nextSearch = isPressed("find-similar") ? name : null;
    if (this.#isSearching) return;
    this.#isSearching = true;
    try {
      while (this.#nextSearch !== null) await this.#searchOnce(this.#nextSearch);
    } catch (error) {
      setPressed("find-similar", false); // otherwise each further box would fail too
      notify(`Find similar is now off: ${getErrorMessage(error)}.`, { stays: true, topic: TOPIC });
    } finally {
      this.#isSearching = false;
    }
  }

  /**
   * Remove one offer, and count it as a negative example in this image's later searches.
   * @param {Box} box
   */
  drop({ xyxy }) {
    this.#dropped.push(xyxy);
    this.#editor.draw();
  }

  /** Discard all offers, and redraw. */
  dismiss() {
    this.#clear();
    this.#editor.draw();
  }

  /** Forget the offers, and cancel any search or preparation. */
  #clear() {
    [this.#offers, this.#nextSearch] = [[], null];
    this.#assistant.cancel();
    clearTimeout(this.#timer);
    this.#timer = 0;
  }

  /** Add the shown offers as boxes, and search again with those as further examples. */
  #accept() {
    const corners = this.boxes.map(({ xyxy }) => xyxy);
    this.#clear();
    this.#store.edit(addBoxes(this.#store.result, this.#editor.place, corners, this.#className));
    this.search(this.#className);
  }

  /**
   * Ask the server for objects like the image's boxes of the class `name`, and show them.
   *
   * Other classes' boxes, rejected boxes and dropped offers are sent as negative examples.
   * @param {string} name
   */
  async #searchOnce(name) {
    this.#nextSearch = null;
    const { image, place, viewport } = this.#editor;
    const number = this.#store.result.names.indexOf(name);
    const isWanted = (/** @type {Box} */ box) => box.present && box.object === number;
    const wanted = image.boxes.filter(isWanted).map(({ xyxy }) => xyxy);
    const others = image.boxes
      .filter((box) => (box.object === number ? box.checked && !box.present : box.present))
      .map(({ xyxy }) => xyxy);
    if (!wanted.length) return;
    const least = TINY * Math.max(image.width, image.height);
    const isTiny = wanted.every((xyxy) => Math.sqrt(measureArea(xyxy)) < least);
    const region = isTiny ? viewport.region : [0, 0, image.width, image.height];
    const params = { place, region, wanted, others: [...others, ...this.#dropped] };
    /** @type {Offer[] | null} */
    const offers = await this.#assistant.request("similar", params, "Looking for similar objects");
    if (!offers) return;
    withdrawNotice(TOPIC);
    this.#offers = offers.map((offer) => ({ ...offer, xyxy: normaliseCorners(offer.xyxy, image) }));
    [this.#className, this.#minScore] = [
      name,
      offers.findLast(({ likely }) => likely)?.score ?? Infinity,
    ];
    this.#editor.draw();
  }

  /**
   * List the offers on objects that have no box and were not dropped. If an undo has removed all
   * the examples, list none.
   */
  #listUnboxed() {
    const { names } = this.#store.result;
    const present = this.#offers.length ? this.#editor.image.boxes.filter((b) => b.present) : [];
    if (!present.some((box) => names[box.object] === this.#className)) return [];
    const taken = [...present.map(({ xyxy }) => xyxy), ...this.#dropped];
    return this.#offers.filter(
      ({ xyxy }) => !taken.some((corners) => iou(corners, xyxy) > TAKEN_IOU),
    );
  }

  /**
   * If the open image has no box, have the server compute its features after a short delay. The
   * search after the first box is then fast.
   */
  #prepareLater() {
    const { image, place } = this.#editor;
    if (!isPressed("find-similar") || image.done || image.boxes.some((box) => box.present)) return;
    const params = { place, region: [0, 0, image.width, image.height], wanted: [], others: [] };
    this.#timer = setTimeout(async () => {
      // One at a time, or these would take the browser's few connections from the saves.
      if (this.#isPreparing) return this.#prepareLater();
      this.#isPreparing = true;
      const timer = this.#timer;
      // Errors are ignored here, since the real search will report them.
      const { status } = await this.#server.post("similar", params).catch((error) => error);
      this.#isPreparing = false;
      if (status === NOT_READY && timer === this.#timer) this.#prepareLater();
    }, DWELL_MS);
  }
}
