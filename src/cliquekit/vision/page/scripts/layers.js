/** The two drawings over the editor's picture: the boxes at rest, and what follows the pointer. */

import { byId, svg } from "page/dom.js";
import { colourOf, outline, rectangle, scoreOf } from "page/drawing.js";
import { sidesOf } from "page/geometry.js";
import { pathOf } from "page/masks.js";

/** @import { Viewport } from "page/viewport.js" */

// In screen pixels.
const FONT_SIZE = 13;
const LETTER_WIDTH = 7.5;
const HANDLE = 4;
const MAX_LABELS = 40; // more would hide the picture

/** @param {Box} box */
const shading = ({ mask, present, object }) =>
  mask && present ? [svg("path", { class: "mask", d: pathOf(mask), fill: colourOf(object) })] : [];

export class Layers {
  #viewport;
  /** @type {Box[]} */
  #boxes = [];
  /** @type {string[]} */
  #names = [];
  #labels = svg("g", {});

  /** @param {Viewport} viewport */
  constructor(viewport) {
    this.#viewport = viewport;
    viewport.addEventListener("change", () => this.#drawLabels());
  }

  /** @type {(boxes: Box[], names: string[]) => void} */
  drawResting(boxes, names) {
    this.#boxes = boxes;
    this.#names = names;
    byId("boxes").replaceChildren(...boxes.flatMap(shading), ...boxes.map(outline), this.#labels);
    this.#drawLabels();
  }

  /** @param {{ selected?: Box | null, hovered?: Box, crosshair?: number[] }} parts */
  drawOverlay({ selected, hovered, crosshair }) {
    const parts = [hovered, selected].flatMap((box) => {
      if (!box) return [];
      const tint = rectangle(box.xyxy, { class: "tint" });
      return [tint, ...(box === selected ? shading(box) : []), outline(box), this.#label(box)];
    });
    if (selected) parts.push(...this.#handles(selected.xyxy));
    if (crosshair) {
      const [[x, y], [left, top, right, bottom]] = [crosshair, this.#viewport.corners];
      parts.push(svg("line", { x1: left, x2: right, y1: y, y2: y }));
      parts.push(svg("line", { x1: x, x2: x, y1: top, y2: bottom }));
    }
    byId("overlay").replaceChildren(...parts);
  }

  #drawLabels() {
    const [left, top, right, bottom] = this.#viewport.corners;
    const inView = this.#boxes.filter(
      ({ xyxy: [x1, y1, x2, y2], present }) =>
        present && x1 < right && x2 > left && y1 < bottom && y2 > top,
    );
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
      box.track ? `#${box.track}` : scoreOf(box),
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
