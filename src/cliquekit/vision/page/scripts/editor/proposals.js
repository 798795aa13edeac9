/** Choosing what the editor proposes: a mask, a track, the best candidate, or similar objects. */

import { findBestCandidate } from "page/state/cuts.js";
import { fillGap, findGap } from "page/state/tracks.js";
import { counted, isPressed } from "page/ui/dom.js";
import { notify } from "page/ui/notices.js";

/** @import { Editor } from "page/editor/editor.js" */
/** @import { Store } from "page/state/store.js" */

export class Proposals {
  /** The corners of the last box that was drawn in this image. */
  #drawn = "";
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
    editor.addEventListener("leave", () => ([this.#drawn, this.#isDismissed] = ["", false]));
  }

  /** @returns {Proposal | undefined} */
  choose() {
    const { image, clicks, offers } = this.#editor;
    if (isPressed("mask-tool")) return clicks?.proposal;
    // An audit's finding has the keys that accept and dismiss.
    if (image.findings?.some(({ state }) => !state)) return undefined;
    const own = this.#isDismissed ? undefined : (this.#proposeTrack() ?? this.#proposeCandidate());
    return own ?? offers?.proposal;
  }

  /**
   * Join a new box to its track if that is certain, or else look for objects like it.
   * @type {(xyxy: number[], name: string) => void}
   */
  followUp(xyxy, name) {
    [this.#drawn, this.#isDismissed] = [`${xyxy}`, false];
    const gap = this.#findGap();
    if (gap?.isCertain) return this.#fill(gap);
    this.#editor.draw();
    this.#editor.offers?.search(name);
  }

  #dismiss = () => {
    this.#isDismissed = true;
    this.#editor.draw();
  };

  /** @returns {Proposal | undefined} */
  #proposeTrack() {
    const gap = this.#findGap();
    if (!gap) return undefined;
    const { frame } = this.#store.result.images[gap.to.place];
    const fills = gap.between.length ? `, and fill ${counted(gap.between.length, "frame")}` : "";
    const text = `Is it the object in the dashed box, from frame ${frame}? Accept to join the two as a track${fills}.`;
    const boxes = [{ ...gap.to.box, present: false }];
    return { text, boxes, accept: () => this.#fill(gap), dismiss: this.#dismiss };
  }

  /** @returns {Proposal | undefined} */
  #proposeCandidate() {
    const best = findBestCandidate(this.#editor.image);
    if (!best || isPressed("show-others")) return undefined;
    const name = this.#store.result.names[best.object];
    const text = `No box was kept here. The best candidate is the dashed “${name}”, with a score of ${best.score.toFixed(2)}.`;
    return { text, boxes: [best], accept: () => this.#editor.pick(best), dismiss: this.#dismiss };
  }

  /** Find the gap between the selected box, or else the last one drawn, and another frame's. */
  #findGap() {
    const { selected, image, place } = this.#editor;
    const box = selected ?? image.boxes.find((b) => b.present && `${b.xyxy}` === this.#drawn);
    return box && findGap(this.#store.result, { place, box });
  }

  /** @param {Gap} gap */
  #fill(gap) {
    const edit = fillGap(this.#store.result, gap);
    const { frame } = this.#store.result.images[gap.to.place];
    this.#store.edit(edit);
    const nFilled = edit.length - 2; // two of its steps are for the gap's own boxes
    const fills = nFilled ? `, and filled ${counted(nFilled, "frame")} between` : "";
    const text = `Joined this box to that of frame ${frame}${fills}. Undo takes that back.`;
    notify(text, { topic: "track" });
  }
}
