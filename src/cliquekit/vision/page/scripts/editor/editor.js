/**
 * Show one image, in which boxes are selected, drawn and changed.
 *
 * `Editor` holds the selection and makes the edits. It fires "open", "draw" and "leave".
 * Mouse input is in gestures.js, and keys and buttons are in commands.js.
 */

import { Commands } from "page/editor/commands.js";
import { Gestures } from "page/editor/gestures.js";
import { Layers } from "page/editor/layers.js";
import { drawOtherBoxes, listUnused } from "page/editor/others.js";
import { Proposals } from "page/editor/proposals.js";
import { drawStatus } from "page/editor/status.js";
import { Viewport } from "page/editor/viewport.js";
import { addBoxes, changeBoxes, drawBox, pickBox } from "page/state/actions.js";
import { byId, controlById, isPressed, makeHtml, setPressed } from "page/ui/dom.js";
import { formatImageTitle, listFaintBoxes, makeStateBadge } from "page/ui/drawing.js";
import { notify, withdrawNotice } from "page/ui/notices.js";

/** @import { ClickTools } from "page/editor/clicks.js" */
/** @import { Offers } from "page/editor/offers.js" */
/** @import { Store } from "page/state/store.js" */
/** @import { Classes } from "page/views/classes.js" */
/** @import { Queue } from "page/views/queue.js" */

const SLOW_MS = 1500; // a picture that takes longer shows "Loading…"
const MAX_ABSENT = 100; // the most absent boxes that Other boxes draws on the image

/** @implements {View} */
export class Editor extends EventTarget {
  place = -1;
  viewport = new Viewport();
  /** @type {ClickTools | null} Null in a report, which has no server. So is `offers`. */
  clicks = null;
  /** @type {Offers | null} */
  offers = null;
  /** @type {Box[]} The boxes that a click can select or pick. */
  shownBoxes = [];
  /** @type {Box[]} The similar objects that are shown dashed. */
  offeredBoxes = [];
  /** @type {Box | null} */
  selected = null;
  /** Rises with each new selection. It stays the same while one box is edited. */
  selectionNumber = 0;
  /** @type {Proposal | undefined} The suggestion that the key A would accept. */
  proposal;
  /** The selected box's corners. They find the box again after an edit has replaced its record. */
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
  #commands;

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
    this.#commands = new Commands(this, this.#gestures, store, queue);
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
    return this.#commands.shortcuts;
  }

  /**
   * Open the image, and select the box, that the URL names as #editor/PLACE/CORNERS. Otherwise open
   * the last image shown, or the next one to label.
   */
  enter() {
    const [, place, corners] = location.hash.split("/");
    const candidates = [parseInt(place), this.place, this.#queue.findNextToLabel(-1) ?? -1, 0];
    this.open(candidates.find((candidate) => candidate in this.#store.result.images) ?? 0, corners);
    byId("stage").focus();
  }

  /** Tell the tools that the image is being left, so that they drop their pending work. */
  leave() {
    this.dispatchEvent(new Event("leave"));
  }

  /**
   * Show the image at index `place`, and select the box whose corners are `selectedCorners`.
   * @type {(place: number, selectedCorners?: string) => void}
   */
  open(place, selectedCorners = "") {
    this.leave();
    this.place = place;
    this.#selectedCorners = selectedCorners;
    setPressed("hide-boxes", false); // otherwise D would confirm boxes that nobody has seen
    try {
      history.replaceState(null, "", `#editor/${place}`);
    } catch {
      // Safari allows only a few such calls a second. No harm: only a reload needs the URL.
    }
    this.#gestures.cancel();
    this.#loadPicture(place);
    this.dispatchEvent(new Event("open"));
    this.draw();
  }

  listSelected() {
    return this.selected ? [{ place: this.place, box: this.selected }] : [];
  }

  /**
   * Update the selection and the proposal from the store, and redraw the boxes and the controls.
   */
  draw() {
    if (!this.image) return this.enter(); // another program has shortened the result
    const [{ result }, { image }] = [this.#store, this];
    const isHidden = isPressed("hide-boxes");
    const present = image.boxes.filter((box) => box.present);
    const wanted = present.filter((box) => !isHidden && `${box.xyxy}` === this.#selectedCorners);
    const chosen = wanted.find((box) => box === this.selected) ?? wanted[0];
    // If the detector relabels the image during a drag, the dragged box stays selected.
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

    this.#drawTitle();
    controlById("is-done").checked = image.done;
    controlById("delete-box").disabled = !this.selected;
    drawOtherBoxes(this, result, this.#pictures);
    this.drawStatus();
    this.dispatchEvent(new Event("draw"));
  }

  drawStatus() {
    if (this.image) drawStatus(this, this.#store.result);
  }

  /**
   * Dim all but a finding's corners `marked`, and show the box that it suggests. With no arguments,
   * remove the highlight.
   * @type {(marked?: number[], suggested?: Box) => void}
   */
  highlightFinding(marked, suggested) {
    if (!marked && !this.#finding.marked) return;
    this.#finding = { marked, suggested };
    this.drawOverlay();
  }

  /**
   * Redraw the top layer: the selected and the hovered box, the crosshair, and any finding.
   *
   * During a drag, `xyxy` has the corners at which to draw the dragged box.
   * @param {{ xyxy?: number[], hovered?: Box, crosshair?: number[] }} pointer
   */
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

  /**
   * Whether a box is one of the similar objects on offer.
   * @param {Box} box
   */
  isOffered(box) {
    return this.offeredBoxes.some((offered) => offered.xyxy === box.xyxy);
  }

  /**
   * Select a box, or none. With the mask tool on, also fetch a mask to propose if it has none.
   * @param {Box | null} box
   */
  select(box) {
    if (box !== this.selected) this.selectionNumber++;
    this.selected = box;
    this.#selectedCorners = `${box?.xyxy}`;
    setPressed("hide-boxes", false);
    this.draw();
    if (box && isPressed("mask-tool")) this.clicks?.correctMask();
  }

  /**
   * Add a drawn box, and then join it to its track or look for similar objects.
   *
   * The box is not selected, since choosing the next box's class would then change its class too.
   * @param {number[]} xyxy
   */
  addBox(xyxy, name = this.className) {
    this.#store.edit(drawBox(this.#store.result, this.place, xyxy, name));
    this.#proposals.followUpNewBox(xyxy, name);
  }

  /**
   * Add a box that is not on its object yet, and select it. Unlike `addBox`, this replaces no box
   * and starts no search.
   * @param {number[]} xyxy
   */
  addUnplacedBox(xyxy) {
    this.#selectedCorners = `${xyxy}`;
    this.#store.edit(addBoxes(this.#store.result, this.place, [xyxy], this.className));
  }

  /**
   * Give a box new corners. Quick edits of the same `group` are undone together.
   * @type {(box: Box, xyxy: number[], group?: string) => void}
   */
  reshapeBox(box, xyxy, group) {
    const edit = changeBoxes(this.#store.result, [{ place: this.place, box }], { xyxy });
    this.editBox(box, xyxy, edit, group);
  }

  /**
   * Apply an edit that gives a box the corners `xyxy`. If the box is selected, it stays so.
   * @type {(box: Box, xyxy: number[], edit: Edit, group?: string) => void}
   */
  editBox(box, xyxy, edit, group) {
    if (`${box.xyxy}` === this.#selectedCorners) this.#selectedCorners = `${xyxy}`;
    this.#store.edit(edit, group);
  }

  /**
   * Make an absent box or an alternative present, and select it. With `adds`, it replaces only near
   * copies of itself.
   * @param {Box} box
   */
  pick(box, adds = false) {
    this.#selectedCorners = `${box.xyxy}`;
    this.#store.edit(pickBox(this.#store.result, { place: this.place, box }, adds));
  }

  /**
   * Handle a click that selects no box: correct the mask there, or deselect and, with the click
   * tool on, box the object there.
   * @type {(point: number[], hasShift: boolean) => void}
   */
  handleToolClick(point, hasShift) {
    if (isPressed("mask-tool") && this.selected) return this.clicks?.correctMask(point);
    this.select(null);
    if (isPressed("click-tool")) this.clicks?.boxObjectAt(point, this.className, hasShift);
  }

  /**
   * Return whether the image may be marked done now. While a click awaits its box, show a notice
   * and return false.
   */
  checkReadyForDone() {
    if (!this.clicks?.isPending) withdrawNotice("done");
    else notify("A click is still being answered. Wait, or press Esc.", { topic: "done" });
    return !this.clicks?.isPending;
  }

  /**
   * Load the open image's picture, or say why it cannot be shown. Then preload the next images.
   * @param {number} place
   */
  #loadPicture(place) {
    const fault = Object.assign(byId("stage-fault"), { hidden: true });
    const slow = setTimeout(() => {
      if (place === this.place) Object.assign(fault, { hidden: false, textContent: "Loading…" });
    }, SLOW_MS);
    this.viewport.show(this.image, this.#pictures.listWholeUrls(place)).then(async (isShown) => {
      clearTimeout(slow);
      const reason = isShown ? "" : await this.#pictures.explainFault(place);
      if (place !== this.place) return;
      Object.assign(fault, {
        hidden: isShown,
        textContent: `This image cannot be shown: ${reason}.`,
      });
      for (const next of [
        this.#queue.findNeighbour(place, 1),
        this.#queue.findNextToLabel(place),
      ]) {
        if (next !== undefined)
          this.#pictures.listWholeUrls(next).forEach((url) => this.viewport.load(url));
      }
    });
  }

  /** Show the open image's position in the queue, its state and its name. */
  #drawTitle() {
    const [{ result }, { image, place }] = [this.#store, this];
    const position = this.#queue.places.indexOf(place) + 1;
    const count = position ? `${position} of ${this.#queue.places.length}` : "";
    const title = (byId("image-name").title = formatImageTitle(result, place));
    const nFrames = result.frame_counts?.[image.content];
    byId("image-name").replaceChildren(
      makeHtml("span", { className: "quiet" }, count),
      makeStateBadge(result, place),
      nFrames ? `${title} of ${nFrames.toLocaleString("en")}` : title,
    );
  }
}
