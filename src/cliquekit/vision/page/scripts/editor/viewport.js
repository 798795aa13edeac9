/** Show the editor's picture, with zoom and pan. `Viewport` fires "change" when the view moves. */

import { clamp, measureSides } from "page/state/geometry.js";
import { byId, makeHtml } from "page/ui/dom.js";

const MAX_SCALE = 40;
const MARGIN = 24; // screen pixels around the image, so that a drag can start outside it
const FRAME_SIDES = 4; // `zoomToBox` shows at least this many times a box's side
const N_KEPT_PICTURES = 6;

export class Viewport extends EventTarget {
  /** The number of screen pixels to one pixel of the image. */
  scale = 1;
  #centre = [0, 0];
  #imageSize = [1, 1];
  #stageSize = [1, 1];
  #isFitted = true;
  #stage = byId("stage");
  /** @type {Map<string, HTMLImageElement>} */
  #loaded = new Map();

  constructor() {
    super();
    new ResizeObserver(() => this.#measureStage()).observe(this.#stage);
  }

  /** The corners of the view, in the image's pixels. They may lie outside the image. */
  get corners() {
    const half = this.#stageSize.map((side) => side / this.scale / 2);
    return [-1, -1, 1, 1].map((sign, n) => this.#centre[n % 2] + sign * half[n % 2]);
  }

  /** The corners of the view, clipped to the image and rounded to whole pixels. */
  get region() {
    return this.corners.map((value, n) => clamp(Math.round(value), 0, this.#imageSize[n % 2]));
  }

  /**
   * Show an image, fitted to the stage, with its URLs' pictures stacked. Resolve to whether any of
   * them loaded.
   * @type {(image: LabelledImage, urls: string[]) => Promise<boolean>}
   */
  async show({ width, height }, urls) {
    const layers = urls.map((url) => this.load(url));
    const picture = byId("picture");
    picture.replaceChildren(...layers);
    Object.assign(picture.style, { width: `${width}px`, height: `${height}px` });
    [this.#imageSize, this.#isFitted] = [[width, height], true];
    this.#measureStage();
    await Promise.allSettled(layers.map((layer) => layer.decode()));
    return layers.some((layer) => layer.naturalWidth);
  }

  /**
   * Return an image element for a URL, and start fetching it. The last few are cached.
   * @param {string} src
   */
  load(src) {
    const image = this.#loaded.get(src) ?? makeHtml("img", { src, alt: "" });
    image.onerror = () => {
      image.hidden = true;
      this.#loaded.delete(src);
    };
    image.decode().catch(() => {});
    this.#loaded.delete(src);
    this.#loaded = new Map([...this.#loaded].slice(1 - N_KEPT_PICTURES)).set(src, image);
    return image;
  }

  /**
   * Return a mouse event's position in the image's pixels.
   * @param {MouseEvent} event
   */
  toImagePoint({ clientX, clientY }) {
    const [{ left, top }, corners] = [this.#stage.getBoundingClientRect(), this.corners];
    return [clientX - left, clientY - top].map((at, axis) => corners[axis] + at / this.scale);
  }

  /** Zoom out until the whole image is in view. */
  fit() {
    this.#setView(0, this.#centre);
  }

  /**
   * Multiply the scale by `factor`, within limits. The image's point `fixed` stays where it is.
   * @type {(factor: number, fixed?: number[]) => void}
   */
  zoom(factor, fixed = this.#centre) {
    const scale = clamp(
      this.scale * factor,
      this.#fittedScale,
      Math.max(MAX_SCALE, this.#fittedScale),
    );
    this.#setView(
      scale,
      this.#centre.map((at, n) => fixed[n] + ((at - fixed[n]) * this.scale) / scale),
    );
  }

  /**
   * Move the view by `shift`, in screen pixels.
   * @param {number[]} shift
   */
  pan(shift) {
    this.#setView(
      this.scale,
      this.#centre.map((at, axis) => at + shift[axis] / this.scale),
    );
  }

  /**
   * Centre the view on a box, unless all of it is in view already.
   * @param {number[]} xyxy
   */
  reveal(xyxy) {
    const { corners } = this;
    if (xyxy.every((value, n) => (n < 2 ? value >= corners[n] : value <= corners[n]))) return;
    this.#setView(
      this.scale,
      [0, 1].map((axis) => (xyxy[axis] + xyxy[axis + 2]) / 2),
    );
  }

  /**
   * Zoom in on a box, and keep enough of its surroundings in view to judge it by.
   * @param {number[]} xyxy
   */
  zoomToBox(xyxy) {
    this.#measureStage();
    const scales = measureSides(xyxy).map(
      (side, axis) =>
        this.#stageSize[axis] / Math.max(FRAME_SIDES * side, this.#imageSize[axis] / FRAME_SIDES),
    );
    this.#setView(
      Math.min(...scales),
      [0, 1].map((axis) => (xyxy[axis] + xyxy[axis + 2]) / 2),
    );
  }

  /** The scale at which the whole image fits the stage. */
  get #fittedScale() {
    return Math.min(
      ...this.#stageSize.map((side, axis) => Math.max(side - MARGIN, 1) / this.#imageSize[axis]),
    );
  }

  /** Read the stage's size, and adjust the view to it. */
  #measureStage() {
    const { width, height } = this.#stage.getBoundingClientRect();
    if (!width) return;
    this.#stageSize = [width, height];
    this.#setView(this.#isFitted ? 0 : this.scale, this.#centre);
  }

  /**
   * Set the scale and the centre, limited so that the image stays in view, and fire "change".
   * @type {(scale: number, centre: number[]) => void}
   */
  #setView(scale, centre) {
    this.#isFitted = scale <= this.#fittedScale;
    this.scale = Math.max(scale, this.#fittedScale);
    this.#centre = this.#imageSize.map((side, axis) => {
      const free = Math.max(side - (this.#stageSize[axis] - MARGIN) / this.scale, 0) / 2;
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
