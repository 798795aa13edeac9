/** What an export would hold. datasets/export.py and review/tasks.py have the same rules. */

import { openClassesOf } from "page/state/edits.js";

/** @typedef {{ onlyDone?: boolean, backgrounds?: boolean }} Choices */

/** @type {(result: Result, image: LabelledImage, choices?: Choices) => boolean} */
export function isExported(result, image, { onlyDone = false, backgrounds = true } = {}) {
  if (image.left_out || (image.needs_check && !image.done)) return false;
  const isComplete = image.done && !openClassesOf(result, image).length;
  if (onlyDone && !isComplete) return false;
  const isBackground = isComplete || image.name !== undefined; // only a data set's have a name
  return image.boxes.some((box) => box.present) || (backgrounds && isBackground);
}

/** @type {(result: Result, choices?: Choices) => { nImages: number, nBoxes: number }} */
export function countExported(result, choices) {
  const images = result.images.filter((image) => isExported(result, image, choices));
  let nBoxes = 0;
  for (const { boxes } of images) for (const box of boxes) nBoxes += +box.present;
  return { nImages: images.length, nBoxes };
}
