/**
 * Predict what an export would hold.
 * datasets/exporting/export.py and review/tasks.py have the same rules.
 */

import { listOpenClasses } from "page/state/edits.js";

/** @typedef {{ onlyDone?: boolean, backgrounds?: boolean }} Choices */

/**
 * Whether an export with these choices would include the image.
 * @type {(result: Result, image: LabelledImage, choices?: Choices) => boolean}
 */
export function isExported(result, image, { onlyDone = false, backgrounds = true } = {}) {
  if (image.left_out || (image.needs_check && !image.done)) return false;
  const isComplete = image.done && !listOpenClasses(result, image).length;
  if (onlyDone && !isComplete) return false;
  const isBackground = isComplete || image.name !== undefined; // a name means a data set's image
  return image.boxes.some((box) => box.present) || (backgrounds && isBackground);
}

/**
 * Count the images and the boxes that an export with these choices would hold.
 * @type {(result: Result, choices?: Choices) => { nImages: number, nBoxes: number }}
 */
export function countExported(result, choices) {
  const images = result.images.filter((image) => isExported(result, image, choices));
  let nBoxes = 0;
  for (const { boxes } of images) for (const box of boxes) nBoxes += +box.present;
  return { nImages: images.length, nBoxes };
}
