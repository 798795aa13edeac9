/** What a click on an object does, given the boxes that SAM sees at that point. */

import { MOSTLY } from "page/state/actions.js";
import { SAME_IOU, areaOf, gripAt, ios, iou, tidied } from "page/state/geometry.js";

const DISTINCT_IOU = 0.9;

/**
 * Find the box that the clicked object has already, and the sizes that further clicks go through.
 * With no such box, the first size is the one to draw. If it `adds`, a box around it is passed over.
 * @param {Result} result
 * @param {{ place: number, point: number[], name: string, adds?: boolean }} click
 * @param {number[][]} found In SAM's order.
 * @returns {{ existing?: Box, sizes: number[][] }}
 */
export function readClick(result, { place, point, name, adds }, found) {
  const image = result.images[place];
  const sizes = sortByUsualSize(result, found, name).map((xyxy) => tidied(xyxy, image));
  if (!sizes.length) return { sizes };
  const present = image.boxes.filter((box) => box.present);
  const isOn = (/** @type {Box} */ box, xyxy = sizes[0]) => iou(box.xyxy, xyxy) > SAME_IOU;
  const isAround = (/** @type {Box} */ box) =>
    result.names[box.object] === name &&
    gripAt(box.xyxy, point, 0) !== null &&
    (ios(box.xyxy, sizes[0]) > MOSTLY || sizes.some((xyxy) => isOn(box, xyxy)));
  const same = present.filter((box) => isOn(box));
  const around = adds || same.length ? [] : present.filter(isAround);
  // A model's box on the same thing is not selected, since drawing replaces it.
  const existing =
    same.find((box) => box.checked) ?? around.sort((a, b) => areaOf(a.xyxy) - areaOf(b.xyxy))[0];
  const others = present.filter((box) => box !== existing && !same.includes(box));
  const free = sizes.filter((xyxy) => !others.some((box) => isOn(box, xyxy)));
  const all = existing ? [existing.xyxy, ...free] : free;
  const isNew = (/** @type {number[]} */ xyxy, /** @type {number} */ n) =>
    !all.slice(0, n).some((earlier) => iou(xyxy, earlier) > DISTINCT_IOU);
  return { existing, sizes: all.filter(isNew) };
}

/**
 * A point may mean a part, a thing or a group. The class's checked boxes tell which.
 * @type {(result: Result, boxes: number[][], name: string) => number[][]}
 */
function sortByUsualSize({ names, images }, boxes, name) {
  const isKnown = (/** @type {Box} */ box) =>
    box.checked && box.present && names[box.object] === name;
  const areas = images.flatMap(({ boxes }) => boxes.filter(isKnown).map((b) => areaOf(b.xyxy)));
  if (!areas.length) return boxes;
  const usual = areas.sort((a, b) => a - b)[areas.length >> 1];
  // In whole factors of four, so that SAM's own order settles close calls.
  const oddness = (/** @type {number[]} */ xyxy) =>
    Math.floor(Math.abs(Math.log2(areaOf(xyxy) / usual)) / 2);
  return boxes.toSorted((a, b) => oddness(a) - oddness(b));
}
