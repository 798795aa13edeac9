/**
 * Draw the two SVG layers over the editor's picture: the resting boxes, and what follows the
 * pointer.
 */

import { measureSides, overlaps } from "page/state/geometry.js";
import { toSvgPath } from "page/state/masks.js";
import { byId, makeSvg } from "page/ui/dom.js";
import {
  MAX_OUTLINES,
  formatScore,
  getClassColour,
  makeOutline,
  makeOutlines,
  makeRectangle,
  makeRegionOutlines,
  traceCorners,
} from "page/ui/drawing.js";

/** @import { Viewport } from "page/editor/viewport.js" */

// In screen pixels.
const FONT_SIZE = 13;
const LETTER_WIDTH = 7.5;
const HANDLE = 4;
const MARKED_MARGIN = 22;
const MAX_LABELS = 40; // more would hide the picture

/**
 * Create the SVG fill of a present box's mask, or else of its polygons. The list may be empty.
 * @param {Box} box
 */
function makeShading({ mask, shape, xyxy, present, object }) {
  const fill = getClassColour(object);
  if (!present) return [];
  if (mask) return [makeSvg("path", { class: "mask", d: toSvgPath(mask), fill })];
  if (!shape?.polygons) return [];
  const [old, now] = [measureSides(shape.xyxy), measureSides(xyxy)];
  /** @type {(at: number, n: number) => number} */
  const stretch = (at, n) => xyxy[n % 2] + ((at - shape.xyxy[n % 2]) * now[n % 2]) / old[n % 2];
  const d = shape.polygons.map((points) => `M${points.map(stretch).join(" ")}z`).join("");
  return [makeSvg("path", { class: "mask", d, fill })];
}

export class Layers {
  #viewport;
  /** @type {Box[]} */
  #boxes = [];
  /** @type {string[]} */
  #names = [];
  /** @type {Box[] | null} The boxes that `#outlines` currently shows. */
  #drawn = null;
  #outlines = makeSvg("g", {});
  #labels = makeSvg("g", {});

  /** @param {Viewport} viewport */
  constructor(viewport) {
    this.#viewport = viewport;
    viewport.addEventListener("change", () => this.#drawView());
  }

  /**
   * Draw the lower layer: these boxes with their labels, and the image's done regions.
   * @type {(boxes: Box[], image: LabelledImage, names: string[]) => void}
   */
  drawResting(boxes, image, names) {
    [this.#boxes, this.#names, this.#drawn] = [boxes, names, null];
    byId("boxes").replaceChildren(this.#outlines, ...makeRegionOutlines(image), this.#labels);
    this.#drawView();
  }

  /**
   * Draw the upper layer: the selected and the hovered box, the crosshair, and a finding's
   * highlight.
   * @param {{ selected?: Box | null, hovered?: Box, crosshair?: number[], marked?: number[], suggested?: Box }} parts
   */
  drawOverlay({ selected, hovered, crosshair, marked, suggested }) {
    const parts = [hovered, selected].flatMap((box) => {
      if (!box) return [];
      const tint = makeRectangle(box.xyxy, { class: "tint" });
      return [
        tint,
        ...(box === selected ? makeShading(box) : []),
        makeOutline(box),
        this.#makeLabel(box),
      ];
    });
    if (marked) parts.unshift(this.#makeDimming(marked));
    if (suggested) parts.push(makeOutline(suggested), this.#makeFixCaption(suggested));
    if (selected) parts.push(...this.#makeHandles(selected.xyxy));
    if (crosshair) {
      const [[x, y], [left, top, right, bottom]] = [crosshair, this.#viewport.corners];
      parts.push(makeSvg("line", { x1: left, x2: right, y1: y, y2: y }));
      parts.push(makeSvg("line", { x1: x, x2: x, y1: top, y2: bottom }));
    }
    byId("overlay").replaceChildren(...parts);
  }

  /**
   * Create a shade that darkens all of the view but this box and a margin around it.
   * @param {number[]} xyxy
   */
  #makeDimming(xyxy) {
    const margin = MARKED_MARGIN / this.#viewport.scale;
    const hole = xyxy.map((at, n) => at + (n < 2 ? -margin : margin));
    const frames = [this.#viewport.corners, hole].map(traceCorners);
    return makeSvg("path", { class: "dim", d: frames.join("") });
  }

  /**
   * Create the text that names a suggested box's class. It goes below the box, where the existing
   * box's label cannot hide it.
   * @param {Box} box
   */
  #makeFixCaption({ xyxy, object }) {
    const size = FONT_SIZE / this.#viewport.scale;
    const y = Math.min(xyxy[3] + 1.2 * size, this.#viewport.corners[3] - size / 3);
    const transform = `translate(${xyxy[0]} ${y}) scale(${size / FONT_SIZE})`;
    return makeSvg("text", { transform, fill: getClassColour(object) }, `→ ${this.#names[object]}`);
  }

  /**
   * Redraw the outlines and the labels for the part that is in view.
   *
   * Of a very crowded image, the boxes in view get outlines of their own once they are few enough.
   */
  #drawView() {
    const { corners } = this.#viewport;
    const seen = this.#boxes.filter(({ xyxy }) => overlaps(xyxy, corners));
    const isCulled = this.#boxes.length > MAX_OUTLINES && seen.length <= MAX_OUTLINES;
    const drawn = isCulled ? seen : this.#boxes;
    if (drawn !== this.#drawn) {
      const shadings = drawn.length <= MAX_OUTLINES ? drawn.flatMap(makeShading) : [];
      this.#outlines.replaceChildren(...shadings, ...makeOutlines((this.#drawn = drawn)));
    }
    const inView = seen.filter((box) => box.present);
    this.#labels.replaceChildren(
      ...(inView.length > MAX_LABELS ? [] : inView.map((box) => this.#makeLabel(box, true))),
    );
  }

  /**
   * Create a box's label: its class, and its score or track. With `isTight`, it is shortened to fit
   * the box's width.
   * @type {(box: Box, isTight?: boolean) => SVGElement}
   */
  #makeLabel(box, isTight = false) {
    const size = FONT_SIZE / this.#viewport.scale;
    const [left, top] = this.#viewport.corners;
    const attributes = {
      // The text is scaled, since browsers do not honour a font size of a fraction of a unit.
      transform: `translate(${Math.max(box.xyxy[0], left)} ${Math.max(box.xyxy[1] - size / 3, top + size)}) scale(${size / FONT_SIZE})`,
      fill: getClassColour(box.object),
    };
    const room = isTight
      ? (measureSides(box.xyxy)[0] * this.#viewport.scale) / LETTER_WIDTH
      : Infinity;
    const [name, score] = [
      this.#names[box.object] ?? "",
      box.track !== undefined ? `#${box.track}` : formatScore(box),
    ];
    const text = [`${name} ${score}`, name].find((option) => option.length <= room) ?? score;
    return makeSvg("text", attributes, text);
  }

  /**
   * Create the four squares at the selected box's corners.
   * @param {number[]} xyxy
   */
  #makeHandles([left, top, right, bottom]) {
    const half = HANDLE / this.#viewport.scale;
    return [left, right].flatMap((x) =>
      [top, bottom].map((y) =>
        makeRectangle([x - half, y - half, x + half, y + half], { class: "handle" }),
      ),
    );
  }
}
