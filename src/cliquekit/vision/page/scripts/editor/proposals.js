/** Choose what the editor proposes: a mask, a track, the best candidate, or similar objects. */

import { findBestCandidate } from "page/state/cuts.js";
import { fillGap, findGap } from "page/state/tracks.js";
import { formatCount, isPressed } from "page/ui/dom.js";
import { notify } from "page/ui/notices.js";

/** @import { Editor } from "page/editor/editor.js" */
/** @import { Store } from "page/state/store.js" */

export class Proposals {
  /** The corners of the last box that was drawn in this image. */
  #lastDrawnCorners = "";
  #isDismissed = false;
  #store;
  #editor;

  /**
   * @param {Store} store
   * @param {Editor} editor
   */
  constructor(store, editor) {
    this.#store = store;
    this.#editor = editor;
    editor.addEventListener(
      "leave",
      () => ([this.#lastDrawnCorners, this.#isDismissed] = ["", false]),
    );
  }

  /**
   * Return the one proposal to show for the open image, if there is any.
   * @returns {Proposal | undefined}
   */
  choose() {
    const { image, clicks, offers } = this.#editor;
    if (isPressed("mask-tool")) return clicks?.proposal;
    // An open finding uses the same keys to accept and dismiss, so nothing else is proposed.
    if (image.findings?.some(({ state }) => !state)) return undefined;
    const trackOrCandidate = this.#isDismissed
      ? undefined
      : (this.#proposeTrack() ?? this.#proposeCandidate());
    return trackOrCandidate ?? offers?.proposal;
  }

  /**
   * Join a newly drawn box to its track if the match is certain, or else look for objects like it.
   * @type {(xyxy: number[], name: string) => void}
   */
  followUpNewBox(xyxy, name) {
    [this.#lastDrawnCorners, this.#isDismissed] = [`${xyxy}`, false];
    const gap = this.#findGap();
    if (gap?.isCertain) return this.#joinTrack(gap);
    this.#editor.draw();
    this.#editor.offers?.search(name);
  }

  #dismiss = () => {
    this.#isDismissed = true;
    this.#editor.draw();
  };

  /**
   * Propose to join the selected or last drawn box to a box in another frame, if one fits.
   * @returns {Proposal | undefined}
   */
  #proposeTrack() {
    const gap = this.#findGap();
    if (!gap) return undefined;
    const { frame } = this.#store.result.images[gap.to.place];
    const fills = gap.between.length
      ? `, and fill ${formatCount(gap.between.length, "frame")}`
      : "";
    const text = `Is it the object in the dashed box, from frame ${frame}? Accept to join the two as a track${fills}.`;
    const boxes = [{ ...gap.to.box, present: false }];
    return { text, boxes, accept: () => this.#joinTrack(gap), dismiss: this.#dismiss };
  }

  /**
   * Propose the model's best absent box, if the image has no present one.
   * @returns {Proposal | undefined}
   */
  #proposeCandidate() {
    const best = findBestCandidate(this.#editor.image);
    if (!best || isPressed("show-others")) return undefined;
    const name = this.#store.result.names[best.object];
    const text = `No box was kept here. The best candidate is the dashed “${name}”, with a score of ${best.score.toFixed(2)}.`;
    return { text, boxes: [best], accept: () => this.#editor.pick(best), dismiss: this.#dismiss };
  }

  /** Find a box in another frame that could form a track with the selected or last drawn box. */
  #findGap() {
    const { selected, image, place } = this.#editor;
    const box =
      selected ?? image.boxes.find((b) => b.present && `${b.xyxy}` === this.#lastDrawnCorners);
    return box && findGap(this.#store.result, { place, box });
  }

  /**
   * Join a gap's two boxes as a track, fill the frames between, and tell the user.
   * @param {Gap} gap
   */
  #joinTrack(gap) {
    const edit = fillGap(this.#store.result, gap);
    const { frame } = this.#store.result.images[gap.to.place];
    this.#store.edit(edit);
    const nFilled = edit.length - 2; // two of its steps are for the gap's own boxes
    const fills = nFilled ? `, and filled ${formatCount(nFilled, "frame")} between` : "";
    const text = `Joined this box to that of frame ${frame}${fills}. Undo takes that back.`;
    notify(text, { topic: "track" });
  }
}
