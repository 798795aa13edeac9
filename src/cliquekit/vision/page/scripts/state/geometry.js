/** Corners, as left, top, right and bottom in an image's pixels. */

export const SAME_IOU = 0.5;
export const COPY_IOU = 0.8; // two real objects of a class hardly overlap more
const MIN_SIDE = 2;

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @param {number[]} xyxy */
export const sidesOf = ([left, top, right, bottom]) => [right - left, bottom - top];

/** @param {number[]} xyxy */
export const areaOf = (xyxy) => sidesOf(xyxy).reduce((a, b) => Math.max(a, 0) * Math.max(b, 0));

/** @type {(a: number[], b: number[]) => number} */
const sharedArea = (a, b) =>
  Math.max(Math.min(a[2], b[2]) - Math.max(a[0], b[0]), 0) *
  Math.max(Math.min(a[3], b[3]) - Math.max(a[1], b[1]), 0);

/** @type {(a: number[], b: number[]) => boolean} */
export const overlaps = (a, b) => sharedArea(a, b) > 0;

/** @type {(a: number[], b: number[]) => number} */
export const iou = (a, b) =>
  overlaps(a, b) ? sharedArea(a, b) / (areaOf(a) + areaOf(b) - sharedArea(a, b)) : 0;

/** @type {(a: number[], b: number[]) => number} The share of the smaller box inside the larger. */
export const ios = (a, b) => sharedArea(a, b) / Math.min(areaOf(a), areaOf(b));

/**
 * In order, inside the image, to a tenth of a pixel, and never too thin to learn from.
 * @type {(xyxy: number[], image: LabelledImage) => number[]}
 */
export function tidied(xyxy, { width, height }) {
  const [[left, right], [top, bottom]] = [width, height].map((side, axis) => {
    const [a, b, least] = [xyxy[axis], xyxy[axis + 2], Math.min(MIN_SIDE, side)];
    const low = clamp(Math.min(a, b), 0, side - least);
    return [low, clamp(Math.max(a, b), low + least, side)];
  });
  return [left, top, right, bottom].map((value) => Math.round(value * 10) / 10);
}

/**
 * For each axis, `grip` says which edge is held: -1, 1, or 0 for neither. With none, the box moves.
 * @type {(xyxy: number[], grip: number[], shift: number[], image: LabelledImage) => number[]}
 */
export function dragged(xyxy, grip, shift, image) {
  if (grip.some(Boolean)) {
    const isHeld = (/** @type {number} */ n) => grip[n % 2] === (n < 2 ? -1 : 1);
    return tidied(
      xyxy.map((value, n) => value + (isHeld(n) ? shift[n % 2] : 0)),
      image,
    );
  }
  const size = [image.width, image.height];
  const allowed = size.map((side, axis) => clamp(shift[axis], -xyxy[axis], side - xyxy[axis + 2]));
  return tidied(
    xyxy.map((value, n) => value + allowed[n % 2]),
    image,
  );
}

/**
 * The grip at a point, or null if that is further than `reach` from the box.
 * @type {(xyxy: number[], point: number[], reach: number) => number[] | null}
 */
export function gripAt(xyxy, point, reach) {
  if (point.some((at, axis) => at < xyxy[axis] - reach || at > xyxy[axis + 2] + reach)) return null;
  return point.map((at, axis) => {
    const inward = Math.min(reach, sidesOf(xyxy)[axis] / 4); // a tiny box must still move
    return at < xyxy[axis] + inward ? -1 : at > xyxy[axis + 2] - inward ? 1 : 0;
  });
}
