/** A class's cut: the score from which a model's boxes are kept. */

import { SAME_IOU, iou } from "page/state/geometry.js";
import { isInDoneRegion } from "page/state/regions.js";

/** @type {WeakMap<Box[], Box[]>} A large image has too many boxes to go through for each box. */
const checkedAmong = new WeakMap();

/** @type {(cuts: Cuts | undefined, number: number, cut: number | null) => Cuts} */
export function setCut(cuts = [], number, cut) {
  const length = Math.max(cuts.length, number + 1);
  const changed = Array.from({ length }, (_, n) => (n === number ? cut : (cuts[n] ?? null)));
  return changed.some((each) => each !== null) ? changed : [];
}

/**
 * Whether a cut decides on this box. A person has decided on the others, or on their place.
 * @type {(image: LabelledImage, box: Box) => boolean}
 */
export function followsCut(image, box) {
  if (box.checked || image.done || image.done_for?.includes(box.object)) return false;
  if (isInDoneRegion(image, box)) return false;
  const checked = checkedAmong.get(image.boxes) ?? image.boxes.filter((each) => each.checked);
  checkedAmong.set(image.boxes, checked);
  if (image.reviewed && !checked.length) return false; // a program has marked it as a whole
  const covers = (/** @type {Box} */ other) =>
    (other.present || other.object === box.object) && iou(other.xyxy, box.xyxy) > SAME_IOU;
  return box.present || !checked.some(covers);
}

/**
 * Return an image's boxes under a new cut for one class, or null if none changes.
 * @type {(image: LabelledImage, number: number, cut: number) => Box[] | null}
 */
export function cutBoxes(image, number, cut) {
  const flips = (/** @type {Box} */ box) =>
    box.object === number && box.present !== box.score >= cut && followsCut(image, box);
  if (!image.boxes.some(flips)) return null;
  return image.boxes.map((box) => (flips(box) ? { ...box, present: !box.present } : box));
}

/** @type {(image: LabelledImage) => Box[]} The boxes that a lower cut would keep, best first. */
export const listUnderCut = (image) =>
  image.boxes
    .filter((box) => !box.present && followsCut(image, box))
    .sort((a, b) => b.score - a.score);

/**
 * Find a model's best box in an image that it left without one, and that nobody has worked on.
 * @type {(image: LabelledImage) => Box | undefined}
 */
export function findBestCandidate(image) {
  if (image.done || image.done_regions || image.reviewed || image.boxes.some((box) => box.present))
    return undefined;
  return listUnderCut(image)[0] ?? image.alternatives.toSorted((a, b) => b.score - a.score)[0];
}
