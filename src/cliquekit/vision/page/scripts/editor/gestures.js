/**
 * Turn what the mouse, a pen or a finger does on the editor's picture into edits, pans and zooms.
 */

import { dragCorners, findGrip, measureArea, normaliseCorners } from "page/state/geometry.js";
import { byId, isPressed } from "page/ui/dom.js";

/** @import { Editor } from "page/editor/editor.js" */
/** @import { Viewport } from "page/editor/viewport.js" */

const REACH = 6; // how near the pointer must be to an edge to grab it, in screen pixels
const LEAST_DRAG = 4; // a press that moves fewer screen pixels is a click

const CURSORS = [
  ["nwse-resize", "ns-resize", "nesw-resize"],
  ["ew-resize", "move", "ew-resize"],
  ["nesw-resize", "ns-resize", "nwse-resize"],
];

/**
 * @typedef {object} Press
 * @property {number[]} start Where the press began, in the image's pixels.
 * @property {{ box: Box, grip: number[] }} [held] The box under the pointer, and its held edges.
 * @property {boolean} pans
 * @property {boolean} hasShift
 * @property {number[]} [xyxy] Where the box is, once the press has become a drag.
 */

export class Gestures {
  /** @type {Press | null} */
  #press = null;
  /** @type {Press | null} A press that has ended without a drag, and waits for its click event. */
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
    stage.onpointerdown = (event) => this.#handlePointerDown(event);
    stage.onpointermove = (event) => this.#handlePointerMove(event);
    stage.onpointerup = () => this.#handlePointerUp();
    stage.onpointercancel = () => this.cancel();
    stage.onpointerleave = () => {
      this.#hovered = undefined;
      if (!this.#press) editor.drawOverlay();
    };
    // Ignore a double click's second click: the first may have opened this image from the grid.
    stage.onclick = ({ detail }) => detail === 2 || this.#finishClick();
    stage.oncontextmenu = (event) => event.preventDefault();
    // Listen on the window, since the focus may be on the last button that was clicked.
    addEventListener("keydown", (event) => this.#handleKeyDown(event), true);
    addEventListener("keyup", (event) => void (this.#isSpaceDown &&= event.key !== " "), true);
    addEventListener("blur", () => void (this.#isSpaceDown = false));
    stage.onwheel = (event) => {
      event.preventDefault();
      // A trackpad's pinch comes as small turns of the wheel, with Ctrl.
      const turn = event.deltaY * (event.ctrlKey ? 0.01 : 0.002);
      viewport.zoom(
        Math.exp(-Math.sign(turn) * Math.min(Math.abs(turn), 0.7)),
        viewport.toImagePoint(event),
      );
    };
  }

  get isDragging() {
    return Boolean(this.#press?.xyxy);
  }

  /** Abandon the current press or drag, without changing a box. */
  cancel() {
    this.#press = this.#click = null;
    this.#hovered = undefined;
    this.#editor.drawOverlay();
  }

  /**
   * Return the box under the pointer, and forget it until the pointer moves. So a second Delete
   * does not take the box beneath it.
   */
  takeHovered() {
    const hovered = this.#hovered;
    this.#hovered = undefined;
    return hovered;
  }

  /**
   * Note that Space is held, which makes a drag pan.
   * @param {KeyboardEvent} event
   */
  #handleKeyDown(event) {
    if (event.key !== " ") return;
    this.#isSpaceDown = true;
    const { activeElement: focused } = document;
    const isTyping = focused?.matches("input:not([type=checkbox], [type=range]), select, dialog *");
    if (isTyping || !(focused === this.#stage || this.#stage.matches(":hover"))) return;
    event.preventDefault(); // or it would press the button that has the focus
    this.#stage.focus();
  }

  /**
   * Begin a press: note where it starts, which box it holds, and whether it pans.
   * @param {PointerEvent} event
   */
  #handlePointerDown(event) {
    if (!event.isPrimary) return;
    this.#stage.setPointerCapture(event.pointerId);
    const pans = event.button !== 0 || this.#isSpaceDown;
    const held = pans ? undefined : this.#findBoxAtPointer(event);
    this.#press = {
      start: this.#viewport.toImagePoint(event),
      held,
      pans,
      hasShift: event.shiftKey,
    };
    this.#click = null;
  }

  /**
   * Pan, or show the box that is being drawn or dragged. With no press, show what is hovered.
   * @param {PointerEvent} event
   */
  #handlePointerMove(event) {
    const [press, editor, viewport] = [this.#press, this.#editor, this.#viewport];
    const point = viewport.toImagePoint(event);
    if (!press) return this.#showHover(event);
    const shift = point.map((at, axis) => at - press.start[axis]);
    if (press.pans) return viewport.pan(shift.map((distance) => -distance * viewport.scale));
    if (isPressed("mask-tool")) return; // a click that slips must not move or draw a box
    if (!press.xyxy) {
      if (Math.hypot(...shift) * viewport.scale < LEAST_DRAG) return;
      if (press.held && !this.#canDrag(press.held)) press.held = undefined;
      editor.select(press.held?.box ?? null);
    }
    const { held } = press;
    press.xyxy = held
      ? dragCorners(held.box.xyxy, held.grip, shift, editor.image)
      : normaliseCorners([...press.start, ...point], editor.image);
    editor.drawOverlay({ xyxy: press.xyxy });
  }

  /**
   * Highlight the box under the pointer, and set the cursor to what a drag would do.
   * @param {PointerEvent} event
   */
  #showHover(event) {
    const held = this.#findBoxAtPointer(event);
    let cursor = held && !held.box.present ? "pointer" : "crosshair";
    if (held && this.#canDrag(held)) cursor = CURSORS[held.grip[1] + 1][held.grip[0] + 1];
    this.#stage.style.cursor = this.#isSpaceDown ? "grab" : cursor;
    // A click would box what is there, but Delete still takes the box under the pointer.
    this.#hovered = (isPressed("click-tool") ? this.#findBoxAtPointer(event, false) : held)?.box;
    const crosshair = cursor === "crosshair" ? this.#viewport.toImagePoint(event) : undefined;
    this.#editor.drawOverlay({ hovered: this.#hovered, crosshair });
  }

  /** End a press. If it was a drag, add the drawn box or reshape the held one. */
  #handlePointerUp() {
    const [press, editor] = [this.#press, this.#editor];
    this.#press = null;
    if (!press || press.pans) return;
    const { xyxy, held } = press;
    if (!xyxy) this.#click = press;
    else if (held) editor.reshapeBox(editor.selected ?? held.box, xyxy);
    else editor.addBox(xyxy);
  }

  /**
   * Act on a click: select a present box, pick an absent one, drop an offer, or use the active
   * tool.
   */
  #finishClick() {
    const [press, editor] = [this.#click, this.#editor];
    this.#click = null;
    const box = press?.held?.box;
    if (!box) return press && editor.handleToolClick(press.start, press.hasShift);
    if (box.present) return editor.select(box);
    return editor.isOffered(box) ? editor.offers?.drop(box) : editor.pick(box);
  }

  /**
   * Whether a drag from this grip would move or resize the box. Inside a box that is not selected,
   * it draws a new one instead, since in a crowd most objects begin inside another one's box.
   * @param {{ box: Box, grip: number[] }} held
   */
  #canDrag({ box, grip }) {
    const isSelectedOrOnEdge = box === this.#editor.selected || grip.some(Boolean);
    return box.present && isSelectedOrOnEdge && !isPressed("mask-tool");
  }

  /**
   * Return the box at the pointer, with the edges that are held.
   *
   * The selected box's edge comes first, then the smallest present or offered box, then the
   * smallest absent one. With `isClickToolOn`, only that edge counts.
   * @param {PointerEvent} event
   */
  #findBoxAtPointer(event, isClickToolOn = isPressed("click-tool")) {
    const [editor, point] = [this.#editor, this.#viewport.toImagePoint(event)];
    const { selected, offeredBoxes, shownBoxes } = editor;
    if (event.shiftKey || (selected && isPressed("mask-tool"))) return undefined;
    const listHits = (/** @type {Box[]} */ boxes) =>
      boxes
        .flatMap((box) => {
          const grip = findGrip(box.xyxy, point, REACH / this.#viewport.scale);
          return grip ? [{ box, grip }] : [];
        })
        .sort((a, b) => measureArea(a.box.xyxy) - measureArea(b.box.xyxy));
    const kept = listHits(shownBoxes.filter((box) => box.present));
    const edge = kept.find(({ box, grip }) => box === selected && grip.some(Boolean));
    if (edge || isClickToolOn) return edge;
    if (isPressed("mask-tool")) return kept[0];
    return listHits([...kept.map(({ box }) => box), ...offeredBoxes])[0] ?? listHits(shownBoxes)[0];
  }
}
