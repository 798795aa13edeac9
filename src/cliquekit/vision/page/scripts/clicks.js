/** Turning a click on an object into its box, with the server's SAM. */

import { changing, drawing } from "page/actions.js";
import { areaOf, iou, tidied } from "page/geometry.js";
import { messageOf, notify } from "page/notices.js";

/** @import { Classes } from "page/classes.js" */
/** @import { Editor } from "page/editor.js" */
/** @import { Server } from "page/server.js" */
/** @import { Store } from "page/store.js" */

const SAME_SPOT = 5; // screen pixels
const DISTINCT_IOU = 0.9;

export class Clicks {
  /** @type {{ place: number, point: number[], boxes: number[][] } | null} */
  #last = null;
  #turn = Promise.resolve();
  #store;
  #server;
  #editor;
  #classes;

  /**
   * @param {Store} store
   * @param {Server} server
   * @param {Editor} editor
   * @param {Classes} classes
   */
  constructor(store, server, editor, classes) {
    this.#store = store;
    this.#server = server;
    this.#editor = editor;
    this.#classes = classes;
  }

  /** @param {number[]} point Clicks wait their turn, so a person need not wait for the first. */
  boxAt(point) {
    const { place, viewport } = this.#editor;
    // Only what is in view goes to SAM, so zooming in makes small objects sharp.
    const { region } = viewport;
    if (point.some((at, axis) => at < region[axis] || at > region[axis + 2])) return;
    const name = this.#classes.current;
    this.#turn = this.#turn
      .then(() => (this.#cycles(place, point) ? undefined : this.#ask(place, point, region, name)))
      .catch((error) => notify(`No box for the click: ${messageOf(error)}.`, { stays: true }))
      .finally(() => document.body.classList.remove("busy"));
  }

  /** @type {(place: number, point: number[]) => boolean} The same spot again gives another size. */
  #cycles(place, point) {
    const [last, { result }] = [this.#last, this.#store];
    if (last?.place !== place) return false;
    const distance = Math.hypot(...point.map((at, axis) => at - last.point[axis]));
    const sizes = last.boxes.map(String);
    const box = result.images[place].boxes.find((each) => sizes.includes(`${each.xyxy}`));
    if (!box || distance * this.#editor.viewport.scale > SAME_SPOT) return false;
    const xyxy = last.boxes[(sizes.indexOf(`${box.xyxy}`) + 1) % sizes.length];
    this.#store.edit(changing(result, [{ place, box }], { xyxy }));
    return true;
  }

  /** @type {(place: number, point: number[], region: number[], name: string) => Promise<void>} */
  async #ask(place, point, region, name) {
    document.body.classList.add("busy");
    this.#editor.say("Looking at the image. The first click in a view takes some seconds.");
    /** @type {number[][]} */
    const found = await this.#server.post("click", { place, point, region });
    const { result } = this.#store;
    const boxes = this.#likeliestFirst(found, name)
      .map((xyxy) => tidied(xyxy, result.images[place]))
      .filter((xyxy, n, all) => !all.slice(0, n).some((other) => iou(xyxy, other) > DISTINCT_IOU));
    if (!boxes.length) throw new Error("nothing stands out there. Draw its box");
    this.#last = { place, point, boxes };
    this.#store.edit(drawing(result, place, boxes[0], name));
  }

  /**
   * A point may mean a part, a thing or a group. The class's checked boxes tell which.
   * @type {(boxes: number[][], name: string) => number[][]}
   */
  #likeliestFirst(boxes, name) {
    const { names, images } = this.#store.result;
    const isKnown = (/** @type {Box} */ box) =>
      box.checked && box.present && names[box.object] === name;
    const areas = images.flatMap((image) =>
      image.boxes.filter(isKnown).map((box) => areaOf(box.xyxy)),
    );
    if (!areas.length) return boxes;
    const usual = areas.sort((a, b) => a - b)[areas.length >> 1];
    // In whole factors of four, so that SAM's own order settles close calls.
    const oddness = (/** @type {number[]} */ xyxy) =>
      Math.floor(Math.abs(Math.log2(areaOf(xyxy) / usual)) / 2);
    return boxes.toSorted((a, b) => oddness(a) - oddness(b));
  }
}
