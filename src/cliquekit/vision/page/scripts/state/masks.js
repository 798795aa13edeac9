/** Draw and clip masks in COCO's run-length form, which masks.py describes. */

/** @type {WeakMap<Mask, string>} */
const pathCache = new WeakMap();

/**
 * Return the commands of an SVG path that fills the mask's pixels.
 * @param {Mask} mask
 */
export function toSvgPath(mask) {
  if (!pathCache.has(mask)) {
    const strips = listStrips(mask).map(([x, top, end]) => `M${x} ${top}h1V${end}h-1z`);
    pathCache.set(mask, strips.join(""));
  }
  return pathCache.get(mask) ?? "";
}

/**
 * Return the part of a mask that lies inside a box, or undefined if none does.
 * @type {(mask: Mask, xyxy: number[]) => Mask | undefined}
 */
export function clipMask(mask, xyxy) {
  const [left, top, right, bottom] = xyxy.map((at, n) => (n < 2 ? Math.floor : Math.ceil)(at));
  const [height, width] = mask.size;
  /** @type {number[]} Where each run ends, down the columns. */
  const ends = [];
  for (const [x, from, to] of listStrips(mask)) {
    const [start, end] = [Math.max(from, top), Math.min(to, bottom)].map((y) => x * height + y);
    if (x < left || x >= right || start >= end) continue;
    if (ends.at(-1) === start) ends.pop();
    else ends.push(start);
    ends.push(end);
  }
  if (!ends.length) return undefined;
  if (ends.at(-1) !== width * height) ends.push(width * height);
  return { size: mask.size, counts: encodeRuns(ends.map((end, n) => end - (ends[n - 1] ?? 0))) };
}

/**
 * List a mask's vertical runs of set pixels, each as its column, first row and end row.
 * @param {Mask} mask
 */
function listStrips({ size: [height], counts }) {
  /** @type {number[][]} */
  const strips = [];
  let start = 0;
  decodeRuns(counts).forEach((length, number) => {
    const end = start + length;
    for (let at = start; number % 2 && at < end;) {
      const [top, down] = [at % height, Math.min(end - at, height - (at % height))];
      strips.push([Math.floor(at / height), top, top + down]);
      at += down;
    }
    start = end;
  });
  return strips;
}

/**
 * Encode run lengths as COCO's compressed `counts` string.
 * @param {number[]} runs
 */
function encodeRuns(runs) {
  let counts = "";
  runs.forEach((length, number) => {
    let value = length - (number > 2 ? runs[number - 2] : 0);
    for (let hasMore = true; hasMore;) {
      const bits = value & 0x1f;
      value = Math.floor(value / 32);
      hasMore = value !== (bits & 0x10 ? -1 : 0);
      counts += String.fromCharCode("0".charCodeAt(0) + bits + (hasMore ? 0x20 : 0));
    }
  });
  return counts;
}

/**
 * Decode COCO's compressed `counts` string into run lengths.
 * @param {string} counts
 */
function decodeRuns(counts) {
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
