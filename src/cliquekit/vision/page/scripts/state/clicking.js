/** Decide what a click on an object does, given the boxes that SAM sees at that point. */

import { MOSTLY_INSIDE_IOS } from "page/state/actions.js";
import {
  SAME_IOU,
  findGrip,
  ios,
  iou,
  measureArea,
  normaliseCorners,
} from "page/state/geometry.js";

const DISTINCT_IOU = 0.9;

/**
 * Choose the boxes that a click may mean, from SAM's `candidates` (the likeliest first).
 *
 * `existing` is the box that the clicked object already has, if any. `sizes` has the corners that
 * repeated clicks cycle through; without an existing box, the first is the one to draw. With
 * `adds`, a larger box around the object does not count as its box.
 * @param {Result} result
 * @param {{ place: number, point: number[], name: string, adds?: boolean }} click
 * @param {number[][]} candidates
 * @returns {{ existing?: Box, sizes: number[][] }}
 */
export function interpretClick(result, { place, point, name, adds }, candidates) {
  const image = result.images[place];
  const sizes = sortByUsualSize(result, candidates, name).map((xyxy) =>
    normaliseCorners(xyxy, image),
  );
  if (!sizes.length) return { sizes };
  const present = image.boxes.filter((box) => box.present);
  const isOn = (/** @type {Box} */ box, xyxy = sizes[0]) => iou(box.xyxy, xyxy) > SAME_IOU;
  const isAround = (/** @type {Box} */ box) =>
    result.names[box.object] === name &&
    findGrip(box.xyxy, point, 0) !== null &&
    (ios(box.xyxy, sizes[0]) > MOSTLY_INSIDE_IOS || sizes.some((xyxy) => isOn(box, xyxy)));
  const same = present.filter((box) => isOn(box));
  const around = adds || same.length ? [] : present.filter(isAround);
  // A model's box on the same thing is not selected, since drawing replaces it.
  const existing =
    same.find((box) => box.checked) ??
    around.sort((a, b) => measureArea(a.xyxy) - measureArea(b.xyxy))[0];
  const others = present.filter((box) => box !== existing && !same.includes(box));
  const free = sizes.filter((xyxy) => !others.some((box) => isOn(box, xyxy)));
  const all = existing ? [existing.xyxy, ...free] : free;
  const isNew = (/** @type {number[]} */ xyxy, /** @type {number} */ n) =>
    !all.slice(0, n).some((earlier) => iou(xyxy, earlier) > DISTINCT_IOU);
  return { existing, sizes: all.filter(isNew) };
}

/**
 * Sort candidate corners by how close their area is to the median of the class's checked boxes.
 *
 * A click may mean a part, a thing or a group, and the sizes that a person has boxed tell which.
 * @type {(result: Result, boxes: number[][], name: string) => number[][]}
 */
function sortByUsualSize({ names, images }, boxes, name) {
  const isKnown = (/** @type {Box} */ box) =>
    box.checked && box.present && names[box.object] === name;
  const areas = images.flatMap(({ boxes }) =>
    boxes.filter(isKnown).map((b) => measureArea(b.xyxy)),
  );
  if (!areas.length) return boxes;
  const usual = areas.sort((a, b) => a - b)[areas.length >> 1];
  // Deviations count in whole factors of four, so that SAM's order decides among similar sizes.
  const measureDeviation = (/** @type {number[]} */ xyxy) =>
    Math.floor(Math.abs(Math.log2(measureArea(xyxy) / usual)) / 2);
  return boxes.toSorted((a, b) => measureDeviation(a) - measureDeviation(b));
}
