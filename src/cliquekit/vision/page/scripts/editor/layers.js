/** The two drawings over the editor's picture: the boxes at rest, and what follows the pointer. */

import { sidesOf } from "page/state/geometry.js";
import { pathOf } from "page/state/masks.js";
import { byId, svg } from "page/ui/dom.js";
import { colourOf, outline, rectangle, scoreOf } from "page/ui/drawing.js";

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
    const frames = [this.#viewport.corners, hole].map(
      ([a, b, c, d]) => `M${a} ${b}H${c}V${d}H${a}z`,
    );
    return svg("path", { class: "dim", d: frames.join("") });
  }

  /** @param {Box} box A fix's class goes below its box, where the label's own cannot hide it. */
  #caption({ xyxy, object }) {
    const size = FONT_SIZE / this.#viewport.scale;
    const y = Math.min(xyxy[3] + 1.2 * size, this.#viewport.corners[3] - size / 3);
    const transform = `translate(${xyxy[0]} ${y}) scale(${size / FONT_SIZE})`;
    return svg("text", { transform, fill: colourOf(object) }, `→ ${this.#names[object]}`);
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
