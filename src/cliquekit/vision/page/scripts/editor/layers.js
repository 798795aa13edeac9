/** The two drawings over the editor's picture: the boxes at rest, and what follows the pointer. */

import { overlaps, sidesOf } from "page/state/geometry.js";
import { pathOf } from "page/state/masks.js";
import { byId, svg } from "page/ui/dom.js";
import {
  MAX_OUTLINES,
  colourOf,
  outline,
  outlineAll,
  outlineRegions,
  rectangle,
  scoreOf,
  traceCorners,
} from "page/ui/drawing.js";

/** @import { Viewport } from "page/editor/viewport.js" */

// In screen pixels.
const FONT_SIZE = 13;
const LETTER_WIDTH = 7.5;
const HANDLE = 4;
const MARKED_MARGIN = 22;
const MAX_LABELS = 40; // more would hide the picture

/** @param {Box} box */
function shading({ mask, shape, xyxy, present, object }) {
  const fill = colourOf(object);
  if (!present) return [];
  if (mask) return [svg("path", { class: "mask", d: pathOf(mask), fill })];
  if (!shape?.polygons) return [];
  const [old, now] = [sidesOf(shape.xyxy), sidesOf(xyxy)];
  /** @type {(at: number, n: number) => number} */
  const stretch = (at, n) => xyxy[n % 2] + ((at - shape.xyxy[n % 2]) * now[n % 2]) / old[n % 2];
  const d = shape.polygons.map((points) => `M${points.map(stretch).join(" ")}z`).join("");
  return [svg("path", { class: "mask", d, fill })];
}

export class Layers {
  #viewport;
  /** @type {Box[]} */
  #boxes = [];
  /** @type {string[]} */
  #names = [];
  /** @type {Box[] | null} Those that `#outlines` shows. */
  #drawn = null;
  #outlines = svg("g", {});
  #labels = svg("g", {});

  /** @param {Viewport} viewport */
  constructor(viewport) {
    this.#viewport = viewport;
    viewport.addEventListener("change", () => this.#drawView());
  }

  /** @type {(boxes: Box[], image: LabelledImage, names: string[]) => void} */
  drawResting(boxes, image, names) {
    [this.#boxes, this.#names, this.#drawn] = [boxes, names, null];
    byId("boxes").replaceChildren(this.#outlines, ...outlineRegions(image), this.#labels);
    this.#drawView();
  }

  /** @param {{ selected?: Box | null, hovered?: Box, crosshair?: number[], marked?: number[], suggested?: Box }} parts */
  drawOverlay({ selected, hovered, crosshair, marked, suggested }) {
    const parts = [hovered, selected].flatMap((box) => {
      if (!box) return [];
      const tint = rectangle(box.xyxy, { class: "tint" });
      return [tint, ...(box === selected ? shading(box) : []), outline(box), this.#label(box)];
    });
    if (marked) parts.unshift(this.#dimAround(marked));
    if (suggested) parts.push(outline(suggested), this.#caption(suggested));
    if (selected) parts.push(...this.#handles(selected.xyxy));
    if (crosshair) {
      const [[x, y], [left, top, right, bottom]] = [crosshair, this.#viewport.corners];
      parts.push(svg("line", { x1: left, x2: right, y1: y, y2: y }));
      parts.push(svg("line", { x1: x, x2: x, y1: top, y2: bottom }));
    }
    byId("overlay").replaceChildren(...parts);
  }

  /** @param {number[]} xyxy Darken all but this box and its surround. */
  #dimAround(xyxy) {
    const margin = MARKED_MARGIN / this.#viewport.scale;
    const hole = xyxy.map((at, n) => at + (n < 2 ? -margin : margin));
    const frames = [this.#viewport.corners, hole].map(traceCorners);
    return svg("path", { class: "dim", d: frames.join("") });
  }

  /** @param {Box} box A fix's class goes below its box, where the label's own cannot hide it. */
  #caption({ xyxy, object }) {
    const size = FONT_SIZE / this.#viewport.scale;
    const y = Math.min(xyxy[3] + 1.2 * size, this.#viewport.corners[3] - size / 3);
    const transform = `translate(${xyxy[0]} ${y}) scale(${size / FONT_SIZE})`;
    return svg("text", { transform, fill: colourOf(object) }, `→ ${this.#names[object]}`);
  }

  /** Draw the labels. Of a crowd, draw the boxes in view singly, once they are few enough. */
  #drawView() {
    const { corners } = this.#viewport;
    const seen = this.#boxes.filter(({ xyxy }) => overlaps(xyxy, corners));
    const isCulled = this.#boxes.length > MAX_OUTLINES && seen.length <= MAX_OUTLINES;
    const drawn = isCulled ? seen : this.#boxes;
    if (drawn !== this.#drawn) {
      const shadings = drawn.length <= MAX_OUTLINES ? drawn.flatMap(shading) : [];
      this.#outlines.replaceChildren(...shadings, ...outlineAll((this.#drawn = drawn)));
    }
    const inView = seen.filter((box) => box.present);
    this.#labels.replaceChildren(
      ...(inView.length > MAX_LABELS ? [] : inView.map((box) => this.#label(box, true))),
    );
  }

  /** @type {(box: Box, isTight?: boolean) => SVGElement} A tight one keeps to its box's width. */
  #label(box, isTight = false) {
    const size = FONT_SIZE / this.#viewport.scale;
    const [left, top] = this.#viewport.corners;
    const attributes = {
      // Scaled, since browsers do not honour a font size of a fraction of a unit.
      transform: `translate(${Math.max(box.xyxy[0], left)} ${Math.max(box.xyxy[1] - size / 3, top + size)}) scale(${size / FONT_SIZE})`,
      fill: colourOf(box.object),
    };
    const room = isTight ? (sidesOf(box.xyxy)[0] * this.#viewport.scale) / LETTER_WIDTH : Infinity;
    const [name, score] = [
      this.#names[box.object] ?? "",
      box.track !== undefined ? `#${box.track}` : scoreOf(box),
    ];
    const text = [`${name} ${score}`, name].find((each) => each.length <= room) ?? score;
    return svg("text", attributes, text);
  }

  /** @param {number[]} xyxy */
  #handles([left, top, right, bottom]) {
    const half = HANDLE / this.#viewport.scale;
    return [left, right].flatMap((x) =>
      [top, bottom].map((y) =>
        rectangle([x - half, y - half, x + half, y + half], { class: "handle" }),
      ),
    );
  }
}
