/**
 * Count a result's boxes. Each image's counts are cached, so an edit recounts only what it changed.
 */

import { followsCut } from "page/state/cuts.js";

/** @typedef {{ kept: number[], underCut: number[], nUnchecked: number }} Counts Lists are by class. */

/** @type {WeakMap<LabelledImage | Result, Counts>} */
const cachedCounts = new WeakMap();

/**
 * Count each class's present boxes and those under its cut, and all unchecked boxes.
 * @type {(result: Result) => Counts}
 */
export function countBoxes(result) {
  return getCachedCounts(result, (sum) => {
    for (const image of result.images) {
      const { kept, underCut, nUnchecked } = getCachedCounts(image, (counts) =>
        addImageCounts(image, counts),
      );
      for (let n = 0; n < kept.length; n++) sum.kept[n] = (sum.kept[n] ?? 0) + (kept[n] ?? 0);
      for (let n = 0; n < underCut.length; n++)
        sum.underCut[n] = (sum.underCut[n] ?? 0) + (underCut[n] ?? 0);
      sum.nUnchecked += nUnchecked;
    }
  });
}

/**
 * Add an image's boxes to `counts`.
 * @type {(image: LabelledImage, counts: Counts) => void}
 */
function addImageCounts(image, counts) {
  for (const box of image.boxes) {
    const list = box.present ? counts.kept : followsCut(image, box) && counts.underCut;
    if (list) list[box.object] = (list[box.object] ?? 0) + 1;
    counts.nUnchecked += +!box.checked;
  }
}

/**
 * Return an image's or a result's counts. The first time, `fill` computes them, starting from zero.
 * @type {(record: LabelledImage | Result, fill: (counts: Counts) => void) => Counts}
 */
function getCachedCounts(record, fill) {
  let counts = cachedCounts.get(record);
  if (!counts) {
    cachedCounts.set(record, (counts = { kept: [], underCut: [], nUnchecked: 0 }));
    fill(counts);
  }
  return counts;
}
