/** Masks in COCO's run-length form, as SVG paths. masks.py describes the form. */

/** @type {WeakMap<Mask, string>} */
const paths = new WeakMap();

/** @param {Mask} mask A strip for each run down a column. */
export function pathOf(mask) {
  const known = paths.get(mask);
  if (known !== undefined) return known;
  const [height] = mask.size;
  let [path, start] = ["", 0];
  runsOf(mask.counts).forEach((length, number) => {
    const end = start + length;
    for (let at = start; number % 2 && at < end;) {
      const down = Math.min(end - at, height - (at % height));
      path += `M${Math.floor(at / height)} ${at % height}h1v${down}h-1z`;
      at += down;
    }
    start = end;
  });
  paths.set(mask, path);
  return path;
}

/** @param {string} counts */
function runsOf(counts) {
  /** @type {number[]} */
  const runs = [];
  let [value, factor] = [0, 1];
  for (const letter of counts) {
    const bits = letter.charCodeAt(0) - "0".charCodeAt(0);
    value += (bits & 0x1f) * factor;
    factor *= 32;
    if (bits & 0x20) continue;
    runs.push(value - (bits & 0x10 ? factor : 0) + (runs.length > 2 ? runs[runs.length - 2] : 0));
    [value, factor] = [0, 1];
  }
  return runs;
}
