/** The view of one image, in which boxes are drawn and changed. It fires "open", "draw", "leave". */

import { Gestures } from "page/editor/gestures.js";
import { Layers } from "page/editor/layers.js";
import { drawOthers, listUnused } from "page/editor/others.js";
import { Proposals } from "page/editor/proposals.js";
import { drawStatus } from "page/editor/status.js";
import { Viewport } from "page/editor/viewport.js";
import {
  addBoxes,
  changeBoxes,
  deleteBoxes,
  drawBox,
  markDone,
  pickBox,
} from "page/state/actions.js";
import { openClassesOf } from "page/state/edits.js";
import { dragged, sidesOf, tidied } from "page/state/geometry.js";
import { byId, control, html, isPressed, onFirstClick, setPressed } from "page/ui/dom.js";
import { listFaintBoxes, stateOf, titleOf } from "page/ui/drawing.js";
import { arrows } from "page/ui/keys.js";
import { notify, withdrawNotice } from "page/ui/notices.js";

/** @import { Clicks } from "page/editor/clicks.js" */
/** @import { Offers } from "page/editor/offers.js" */
/** @import { Store } from "page/state/store.js" */
/** @import { Classes } from "page/views/classes.js" */
/** @import { Queue } from "page/views/queue.js" */

const ZOOM_STEP = 1.5;
const PAN_STEP = 80;
const SLOW_MS = 1500;
const FAST = 10;
const MAX_ABSENT = 100;
const TOOLS = ["click-tool", "mask-tool"];

/** @implements {View} */
export class Editor extends EventTarget {
  place = -1;
  viewport = new Viewport();
  /** @type {Clicks | null} Null in a report, as `offers` is. */
  clicks = null;
  /** @type {Offers | null} */
  offers = null;
  /** @type {Box[]} Those that a click can select or pick. */
  shownBoxes = [];
  /** @type {Box[]} */
  offeredBoxes = [];
  /** @type {Box | null} */
  selected = null;
  /** Counts the selections. It stays the same while one box is edited. */
  selectionNumber = 0;
  /** @type {Proposal | undefined} What A would accept. */
  proposal;
  /** The selected box's corners. They outlast an edit, which makes its record anew. */
  #selectedCorners = "";
  /** @type {{ marked?: number[], suggested?: Box }} */
  #finding = {};
  #layers = new Layers(this.viewport);
  #gestures = new Gestures(this, this.viewport);
  #store;
  #pictures;
  #queue;
  #classes;
  #proposals;

  /** @type {Shortcuts} */
  #shortcuts = {
    ...arrows((direction, event) => this.#arrow(direction, event.shiftKey)),
    ...arrows((direction, event) => this.#nudge([1, 1], direction, event.shiftKey), "Alt+"),
    ",": () => this.#turn(-1),
    ".": () => this.#turn(1),
    PageUp: () => this.#turn(-1),
    PageDown: () => this.#turn(1),
    Delete: () => this.#delete(),
    Backspace: () => this.#delete(),
    d: (event) => event.repeat || this.#finish(),
    r: (event) => event.repeat || byId("finish-region").click(),
    q: () => this.#selectNext(-1),
    w: () => this.#selectNext(1),
    n: () => this.#addInMiddle(),
    s: () => byId("click-tool")?.click(),
    m: () => byId("mask-tool")?.click(),
    o: () => byId("show-others").click(),
    h: () => byId("hide-boxes").click(),
    "+": () => this.viewport.zoom(ZOOM_STEP),
    "=": () => this.viewport.zoom(ZOOM_STEP),
    "-": () => this.viewport.zoom(1 / ZOOM_STEP),
    0: () => this.viewport.fit(),
    Escape: () => this.#escape(),
  };

  /**
   * @param {Store} store
   * @param {Pictures} pictures
   * @param {Queue} queue
   * @param {Classes} classes
   */
  constructor(store, pictures, queue, classes) {
    super();
    this.#store = store;
    this.#pictures = pictures;
    this.#queue = queue;
    this.#classes = classes;
    this.#proposals = new Proposals(store, this);
    const buttons = {
      previous: () => this.#turn(-1),
      next: () => this.#turn(1),
      finish: onFirstClick(() => this.#finish()),
      take: onFirstClick(() => this.proposal?.accept?.()),
      decline: onFirstClick(() => this.proposal?.dismiss()),
      "is-done": () => store.edit(markDone(store.result, this.place, !this.image.done)),
      "delete-box": () => store.edit(deleteBoxes(store.result, this.selection())),
      "zoom-in": () => this.viewport.zoom(ZOOM_STEP),
      "zoom-out": () => this.viewport.zoom(1 / ZOOM_STEP),
      "zoom-fit": () => this.viewport.fit(),
    };
    for (const [id, action] of Object.entries(buttons)) byId(id).onclick = action;
    for (const id of [...TOOLS, "show-others", "hide-boxes"])
      byId(id)?.addEventListener("click", () => this.#toggle(id));
    this.viewport.addEventListener("change", () => this.drawOverlay());
    store.addEventListener("edit", () => setPressed("hide-boxes", false));
  }

  get image() {
    return this.#store.result.images[this.place];
  }

  /** The class of the next box. */
  get className() {
    return this.#classes.current;
  }

  /** @returns {Shortcuts} */
  get shortcuts() {
    const { proposal } = this;
    if (!proposal) return this.#shortcuts;
    const a = (/** @type {KeyboardEvent} */ event) => event.repeat || proposal.accept?.();
    return { ...this.#shortcuts, a, x: proposal.dismiss };
  }

  /** The address may name an image and a box: #editor/PLACE/CORNERS. */
  enter() {
    const [, place, corners] = location.hash.split("/");
    const candidates = [parseInt(place), this.place, this.#queue.nextToLabel(-1) ?? -1, 0];
    this.open(candidates.find((each) => each in this.#store.result.images) ?? 0, corners);
    byId("stage").focus();
  }

  leave() {
    this.dispatchEvent(new Event("leave"));
  }

  /** @type {(place: number, selectedCorners?: string) => void} */
  open(place, selectedCorners = "") {
    this.leave();
    this.place = place;
    this.#selectedCorners = selectedCorners;
    setPressed("hide-boxes", false); // or D would confirm boxes that nobody has seen
    try {
      history.replaceState(null, "", `#editor/${place}`);
    } catch {
      // Safari refuses more than a few a second. Only a reload needs the address.
    }
    this.#gestures.cancel();
    const fault = Object.assign(byId("stage-fault"), { hidden: true });
    const slow = setTimeout(() => {
      if (place === this.place) Object.assign(fault, { hidden: false, textContent: "Loading…" });
    }, SLOW_MS);
    this.viewport.show(this.image, this.#pictures.whole(place)).then(async (isShown) => {
      clearTimeout(slow);
      const reason = isShown ? "" : await this.#pictures.faultOf(place);
      if (place !== this.place) return;
      Object.assign(fault, {
        hidden: isShown,
        textContent: `This image cannot be shown: ${reason}.`,
      });
      for (const next of [this.#queue.beside(place, 1), this.#queue.nextToLabel(place)]) {
        if (next !== undefined)
          this.#pictures.whole(next).forEach((url) => this.viewport.load(url));
      }
    });
    this.dispatchEvent(new Event("open"));
    this.draw();
  }

  selection() {
    return this.selected ? [{ place: this.place, box: this.selected }] : [];
  }

  draw() {
    if (!this.image) return this.enter(); // another program has shortened the result
    const [{ result }, { image, place }] = [this.#store, this];
    const isHidden = isPressed("hide-boxes");
    const present = image.boxes.filter((box) => box.present);
    const wanted = present.filter((box) => !isHidden && `${box.xyxy}` === this.#selectedCorners);
    const chosen = wanted.find((box) => box === this.selected) ?? wanted[0];
    // If the detector relabels the image in mid-drag, the hand keeps its box.
    this.selected = chosen ?? (this.#gestures.isDragging ? this.selected : null);
    this.proposal = isHidden ? undefined : this.#proposals.choose();
    this.offeredBoxes = this.proposal?.hasSlider ? (this.offers?.boxes ?? []) : [];
    // While boxes are proposed, nothing else is dashed.
    const showsAbsent = !(isHidden || this.offeredBoxes.length || this.proposal?.boxes);
    const absent = showsAbsent && isPressed("show-others") ? listUnused(image, image.boxes) : [];
    this.shownBoxes = isHidden ? [] : [...absent.slice(0, MAX_ABSENT), ...present];
    const faint = showsAbsent ? listFaintBoxes(image) : [];
    const resting = [...faint, ...(this.proposal?.boxes ?? []), ...this.offeredBoxes];
    this.#layers.drawResting(
      [...new Set([...resting, ...this.shownBoxes])].filter((box) => box !== this.selected),
      image,
      result.names,
    );
    this.drawOverlay();

    const turn = this.#queue.places.indexOf(place) + 1;
    const count = turn ? `${turn} of ${this.#queue.places.length}` : "";
    const title = (byId("image-name").title = titleOf(result, place));
    const nFrames = result.frame_counts?.[image.content];
    byId("image-name").replaceChildren(
      html("span", { className: "quiet" }, count),
      stateOf(result, place),
      nFrames ? `${title} of ${nFrames.toLocaleString("en")}` : title,
    );
    control("is-done").checked = image.done;
    control("delete-box").disabled = !this.selected;
    drawOthers(this, result, this.#pictures);
    this.drawStatus();
    this.dispatchEvent(new Event("draw"));
  }

  drawStatus() {
    if (this.image) drawStatus(this, this.#store.result);
  }

  /** @type {(marked?: number[], suggested?: Box) => void} Point out a finding, and its fix. */
  mark(marked, suggested) {
    if (!marked && !this.#finding.marked) return;
    this.#finding = { marked, suggested };
    this.drawOverlay();
  }

  /** @param {{ xyxy?: number[], hovered?: Box, crosshair?: number[] }} pointer `xyxy` is a drag's. */
  drawOverlay({ xyxy, ...pointer } = {}) {
    const object = Math.max(this.#store.result.names.indexOf(this.className), 0);
    const base = this.selected ?? { object, score: 1, present: true, checked: true };
    const hovered = pointer.hovered === this.selected ? undefined : pointer.hovered;
    const mask = this.selected?.mask_checked ? this.selected.mask : undefined;
    const proposed = this.selected &&
      this.proposal?.mask && { ...this.selected, mask: this.proposal.mask };
    this.#layers.drawOverlay({
      ...pointer,
      ...this.#finding,
      hovered,
      selected: xyxy ? { ...base, xyxy, mask } : proposed || this.selected,
    });
  }

  /** @param {Box} box */
  isOffered(box) {
    return this.offeredBoxes.some((each) => each.xyxy === box.xyxy);
  }

  /** @param {Box | null} box */
  select(box) {
    if (box !== this.selected) this.selectionNumber++;
    this.selected = box;
    this.#selectedCorners = `${box?.xyxy}`;
    setPressed("hide-boxes", false);
    this.draw();
    if (box && isPressed("mask-tool")) this.clicks?.correctMask();
  }

  /** @param {number[]} xyxy It is not selected, or choosing the next box's class would change it. */
  add(xyxy, name = this.className) {
    this.#store.edit(drawBox(this.#store.result, this.place, xyxy, name));
    this.#proposals.followUp(xyxy, name);
  }

  /** @type {(box: Box, xyxy: number[], run?: string) => void} */
  reshape(box, xyxy, run) {
    const edit = changeBoxes(this.#store.result, [{ place: this.place, box }], { xyxy });
    this.editBox(box, xyxy, edit, run);
  }

  /**
   * Make an edit that gives a box these corners. If the box is selected, it stays so.
   * @type {(box: Box, xyxy: number[], edit: Edit, run?: string) => void}
   */
  editBox(box, xyxy, edit, run) {
    if (`${box.xyxy}` === this.#selectedCorners) this.#selectedCorners = `${xyxy}`;
    this.#store.edit(edit, run);
  }

  /** @param {Box} box */
  pick(box, adds = false) {
    this.#selectedCorners = `${box.xyxy}`;
    this.#store.edit(pickBox(this.#store.result, { place: this.place, box }, adds));
  }

  /** @type {(point: number[], hasShift: boolean) => void} For a click that is on no box. */
  clickAt(point, hasShift) {
    if (isPressed("mask-tool") && this.selected) return this.clicks?.correctMask(point);
    this.select(null);
    if (isPressed("click-tool")) this.clicks?.boxAt(point, this.className, hasShift);
  }

  /** @param {string} id */
  #toggle(id) {
    const isOn = !isPressed(id);
    if (TOOLS.includes(id)) TOOLS.forEach((each) => setPressed(each, false));
    setPressed(id, isOn);
    if (!(isOn && TOOLS.includes(id))) return this.draw();
    this.clicks?.prepare();
    this.select(this.selected);
  }

  /** Delete the selected box, or else the one under the pointer. */
  #delete() {
    const box = this.selected ?? this.#gestures.takeHovered();
    if (box && this.isOffered(box)) this.offers?.drop(box);
    else if (box?.present && this.shownBoxes.includes(box))
      this.#store.edit(deleteBoxes(this.#store.result, [{ place: this.place, box }]));
  }

  /** @param {number} steps */
  #turn(steps) {
    const place = this.#queue.beside(this.place, steps);
    if (place !== undefined) this.open(place);
  }

  /** Whether nothing is on its way that a mark of done would miss. If something is, say so. */
  isReadyForDone() {
    if (!this.clicks?.isPending) withdrawNotice("done");
    else notify("A click is still being answered. Wait, or press Esc.", { topic: "done" });
    return !this.clicks?.isPending;
  }

  #finish() {
    const { result } = this.#store;
    if (!this.isReadyForDone()) return;
    if (!this.image.done || openClassesOf(result, this.image).length)
      this.#store.edit(markDone(result, this.place, true));
    const next = this.#queue.nextToLabel(this.place);
    if (next === undefined) notify("All of these images are done.", { topic: "done" });
    else this.open(next);
  }

  /** @type {(direction: number[], isFast: boolean) => void} */
  #arrow(direction, isFast) {
    if (this.selected) this.#nudge([0, 0], direction, isFast);
    else if (isFast) this.viewport.pan(direction.map((each) => each * PAN_STEP));
    else if (direction[0]) this.#turn(direction[0]);
  }

  /** @type {(grip: number[], direction: number[], isFast: boolean) => void} */
  #nudge(grip, direction, isFast) {
    if (!this.selected) return;
    const step = Math.max(Math.round(1 / this.viewport.scale), 1) * (isFast ? FAST : 1);
    const shift = direction.map((each) => each * step);
    this.reshape(this.selected, dragged(this.selected.xyxy, grip, shift, this.image), "nudge");
  }

  /** @param {number} steps In reading order. */
  #selectNext(steps) {
    const boxes = this.image.boxes.filter((box) => box.present);
    boxes.sort((a, b) => a.xyxy[1] - b.xyxy[1] || a.xyxy[0] - b.xyxy[0]);
    const place = this.selected ? boxes.indexOf(this.selected) + steps : Math.min(steps, 0);
    this.select(boxes.at(place % boxes.length) ?? null);
    if (this.selected) this.viewport.reveal(this.selected.xyxy);
  }

  #addInMiddle() {
    const { region } = this.viewport;
    const half = Math.min(...sidesOf(region)) / 10;
    const middle = [0, 1].map((axis) => (region[axis] + region[axis + 2]) / 2);
    const corners = [-1, -1, 1, 1].map((sign, n) => Math.round(middle[n % 2] + sign * half));
    const xyxy = tidied(corners, this.image);
    // It is not on its object yet, so it replaces no box, and is no example of anything.
    this.#selectedCorners = `${xyxy}`;
    this.#store.edit(addBoxes(this.#store.result, this.place, [xyxy], this.className));
  }

  #escape() {
    if (this.#gestures.isDragging) this.#gestures.cancel();
    else if (this.clicks?.activity) this.clicks.cancel();
    else if (this.selected) this.select(null);
    else if (this.offeredBoxes.length) this.offers?.dismiss();
    else location.hash = "grid";
  }
}
