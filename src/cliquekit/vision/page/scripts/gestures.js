/** What the mouse, a pen or a finger does on the editor's stage. */

import { byId } from "page/dom.js";
import { areaOf, dragged, gripAt, tidied } from "page/geometry.js";

/** @import { Editor } from "page/editor.js" */
/** @import { Viewport } from "page/viewport.js" */

// In screen pixels.
const REACH = 6;
const LEAST_DRAG = 4;

const CURSORS = [
  ["nwse-resize", "ns-resize", "nesw-resize"],
  ["ew-resize", "move", "ew-resize"],
  ["nesw-resize", "ns-resize", "nwse-resize"],
];

/**
 * @typedef {object} Press
 * @property {number[]} start In the image.
 * @property {{ box: Box, grip: number[] }} [held]
 * @property {boolean} pans
 * @property {number[]} [xyxy] Where the box is, once the press has become a drag.
 */

export class Gestures {
  /** @type {Press | null} */
  #press = null;
  #isSpaceDown = false;
  #stage = byId("stage");
  #editor;
  #viewport;

  /**
   * @param {Editor} editor
   * @param {Viewport} viewport
   */
  constructor(editor, viewport) {
    this.#editor = editor;
    this.#viewport = viewport;
    const stage = this.#stage;
    stage.onpointerdown = (event) => this.#down(event);
    stage.onpointermove = (event) => this.#move(event);
    stage.onpointerup = () => this.#up();
    stage.onpointercancel = () => this.cancel();
    stage.onpointerleave = () => this.#press || editor.drawOverlay();
    stage.oncontextmenu = (event) => event.preventDefault();
    stage.onkeydown = (event) => {
      if (event.key === " ") event.preventDefault();
      this.#isSpaceDown ||= event.key === " ";
    };
    stage.onkeyup = (event) => void (this.#isSpaceDown &&= event.key !== " ");
    stage.onblur = () => void (this.#isSpaceDown = false);
    stage.onwheel = (event) => {
      event.preventDefault();
      // A trackpad's pinch comes as small turns of the wheel, with Ctrl.
      const turn = event.deltaY * (event.ctrlKey ? 0.01 : 0.002);
      viewport.zoom(
        Math.exp(-Math.sign(turn) * Math.min(Math.abs(turn), 0.7)),
        viewport.pointAt(event),
      );
    };
  }

  get isDragging() {
    return Boolean(this.#press?.xyxy);
  }

  cancel() {
    this.#press = null;
    this.#editor.drawOverlay();
  }

  /** @param {PointerEvent} event */
  #down(event) {
    if (!event.isPrimary) return;
    this.#stage.setPointerCapture(event.pointerId);
    const pans = event.button !== 0 || this.#isSpaceDown;
    const held = pans ? undefined : this.#under(event);
    this.#press = { start: this.#viewport.pointAt(event), held, pans };
    if (held?.box.present) this.#editor.select(held.box);
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const [press, editor, viewport] = [this.#press, this.#editor, this.#viewport];
    const point = viewport.pointAt(event);
    if (!press) {
      const held = this.#under(event);
      const cursor = held ? CURSORS[held.grip[1] + 1][held.grip[0] + 1] : "crosshair";
      this.#stage.style.cursor = this.#isSpaceDown
        ? "grab"
        : held?.box.present === false
          ? "pointer"
          : cursor;
      return editor.drawOverlay(held ? { hovered: held.box } : { crosshair: point });
    }
    const shift = point.map((at, axis) => at - press.start[axis]);
    if (press.pans) return viewport.pan(shift.map((each) => -each * viewport.scale));
    if (!press.xyxy && Math.hypot(...shift) * viewport.scale < LEAST_DRAG) return;
    if (!press.held?.box.present) {
      if (!press.xyxy) editor.select(null);
      press.held = undefined;
    }
    const { held } = press;
    press.xyxy = held
      ? dragged(held.box.xyxy, held.grip, shift, editor.image)
      : tidied([...press.start, ...point], editor.image);
    editor.drawOverlay({ xyxy: press.xyxy });
  }

  #up() {
    const [press, editor] = [this.#press, this.#editor];
    this.#press = null;
    if (!press || press.pans) return;
    const { xyxy, held, start } = press;
    if (xyxy && held) editor.reshape(xyxy);
    else if (xyxy) editor.add(xyxy);
    else if (!held) editor.clickAt(start);
    else if (!held.box.present) editor.pick(held.box);
  }

  /** @param {PointerEvent} event The selected box's edges win, and then the smallest box. */
  #under(event) {
    const [editor, point] = [this.#editor, this.#viewport.pointAt(event)];
    if (event.shiftKey) return undefined;
    const { selected } = editor;
    const hits = editor.shownBoxes.flatMap((box) => {
      const grip = gripAt(box.xyxy, point, REACH / this.#viewport.scale);
      return grip ? [{ box, grip }] : [];
    });
    const edge = hits.find(({ box, grip }) => box === selected && grip.some(Boolean));
    if (edge || editor.boxesByClick) return edge;
    return hits.sort((a, b) => areaOf(a.box.xyxy) - areaOf(b.box.xyxy))[0];
  }
}
