/** Run the editor's keyboard shortcuts and toolbar buttons. */

import { deleteBoxes, markDone } from "page/state/actions.js";
import { listOpenClasses } from "page/state/edits.js";
import { dragCorners, measureSides, normaliseCorners } from "page/state/geometry.js";
import { byId, isPressed, onFirstClick, setPressed } from "page/ui/dom.js";
import { makeArrowShortcuts } from "page/ui/keys.js";
import { notify } from "page/ui/notices.js";

/** @import { Editor } from "page/editor/editor.js" */
/** @import { Gestures } from "page/editor/gestures.js" */
/** @import { Store } from "page/state/store.js" */
/** @import { Queue } from "page/views/queue.js" */

const ZOOM_STEP = 1.5;
const PAN_STEP = 80; // screen pixels
const FAST_FACTOR = 10; // how much further an arrow key moves a box with Shift
const TOOLS = ["click-tool", "mask-tool"];

export class Commands {
  #editor;
  #gestures;
  #store;
  #queue;

  /** @type {Shortcuts} */
  #shortcuts = {
    ...makeArrowShortcuts((direction, event) => this.#handleArrow(direction, event.shiftKey)),
    ...makeArrowShortcuts(
      (direction, event) => this.#nudgeSelected([1, 1], direction, event.shiftKey),
      "Alt+",
    ),
    ",": () => this.#openNeighbour(-1),
    ".": () => this.#openNeighbour(1),
    PageUp: () => this.#openNeighbour(-1),
    PageDown: () => this.#openNeighbour(1),
    Delete: () => this.#deleteBox(),
    Backspace: () => this.#deleteBox(),
    d: (event) => event.repeat || this.#finishImage(),
    r: (event) => event.repeat || byId("finish-region").click(),
    q: () => this.#selectNextBox(-1),
    w: () => this.#selectNextBox(1),
    n: () => this.#addBoxInMiddle(),
    s: () => byId("click-tool")?.click(),
    m: () => byId("mask-tool")?.click(),
    o: () => byId("show-others").click(),
    h: () => byId("hide-boxes").click(),
    "+": () => this.#editor.viewport.zoom(ZOOM_STEP),
    "=": () => this.#editor.viewport.zoom(ZOOM_STEP),
    "-": () => this.#editor.viewport.zoom(1 / ZOOM_STEP),
    0: () => this.#editor.viewport.fit(),
    Escape: () => this.#handleEscape(),
  };

  /**
   * @param {Editor} editor
   * @param {Gestures} gestures
   * @param {Store} store
   * @param {Queue} queue
   */
  constructor(editor, gestures, store, queue) {
    this.#editor = editor;
    this.#gestures = gestures;
    this.#store = store;
    this.#queue = queue;
    const buttons = {
      previous: () => this.#openNeighbour(-1),
      next: () => this.#openNeighbour(1),
      finish: onFirstClick(() => this.#finishImage()),
      take: onFirstClick(() => editor.proposal?.accept?.()),
      decline: onFirstClick(() => editor.proposal?.dismiss()),
      "is-done": () => store.edit(markDone(store.result, editor.place, !editor.image.done)),
      "delete-box": () => store.edit(deleteBoxes(store.result, editor.listSelected())),
      "zoom-in": () => editor.viewport.zoom(ZOOM_STEP),
      "zoom-out": () => editor.viewport.zoom(1 / ZOOM_STEP),
      "zoom-fit": () => editor.viewport.fit(),
    };
    for (const [id, action] of Object.entries(buttons)) byId(id).onclick = action;
    for (const id of [...TOOLS, "show-others", "hide-boxes"])
      byId(id)?.addEventListener("click", () => this.#toggleButton(id));
  }

  /**
   * The editor's shortcuts. While there is a proposal, A accepts it and X dismisses it.
   * @returns {Shortcuts}
   */
  get shortcuts() {
    const { proposal } = this.#editor;
    if (!proposal) return this.#shortcuts;
    const a = (/** @type {KeyboardEvent} */ event) => event.repeat || proposal.accept?.();
    return { ...this.#shortcuts, a, x: proposal.dismiss };
  }

  /**
   * Switch a toggle button on or off. Turning on one of the two SAM tools turns the other off, and
   * has the server prepare for a click.
   * @param {string} id
   */
  #toggleButton(id) {
    const [editor, isOn] = [this.#editor, !isPressed(id)];
    if (TOOLS.includes(id)) TOOLS.forEach((tool) => setPressed(tool, false));
    setPressed(id, isOn);
    if (!(isOn && TOOLS.includes(id))) return editor.draw();
    editor.clicks?.prepare();
    editor.select(editor.selected);
  }

  /** Delete the selected box, or else the box or offer under the pointer. */
  #deleteBox() {
    const editor = this.#editor;
    const box = editor.selected ?? this.#gestures.takeHovered();
    if (box && editor.isOffered(box)) editor.offers?.drop(box);
    else if (box?.present && editor.shownBoxes.includes(box))
      this.#store.edit(deleteBoxes(this.#store.result, [{ place: editor.place, box }]));
  }

  /**
   * Open the queue's next image if `steps` is 1, or its previous one if it is -1.
   * @param {number} steps
   */
  #openNeighbour(steps) {
    const place = this.#queue.findNeighbour(this.#editor.place, steps);
    if (place !== undefined) this.#editor.open(place);
  }

  /** Mark the open image done, and open the next one to label. */
  #finishImage() {
    const [editor, { result }] = [this.#editor, this.#store];
    if (!editor.checkReadyForDone()) return;
    if (!editor.image.done || listOpenClasses(result, editor.image).length)
      this.#store.edit(markDone(result, editor.place, true));
    const next = this.#queue.findNextToLabel(editor.place);
    if (next === undefined) notify("All of these images are done.", { topic: "done" });
    else editor.open(next);
  }

  /**
   * Move the selected box by an arrow key. With none selected, pan if Shift is held, or else go to
   * the previous or next image.
   * @type {(direction: number[], hasShift: boolean) => void}
   */
  #handleArrow(direction, hasShift) {
    if (this.#editor.selected) this.#nudgeSelected([0, 0], direction, hasShift);
    else if (hasShift) this.#editor.viewport.pan(direction.map((sign) => sign * PAN_STEP));
    else if (direction[0]) this.#openNeighbour(direction[0]);
  }

  /**
   * Move the selected box, or the edges that `grip` holds, by about one screen pixel. If `isFast`,
   * move it ten times as far.
   * @type {(grip: number[], direction: number[], isFast: boolean) => void}
   */
  #nudgeSelected(grip, direction, isFast) {
    const { selected, viewport, image } = this.#editor;
    if (!selected) return;
    const step = Math.max(Math.round(1 / viewport.scale), 1) * (isFast ? FAST_FACTOR : 1);
    const shift = direction.map((sign) => sign * step);
    this.#editor.reshapeBox(selected, dragCorners(selected.xyxy, grip, shift, image), "nudge");
  }

  /**
   * Select the next box in reading order if `steps` is 1, or the previous one if it is -1.
   * @param {number} steps
   */
  #selectNextBox(steps) {
    const editor = this.#editor;
    const boxes = editor.image.boxes.filter((box) => box.present);
    boxes.sort((a, b) => a.xyxy[1] - b.xyxy[1] || a.xyxy[0] - b.xyxy[0]);
    const index = editor.selected ? boxes.indexOf(editor.selected) + steps : Math.min(steps, 0);
    editor.select(boxes.at(index % boxes.length) ?? null);
    if (editor.selected) editor.viewport.reveal(editor.selected.xyxy);
  }

  /** Add a square box in the middle of the view, for the arrow keys to move onto its object. */
  #addBoxInMiddle() {
    const { region } = this.#editor.viewport;
    const half = Math.min(...measureSides(region)) / 10;
    const middle = [0, 1].map((axis) => (region[axis] + region[axis + 2]) / 2);
    const corners = [-1, -1, 1, 1].map((sign, n) => Math.round(middle[n % 2] + sign * half));
    this.#editor.addUnplacedBox(normaliseCorners(corners, this.#editor.image));
  }

  /** End the first of these that applies: a drag, a wait, the selection, the offers, the editor. */
  #handleEscape() {
    const editor = this.#editor;
    if (this.#gestures.isDragging) this.#gestures.cancel();
    else if (editor.clicks?.activity) editor.clicks.cancel();
    else if (editor.selected) editor.select(null);
    else if (editor.offeredBoxes.length) editor.offers?.dismiss();
    else location.hash = "grid";
  }
}
