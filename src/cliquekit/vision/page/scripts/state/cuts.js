/** Apply a class's cut: the score from which a model's boxes are present. */

import { SAME_IOU, iou } from "page/state/geometry.js";
import { isInDoneRegion } from "page/state/regions.js";

/**
 * Each image's checked boxes. A large image has too many boxes to filter again for each box.
 * @type {WeakMap<Box[], Box[]>}
 */
const checkedBoxesCache = new WeakMap();

/**
 * Return a copy of `cuts` with a new cut for the class `number`, or [] if no class has one.
 * @type {(cuts: Cuts | undefined, number: number, cut: number | null) => Cuts}
 */
export function setCut(cuts = [], number, cut) {
  const length = Math.max(cuts.length, number + 1);
  const changed = Array.from({ length }, (_, n) => (n === number ? cut : (cuts[n] ?? null)));
  return changed.some((value) => value !== null) ? changed : [];
}

/**
 * Whether moving the cut may switch this box on or off. It may not if a person has decided on the
 * box, on its image or region, or on another box in the same spot.
 * @type {(image: LabelledImage, box: Box) => boolean}
 */
export function followsCut(image, box) {
  if (box.checked || image.done || image.done_for?.includes(box.object)) return false;
  if (isInDoneRegion(image, box)) return false;
  const checked =
    checkedBoxesCache.get(image.boxes) ?? image.boxes.filter((other) => other.checked);
  checkedBoxesCache.set(image.boxes, checked);
  if (image.reviewed && !checked.length) return false; // a program has marked the image as reviewed
  const covers = (/** @type {Box} */ other) =>
    (other.present || other.object === box.object) && iou(other.xyxy, box.xyxy) > SAME_IOU;
  return box.present || !checked.some(covers);
}

/**
 * Return an image's boxes with `present` set by a new cut for one class, or null if none changes.
 * @type {(image: LabelledImage, number: number, cut: number) => Box[] | null}
 */
export function cutBoxes(image, number, cut) {
  const flips = (/** @type {Box} */ box) =>
    box.object === number && box.present !== box.score >= cut && followsCut(image, box);
  if (!image.boxes.some(flips)) return null;
  return image.boxes.map((box) => (flips(box) ? { ...box, present: !box.present } : box));
}

/**
 * List the absent boxes that a lower cut would make present, best first.
 * @type {(image: LabelledImage) => Box[]}
 */
export const listUnderCut = (image) =>
  image.boxes
    .filter((box) => !box.present && followsCut(image, box))
    .sort((a, b) => b.score - a.score);

/**
 * Return the best absent box or alternative of an image that has no present box, unless a person
 * has worked on that image.
 * @type {(image: LabelledImage) => Box | undefined}
 */
export function findBestCandidate(image) {
  if (image.done || image.done_regions || image.reviewed || image.boxes.some((box) => box.present))
    return undefined;
  return listUnderCut(image)[0] ?? image.alternatives.toSorted((a, b) => b.score - a.score)[0];
}
