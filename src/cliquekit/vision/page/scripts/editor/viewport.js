/** The editor's picture, with zoom and pan. It fires "change". */

import { clamp, sidesOf } from "page/state/geometry.js";
import { byId, html } from "page/ui/dom.js";

const MAX_SCALE = 40;
const MARGIN = 24; // on the screen, so that a drag can start outside the image
const FRAME_SIDES = 4; // of the box, around which `frame` zooms in
const N_KEPT_PICTURES = 6;

export class Viewport extends EventTarget {
  /** Screen pixels to one of the image's. */
  scale = 1;
  #centre = [0, 0];
  #size = [1, 1];
  #room = [1, 1];
  #isFitted = true;
  #stage = byId("stage");
  /** @type {Map<string, HTMLImageElement>} */
  #loaded = new Map();

  constructor() {
    super();
    new ResizeObserver(() => this.#measure()).observe(this.#stage);
  }

  /** The part of the image's plane that the stage shows. */
  get corners() {
    const half = this.#room.map((side) => side / this.scale / 2);
    return [-1, -1, 1, 1].map((sign, n) => this.#centre[n % 2] + sign * half[n % 2]);
  }

  /** The same, within the image, in whole pixels. */
  get region() {
    return this.corners.map((value, n) => clamp(Math.round(value), 0, this.#size[n % 2]));
  }

  /** @type {(image: LabelledImage, urls: string[]) => Promise<boolean>} Whether any loaded. */
  async show({ width, height }, urls) {
    const layers = urls.map((url) => this.load(url));
    const picture = byId("picture");
    picture.replaceChildren(...layers);
    Object.assign(picture.style, { width: `${width}px`, height: `${height}px` });
    [this.#size, this.#isFitted] = [[width, height], true];
    this.#measure();
    await Promise.allSettled(layers.map((layer) => layer.decode()));
    return layers.some((layer) => layer.naturalWidth);
  }

  /** @param {string} src Fetch and decode a picture, so that it is ready when its turn comes. */
  load(src) {
    const image = this.#loaded.get(src) ?? html("img", { src, alt: "" });
    image.onerror = () => {
      image.hidden = true;
      this.#loaded.delete(src);
    };
    image.decode().catch(() => {});
    this.#loaded.delete(src);
    this.#loaded = new Map([...this.#loaded].slice(1 - N_KEPT_PICTURES)).set(src, image);
    return image;
  }

  /** @param {MouseEvent} event */
  pointAt({ clientX, clientY }) {
    const [{ left, top }, corners] = [this.#stage.getBoundingClientRect(), this.corners];
    return [clientX - left, clientY - top].map((at, axis) => corners[axis] + at / this.scale);
  }

  fit() {
    this.#set(0, this.#centre);
  }

  /** @type {(factor: number, fixed?: number[]) => void} */
  zoom(factor, fixed = this.#centre) {
    const scale = clamp(
      this.scale * factor,
      this.#fittedScale,
      Math.max(MAX_SCALE, this.#fittedScale),
    );
    this.#set(
      scale,
      this.#centre.map((at, n) => fixed[n] + ((at - fixed[n]) * this.scale) / scale),
    );
  }

  /** @param {number[]} shift In screen pixels. */
  pan(shift) {
    this.#set(
      this.scale,
      this.#centre.map((at, axis) => at + shift[axis] / this.scale),
    );
  }

  /** @param {number[]} xyxy Pan to a box, unless it is in view. */
  reveal(xyxy) {
    const { corners } = this;
    if (xyxy.every((value, n) => (n < 2 ? value >= corners[n] : value <= corners[n]))) return;
    this.#set(
      this.scale,
      [0, 1].map((axis) => (xyxy[axis] + xyxy[axis + 2]) / 2),
    );
  }

  /** @param {number[]} xyxy Zoom in on a box, and keep enough around it to judge it by. */
  frame(xyxy) {
    this.#measure();
    const scales = sidesOf(xyxy).map(
      (side, axis) =>
        this.#room[axis] / Math.max(FRAME_SIDES * side, this.#size[axis] / FRAME_SIDES),
    );
    this.#set(
      Math.min(...scales),
      [0, 1].map((axis) => (xyxy[axis] + xyxy[axis + 2]) / 2),
    );
  }

  get #fittedScale() {
    return Math.min(
      ...this.#room.map((side, axis) => Math.max(side - MARGIN, 1) / this.#size[axis]),
    );
  }

  #measure() {
    const { width, height } = this.#stage.getBoundingClientRect();
    if (!width) return;
    this.#room = [width, height];
    this.#set(this.#isFitted ? 0 : this.scale, this.#centre);
  }

  /** @type {(scale: number, centre: number[]) => void} */
  #set(scale, centre) {
    this.#isFitted = scale <= this.#fittedScale;
    this.scale = Math.max(scale, this.#fittedScale);
    this.#centre = this.#size.map((side, axis) => {
      const free = Math.max(side - (this.#room[axis] - MARGIN) / this.scale, 0) / 2;
      return clamp(centre[axis], side / 2 - free, side / 2 + free);
    });
    const [left, top, right, bottom] = this.corners;
    for (const id of ["boxes", "overlay"]) {
      byId(id).setAttribute("viewBox", `${left} ${top} ${right - left} ${bottom - top}`);
    }
    byId("picture").style.transform = `scale(${this.scale}) translate(${-left}px, ${-top}px)`;
    this.dispatchEvent(new Event("change"));
  }
}
