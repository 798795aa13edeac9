/** The two tools that use the server's SAM: a click gives an object's box, or corrects a mask. */

import { Assistant } from "page/editor/assistant.js";
import { setMask } from "page/state/actions.js";
import { readClick } from "page/state/clicking.js";
import { gripAt } from "page/state/geometry.js";
import { messageOf, notify, withdrawNotice } from "page/ui/notices.js";

/** @import { Editor } from "page/editor/editor.js" */
/** @import { Server } from "page/server/server.js" */
/** @import { Store } from "page/state/store.js" */

const SAME_SPOT = 5; // screen pixels
const LOOKING = "Looking at the image, which takes some seconds in each new view";
const TOPIC = "click";

export class Clicks {
  /** @type {{ point: number[], sizes: number[][] } | null} */
  #last = null;
  /** @type {{ mask: Mask, xyxy: number[] } | null} */
  #draft = null;
  /** @type {(() => Promise<void>)[]} Clicks wait their turn, so a person need not wait. */
  #waiting = [];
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
    this.#assistant = new Assistant(server, () => editor.drawStatus());
    editor.addEventListener("leave", () => this.cancel());
  }

  get activity() {
    return this.#assistant.activity;
  }

  /** Whether a click has yet to change the image. */
  get isPending() {
    return this.#waiting.length > 0;
  }

  /** Stop waiting. A box that came later would be on an image that nobody is looking at. */
  cancel() {
    if (this.isPending) notify("A click was dropped, before its answer came.", { topic: TOPIC });
    [this.#waiting, this.#last, this.#draft] = [[], null, null];
    this.#assistant.cancel();
  }

  /** Have the network look at the view now, so that the first click need not wait. */
  prepare() {
    this.#assistant.ask("click", this.#view, LOOKING).catch(report);
  }

  /** @type {(point: number[], name: string, adds: boolean) => void} */
  boxAt(point, name, adds) {
    const [editor, view] = [this.#editor, this.#view];
    if (!gripAt(view.region, point, 0)) return;
    this.#enqueue(async () => {
      if (this.#takeNextSize(point)) return;
      const found = await this.#assistant.ask("click", { ...view, point }, LOOKING);
      if (!found) return;
      const click = { place: view.place, point, name, adds };
      const { existing, sizes } = readClick(this.#store.result, click, found);
      if (!sizes.length) throw new Error("nothing stands out there. Draw its box");
      this.#last = { point, sizes };
      editor.select(existing ?? null);
      if (!existing) editor.add(sizes[0], name);
    });
  }

  /** @returns {Proposal | undefined} SAM's mask for a selected box that has none. It is unsaved. */
  get proposal() {
    const [box, draft] = [this.#editor.selected, this.#draft];
    if (!box || box.mask || `${box.xyxy}` !== `${draft?.xyxy}` || !draft) return undefined;
    const text = "This mask is not saved yet. Click it to remove a part, or beside it to add one.";
    const dismiss = () => this.#editor.select(null);
    return { text, mask: draft.mask, accept: () => this.#keepMask(box, draft), dismiss };
  }

  /** @param {number[]} [point] Without one, it proposes a mask for the selected box, if need be. */
  correctMask(point) {
    const [editor, view] = [this.#editor, this.#view];
    if (point && !gripAt(view.region, point, 0)) return;
    const { selectionNumber } = editor;
    this.#enqueue(async () => {
      const box = editor.selectionNumber === selectionNumber && editor.selected;
      if (!box || (!point && (box.mask || box.shape?.polygons))) return;
      const answer = await this.#assistant.ask("mask", { ...view, box, point }, LOOKING);
      // An undo or a key may have changed the box meanwhile.
      const keyOf = (/** @type {Box} */ each) => `${[each.object, each.xyxy, each.mask?.counts]}`;
      const now = editor.image.boxes.find((each) => each.present && keyOf(each) === keyOf(box));
      if (!answer || !now) return;
      if (point) return this.#keepMask(now, answer);
      this.#draft = answer;
      editor.draw();
    });
  }

  /** @type {(box: Box, masked: { mask: Mask, xyxy: number[] }) => void} */
  #keepMask(box, { mask, xyxy }) {
    const placed = { place: this.#editor.place, box };
    this.#editor.editBox(box, xyxy, setMask(this.#store.result, placed, mask, xyxy));
  }

  /** Only what is in view goes to SAM, so zooming in makes small objects sharp. */
  get #view() {
    return { place: this.#editor.place, region: this.#editor.viewport.region };
  }

  /** @param {() => Promise<void>} task */
  async #enqueue(task) {
    const waiting = this.#waiting;
    if (waiting.push(task) > 1) return;
    while (waiting === this.#waiting && waiting.length) {
      try {
        withdrawNotice(TOPIC);
        await waiting[0]();
        waiting.shift();
      } catch (error) {
        waiting.length = 0; // each of the others would fail alike, perhaps after a long wait
        report(error);
      }
    }
    this.#editor.drawStatus();
  }

  /** @param {number[]} point The same spot again gives its box the next size. */
  #takeNextSize(point) {
    const [last, editor] = [this.#last, this.#editor];
    if (!last) return false;
    const distance = Math.hypot(...point.map((at, axis) => at - last.point[axis]));
    const sizes = last.sizes.map(String);
    const box = editor.image.boxes.find((each) => each.present && sizes.includes(`${each.xyxy}`));
    if (!box || distance * editor.viewport.scale > SAME_SPOT) return false;
    editor.reshape(box, last.sizes[(sizes.indexOf(`${box.xyxy}`) + 1) % sizes.length]);
    return true;
  }
}

/** @param {unknown} error */
const report = (error) =>
  notify(`The click did nothing: ${messageOf(error)}.`, { stays: true, topic: TOPIC });
