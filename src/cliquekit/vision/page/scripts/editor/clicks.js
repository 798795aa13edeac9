/** Run the two tools that use the server's SAM: Click to box, and Edit mask. */

import { NetworkClient } from "page/editor/assistant.js";
import { setMask } from "page/state/actions.js";
import { interpretClick } from "page/state/clicking.js";
import { findGrip } from "page/state/geometry.js";
import { getErrorMessage, notify, withdrawNotice } from "page/ui/notices.js";

/** @import { Editor } from "page/editor/editor.js" */
/** @import { Server } from "page/server/server.js" */
/** @import { Store } from "page/state/store.js" */

const SAME_SPOT = 5; // a click within this many screen pixels of the last one repeats it
const LOOKING_MESSAGE = "Looking at the image, which takes some seconds in each new view";
const TOPIC = "click";

export class ClickTools {
  /** @type {{ point: number[], sizes: number[][] } | null} */
  #lastClick = null;
  /** @type {{ mask: Mask, xyxy: number[] } | null} */
  #draftMask = null;
  /**
   * The queued clicks, so that a person can click on without waiting.
   * @type {(() => Promise<void>)[]}
   */
  #pendingClicks = [];
  #store;
  #editor;
  #assistant;

  /**
   * @param {Store} store
   * @param {Server} server
   * @param {Editor} editor
   */
  constructor(store, server, editor) {
    this.#store = store;
    this.#editor = editor;
    this.#assistant = new NetworkClient(server, () => editor.drawStatus());
    editor.addEventListener("leave", () => this.cancel());
  }

  /** What the tools are waiting for, as a text for the user, or "". */
  get activity() {
    return this.#assistant.activity;
  }

  /** Whether a click is still waiting for its answer. */
  get isPending() {
    return this.#pendingClicks.length > 0;
  }

  /**
   * Drop the pending clicks, so that no box arrives later in an image that nobody is looking at.
   */
  cancel() {
    if (this.isPending) notify("A click was dropped, before its answer came.", { topic: TOPIC });
    [this.#pendingClicks, this.#lastClick, this.#draftMask] = [[], null, null];
    this.#assistant.cancel();
  }

  /** Have the server compute SAM's embedding of the view now, so that the first click is fast. */
  prepare() {
    this.#assistant.request("click", this.#view, LOOKING_MESSAGE).catch(reportFailedClick);
  }

  /**
   * Box the object at a clicked point as the class `name`, or select the box that it already has.
   *
   * A second click on the same spot gives the next size. With `adds`, a larger box around the
   * object does not count as its box.
   * @type {(point: number[], name: string, adds: boolean) => void}
   */
  boxObjectAt(point, name, adds) {
    const [editor, view] = [this.#editor, this.#view];
    if (!findGrip(view.region, point, 0)) return;
    this.#enqueue(async () => {
      if (this.#cycleSize(point)) return;
      const candidates = await this.#assistant.request(
        "click",
        { ...view, point },
        LOOKING_MESSAGE,
      );
      if (!candidates) return;
      const click = { place: view.place, point, name, adds };
      const { existing, sizes } = interpretClick(this.#store.result, click, candidates);
      if (!sizes.length) throw new Error("nothing stands out there. Draw its box");
      this.#lastClick = { point, sizes };
      editor.select(existing ?? null);
      if (!existing) editor.addBox(sizes[0], name);
    });
  }

  /**
   * The proposal to save SAM's draft mask for the selected box, if that has no mask yet.
   * @returns {Proposal | undefined}
   */
  get proposal() {
    const [box, draft] = [this.#editor.selected, this.#draftMask];
    if (!box || box.mask || `${box.xyxy}` !== `${draft?.xyxy}` || !draft) return undefined;
    const text = "This mask is not saved yet. Click it to remove a part, or beside it to add one.";
    const dismiss = () => this.#editor.select(null);
    return { text, mask: draft.mask, accept: () => this.#saveMask(box, draft), dismiss };
  }

  /**
   * Add the part at a clicked point to the selected box's mask, or remove it from the mask.
   *
   * Without a point, fetch a draft mask to propose, if the box has no mask or polygons.
   * @param {number[]} [point]
   */
  correctMask(point) {
    const [editor, view] = [this.#editor, this.#view];
    if (point && !findGrip(view.region, point, 0)) return;
    const { selectionNumber } = editor;
    this.#enqueue(async () => {
      const box = editor.selectionNumber === selectionNumber && editor.selected;
      if (!box || (!point && (box.mask || box.shape?.polygons))) return;
      const answer = await this.#assistant.request(
        "mask",
        { ...view, box, point },
        LOOKING_MESSAGE,
      );
      // An undo or a key may have changed the box meanwhile.
      const makeKey = (/** @type {Box} */ other) =>
        `${[other.object, other.xyxy, other.mask?.counts]}`;
      const currentBox = editor.image.boxes.find(
        (other) => other.present && makeKey(other) === makeKey(box),
      );
      if (!answer || !currentBox) return;
      if (point) return this.#saveMask(currentBox, answer);
      this.#draftMask = answer;
      editor.draw();
    });
  }

  /**
   * Give a box this mask and these corners, as an edit.
   * @type {(box: Box, masked: { mask: Mask, xyxy: number[] }) => void}
   */
  #saveMask(box, { mask, xyxy }) {
    const placed = { place: this.#editor.place, box };
    this.#editor.editBox(box, xyxy, setMask(this.#store.result, placed, mask, xyxy));
  }

  /**
   * The open image and its region in view. SAM sees only that, so zooming in resolves small things.
   */
  get #view() {
    return { place: this.#editor.place, region: this.#editor.viewport.region };
  }

  /**
   * Run a click's task after those of the earlier clicks. If one fails, drop the rest and say why.
   * @param {() => Promise<void>} task
   */
  async #enqueue(task) {
    const waiting = this.#pendingClicks;
    if (waiting.push(task) > 1) return;
    while (waiting === this.#pendingClicks && waiting.length) {
      try {
        withdrawNotice(TOPIC);
        await waiting[0]();
        waiting.shift();
      } catch (error) {
        waiting.length = 0; // each of the others would fail alike, perhaps after a long wait
        reportFailedClick(error);
      }
    }
    this.#editor.drawStatus();
  }

  /**
   * If this click repeats the last one, give that click's box its next size, and return true.
   * @param {number[]} point
   */
  #cycleSize(point) {
    const [last, editor] = [this.#lastClick, this.#editor];
    if (!last) return false;
    const distance = Math.hypot(...point.map((at, axis) => at - last.point[axis]));
    const sizes = last.sizes.map(String);
    const box = editor.image.boxes.find(
      (other) => other.present && sizes.includes(`${other.xyxy}`),
    );
    if (!box || distance * editor.viewport.scale > SAME_SPOT) return false;
    editor.reshapeBox(box, last.sizes[(sizes.indexOf(`${box.xyxy}`) + 1) % sizes.length]);
    return true;
  }
}

/** @param {unknown} error */
const reportFailedClick = (error) =>
  notify(`The click did nothing: ${getErrorMessage(error)}.`, { stays: true, topic: TOPIC });
