/** What the mouse, a pen or a finger does on the editor's stage. */

import { areaOf, dragged, gripAt, tidied } from "page/state/geometry.js";
import { byId, isPressed } from "page/ui/dom.js";

/** @import { Editor } from "page/editor/editor.js" */
/** @import { Viewport } from "page/editor/viewport.js" */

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
 * @property {boolean} hasShift
 * @property {number[]} [xyxy] Where the box is, once the press has become a drag.
 */

export class Gestures {
  /** @type {Press | null} */
  #press = null;
  /** @type {Press | null} One that has ended without a drag. */
  #click = null;
  /** @type {Box | undefined} */
  #hovered;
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
    stage.onpointerleave = () => {
      this.#hovered = undefined;
      if (!this.#press) editor.drawOverlay();
    };
    // The second click of a double click may also have begun on a card, or on a tile.
    stage.onclick = ({ detail }) => detail === 2 || this.#finishClick();
    stage.oncontextmenu = (event) => event.preventDefault();
    // On the window, since the focus may be on the last button that was clicked.
    addEventListener("keydown", (event) => this.#holdSpace(event), true);
    addEventListener("keyup", (event) => void (this.#isSpaceDown &&= event.key !== " "), true);
    addEventListener("blur", () => void (this.#isSpaceDown = false));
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
    this.#press = this.#click = null;
    this.#hovered = undefined;
    this.#editor.drawOverlay();
  }

  /** Return the box under the pointer. One beneath it counts only after the pointer has moved. */
  takeHovered() {
    const hovered = this.#hovered;
    this.#hovered = undefined;
    return hovered;
  }

  /** @param {KeyboardEvent} event */
  #holdSpace(event) {
    if (event.key !== " ") return;
    this.#isSpaceDown = true;
    const { activeElement: focused } = document;
    const isTyping = focused?.matches("input:not([type=checkbox], [type=range]), select, dialog *");
    if (isTyping || !(focused === this.#stage || this.#stage.matches(":hover"))) return;
    event.preventDefault(); // or it would press the button that has the focus
    this.#stage.focus();
  }

  /** @param {PointerEvent} event */
  #down(event) {
    if (!event.isPrimary) return;
    this.#stage.setPointerCapture(event.pointerId);
    const pans = event.button !== 0 || this.#isSpaceDown;
    const held = pans ? undefined : this.#under(event);
    this.#press = { start: this.#viewport.pointAt(event), held, pans, hasShift: event.shiftKey };
    this.#click = null;
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const [press, editor, viewport] = [this.#press, this.#editor, this.#viewport];
    const point = viewport.pointAt(event);
    if (!press) return this.#hover(event);
    const shift = point.map((at, axis) => at - press.start[axis]);
    if (press.pans) return viewport.pan(shift.map((each) => -each * viewport.scale));
    if (isPressed("mask-tool")) return; // a click that slips must not move or draw a box
    if (!press.xyxy) {
      if (Math.hypot(...shift) * viewport.scale < LEAST_DRAG) return;
      if (press.held && !this.#isGripped(press.held)) press.held = undefined;
      editor.select(press.held?.box ?? null);
    }
    const { held } = press;
    press.xyxy = held
      ? dragged(held.box.xyxy, held.grip, shift, editor.image)
      : tidied([...press.start, ...point], editor.image);
    editor.drawOverlay({ xyxy: press.xyxy });
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    const held = this.#under(event);
    let cursor = held && !held.box.present ? "pointer" : "crosshair";
    if (held && this.#isGripped(held)) cursor = CURSORS[held.grip[1] + 1][held.grip[0] + 1];
    this.#stage.style.cursor = this.#isSpaceDown ? "grab" : cursor;
    // A click would box what is there, but Delete still takes the box under the pointer.
    this.#hovered = (isPressed("click-tool") ? this.#under(event, false) : held)?.box;
    const crosshair = cursor === "crosshair" ? this.#viewport.pointAt(event) : undefined;
    this.#editor.drawOverlay({ hovered: this.#hovered, crosshair });
  }

  #up() {
    const [press, editor] = [this.#press, this.#editor];
    this.#press = null;
    if (!press || press.pans) return;
    const { xyxy, held } = press;
    if (!xyxy) this.#click = press;
    else if (held) editor.reshape(editor.selected ?? held.box, xyxy);
    else editor.add(xyxy);
  }

  #finishClick() {
    const [press, editor] = [this.#click, this.#editor];
    this.#click = null;
    const box = press?.held?.box;
    if (!box) return press && editor.clickAt(press.start, press.hasShift);
    if (box.present) return editor.select(box);
    return editor.isOffered(box) ? editor.offers?.drop(box) : editor.pick(box);
  }

  /**
   * Whether a drag changes the box. Inside one that is not selected it draws, since in a crowd most
   * objects begin inside another one's box.
   * @param {{ box: Box, grip: number[] }} held
   */
  #isGripped({ box, grip }) {
    const isOwn = box === this.#editor.selected || grip.some(Boolean);
    return box.present && isOwn && !isPressed("mask-tool");
  }

  /**
   * Find the box at the pointer: the selected one by its edge, or else the smallest kept or offered
   * one, or else the smallest absent one.
   * @param {PointerEvent} event
   */
  #under(event, boxesByClick = isPressed("click-tool")) {
    const [editor, point] = [this.#editor, this.#viewport.pointAt(event)];
    const { selected, offeredBoxes, shownBoxes } = editor;
    if (event.shiftKey || (selected && isPressed("mask-tool"))) return undefined;
    const listHits = (/** @type {Box[]} */ boxes) =>
      boxes
        .flatMap((box) => {
          const grip = gripAt(box.xyxy, point, REACH / this.#viewport.scale);
          return grip ? [{ box, grip }] : [];
        })
        .sort((a, b) => areaOf(a.box.xyxy) - areaOf(b.box.xyxy));
    const kept = listHits(shownBoxes.filter((box) => box.present));
    const edge = kept.find(({ box, grip }) => box === selected && grip.some(Boolean));
    if (edge || boxesByClick) return edge;
    if (isPressed("mask-tool")) return kept[0];
    return listHits([...kept.map(({ box }) => box), ...offeredBoxes])[0] ?? listHits(shownBoxes)[0];
  }
}
