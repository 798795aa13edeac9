/** Compute with boxes' corners (`xyxy`): left, top, right and bottom, in an image's pixels. */

export const SAME_IOU = 0.5; // above this, two boxes are taken to be on the same thing
export const COPY_IOU = 0.8; // above this, a box is a copy: real objects hardly overlap so much
const MIN_SIDE = 2;

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/**
 * Return a box's width and height.
 * @param {number[]} xyxy
 */
export const measureSides = ([left, top, right, bottom]) => [right - left, bottom - top];

/** @param {number[]} xyxy */
export const measureArea = (xyxy) =>
  measureSides(xyxy).reduce((a, b) => Math.max(a, 0) * Math.max(b, 0));

/** @type {(a: number[], b: number[]) => number} */
const measureIntersection = (a, b) =>
  Math.max(Math.min(a[2], b[2]) - Math.max(a[0], b[0]), 0) *
  Math.max(Math.min(a[3], b[3]) - Math.max(a[1], b[1]), 0);

/** @type {(a: number[], b: number[]) => boolean} */
export const overlaps = (a, b) => measureIntersection(a, b) > 0;

/** @type {(a: number[], b: number[]) => number} */
export const iou = (a, b) =>
  overlaps(a, b)
    ? measureIntersection(a, b) / (measureArea(a) + measureArea(b) - measureIntersection(a, b))
    : 0;

/**
 * Return the intersection of two boxes over the area of the smaller one.
 * @type {(a: number[], b: number[]) => number}
 */
export const ios = (a, b) => measureIntersection(a, b) / Math.min(measureArea(a), measureArea(b));

/**
 * Return the corners in order, clipped to the image, at least 2 pixels apart, and rounded to 0.1.
 * @type {(xyxy: number[], image: LabelledImage) => number[]}
 */
export function normaliseCorners(xyxy, { width, height }) {
  const [[left, right], [top, bottom]] = [width, height].map((side, axis) => {
    const [a, b, least] = [xyxy[axis], xyxy[axis + 2], Math.min(MIN_SIDE, side)];
    const low = clamp(Math.min(a, b), 0, side - least);
    return [low, clamp(Math.max(a, b), low + least, side)];
  });
  return [left, top, right, bottom].map((value) => Math.round(value * 10) / 10);
}

/**
 * Return a box's corners after a drag by `shift`, kept inside the image.
 *
 * For each axis, `grip` says which edge is held: -1 for the left or top, 1 for the other, and 0 for
 * neither. If no edge is held, the whole box moves.
 * @type {(xyxy: number[], grip: number[], shift: number[], image: LabelledImage) => number[]}
 */
export function dragCorners(xyxy, grip, shift, image) {
  if (grip.some(Boolean)) {
    const isHeld = (/** @type {number} */ n) => grip[n % 2] === (n < 2 ? -1 : 1);
    return normaliseCorners(
      xyxy.map((value, n) => value + (isHeld(n) ? shift[n % 2] : 0)),
      image,
    );
  }
  const size = [image.width, image.height];
  const allowed = size.map((side, axis) => clamp(shift[axis], -xyxy[axis], side - xyxy[axis + 2]));
  return normaliseCorners(
    xyxy.map((value, n) => value + allowed[n % 2]),
    image,
  );
}

/**
 * Return which edges of a box a point holds, or null if it lies more than `reach` outside the box.
 *
 * For each axis, the grip is -1 for the left or top edge, 1 for the other, and 0 for the inside.
 * @type {(xyxy: number[], point: number[], reach: number) => number[] | null}
 */
export function findGrip(xyxy, point, reach) {
  if (point.some((at, axis) => at < xyxy[axis] - reach || at > xyxy[axis + 2] + reach)) return null;
  return point.map((at, axis) => {
    const inward = Math.min(reach, measureSides(xyxy)[axis] / 4); // leave a tiny box an inside to drag
    return at < xyxy[axis] + inward ? -1 : at > xyxy[axis + 2] - inward ? 1 : 0;
  });
}
