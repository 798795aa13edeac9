/** Counting a result's boxes after each edit, without going through those that it left alone. */

import { followsCut } from "page/state/cuts.js";

/** @typedef {{ kept: number[], underCut: number[], nUnchecked: number }} Counts By class. */

/** @type {WeakMap<LabelledImage | Result, Counts>} */
const known = new WeakMap();

/** @type {(result: Result) => Counts} */
export function countBoxes(result) {
  return remember(result, (sum) => {
    for (const image of result.images) {
      const { kept, underCut, nUnchecked } = remember(image, (own) => countImage(image, own));
      for (let n = 0; n < kept.length; n++) sum.kept[n] = (sum.kept[n] ?? 0) + (kept[n] ?? 0);
      for (let n = 0; n < underCut.length; n++)
        sum.underCut[n] = (sum.underCut[n] ?? 0) + (underCut[n] ?? 0);
      sum.nUnchecked += nUnchecked;
    }
  });
}

/** @type {(image: LabelledImage, counts: Counts) => void} */
function countImage(image, counts) {
  for (const box of image.boxes) {
    const list = box.present ? counts.kept : followsCut(image, box) && counts.underCut;
    if (list) list[box.object] = (list[box.object] ?? 0) + 1;
    counts.nUnchecked += +!box.checked;
  }
}

/** @type {(record: LabelledImage | Result, fill: (counts: Counts) => void) => Counts} */
function remember(record, fill) {
  let counts = known.get(record);
  if (!counts) {
    known.set(record, (counts = { kept: [], underCut: [], nUnchecked: 0 }));
    fill(counts);
  }
  return counts;
}
