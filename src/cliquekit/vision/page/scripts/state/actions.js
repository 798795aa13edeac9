/** The edits for what a person does to boxes. Each marks those that it leaves as `checked`. */

import { boxStep, isAt, named, replaceBoxes } from "page/state/edits.js";
import { COPY_IOU, SAME_IOU, ios, iou } from "page/state/geometry.js";
import { clipMask } from "page/state/masks.js";
import { holds } from "page/state/regions.js";
import { ON_TRACK_IOU, listTrack, withRefills } from "page/state/tracks.js";

export const MOSTLY = 0.7; // of the smaller box

/** @type {(xyxy: number[], name: string) => NamedBox} */
const makeBox = (xyxy, name) => ({
  name,
  xyxy,
  score: 1,
  present: true,
  checked: true,
  author: "person",
});

/**
 * Draw a box. It replaces a model's box on the same thing, and a checked one that it redraws.
 * @type {(result: Result, place: number, xyxy: number[], name: string) => Edit}
 */
export function drawBox(result, place, xyxy, name) {
  const present = result.images[place].boxes.filter((box) => box.present);
  const byOverlap = present.toSorted((a, b) => iou(b.xyxy, xyxy) - iou(a.xyxy, xyxy));
  const redrawn = byOverlap.find(
    (box) =>
      box.checked &&
      result.names[box.object] === name &&
      iou(box.xyxy, xyxy) > (box.author === "interpolation" ? ON_TRACK_IOU : COPY_IOU),
  );
  if (redrawn) return changeBoxes(result, [{ place, box: redrawn }], { xyxy });
  const ousted = present.filter((box) => !box.checked && iou(box.xyxy, xyxy) > SAME_IOU);
  return withClass(result, name, replaceBoxes(result, place, ousted, [], [makeBox(xyxy, name)]));
}

/** @type {(result: Result, name: string, step: BoxStep) => Edit} */
const withClass = (result, name, step) =>
  result.names.includes(name) ? [step] : [{ kind: "add class", name }, step];

/** @type {(result: Result, place: number, corners: number[][], name: string) => Edit} */
export function addBoxes(result, place, corners, name) {
  const boxes = corners.map((xyxy) => makeBox(xyxy, name));
  return boxes.length ? withClass(result, name, boxStep(result, place, [], boxes)) : [];
}

/**
 * Change boxes or, with no change, confirm them. A new class goes for the whole of a person's track.
 * @type {(result: Result, boxes: Placed[], change?: Partial<NamedBox>) => Edit}
 */
export function changeBoxes(result, boxes, change = {}) {
  const { name, xyxy } = change;
  const tracks = name === undefined ? [] : boxes.flatMap((each) => listTrack(result, each));
  const all = [...new Map([...boxes, ...tracks].map((each) => [each.box, each])).values()];
  const edit = mapBoxes(result, all, (box) => {
    const changed = { ...box, present: true, checked: true };
    if (box.author === "interpolation" && name === undefined) changed.author = "person";
    // A person's mask stays on its pixels. The server makes a new one in place of a model's.
    if (xyxy && box.mask) changed.mask = box.mask_checked ? clipMask(box.mask, xyxy) : undefined;
    if (!changed.mask) delete changed.mask_checked;
    return [{ ...changed, ...change }];
  });
  return withRefills(result, edit, boxes);
}

/**
 * Give a box a person's mask, in place of any polygons.
 * @type {(result: Result, placed: Placed, mask: Mask, xyxy: number[]) => Edit}
 */
export function setMask(result, placed, mask, xyxy) {
  const { keypoints } = placed.box.shape ?? {};
  const shape = keypoints && { xyxy, keypoints };
  return changeBoxes(result, [placed], { xyxy, mask, mask_checked: true, shape });
}

/**
 * A model's box stays as a rejected one, to learn from. A slip of the hand teaches nothing.
 * @type {(result: Result, boxes: Placed[]) => Edit}
 */
export function deleteBoxes(result, boxes) {
  const edit = mapBoxes(result, boxes, ({ track, track_checked, ...box }) =>
    ["person", "interpolation"].includes(box.author ?? "")
      ? []
      : [{ ...box, present: false, checked: true }],
  );
  return withRefills(result, edit, boxes);
}

/**
 * List the boxes that a picked one would replace.
 *
 * Those on the same thing always go. An alternative is a model's second guess, so it also replaces
 * the first guess, wherever that lies: the one that was picked before, or else the only one. Where
 * one instance was asked for, every box is such a second guess.
 * @type {(result: Result, picked: Placed) => Box[]}
 */
export function listReplaced(result, { place, box }) {
  const { boxes, alternatives } = result.images[place];
  const present = boxes.filter((each) => each.present && each !== box);
  const rivals = present.filter((each) => each.object === box.object);
  const overlapping = rivals.filter((each) => ios(each.xyxy, box.xyxy) > MOSTLY);
  const onSameThing = present.filter(
    (each) =>
      (iou(each.xyxy, box.xyxy) > SAME_IOU && (rivals.includes(each) || !each.checked)) ||
      // A box around several checked ones is on a group, and not on any one of them.
      (overlapping.includes(each) && (!each.checked || overlapping.length === 1)),
  );
  const guesses = rivals.filter((each) => (each.author ?? "model") === "model");
  const { all_instances, discovered_id: id = result.classes[box.object].id } = result.settings;
  const isSingle = all_instances === false && id === result.classes[box.object].id;
  if (isSingle) return [...new Set([...onSameThing, ...guesses])];
  if (onSameThing.length || !alternatives.includes(box)) return onSameThing;
  const pickedBefore = guesses.filter((each) => alternatives.some((other) => isAt(each, other)));
  return rivals.length === 1 ? guesses : pickedBefore;
}

/**
 * Keep a box that was absent, or an alternative. If it `adds`, it replaces only its near copies.
 * @type {(result: Result, picked: Placed, adds?: boolean) => Edit}
 */
export function pickBox(result, picked, adds = false) {
  const { place, box } = picked;
  const ousted = listReplaced(result, picked).filter(
    (each) => !adds || iou(each.xyxy, box.xyxy) > COPY_IOU,
  );
  const remove = result.images[place].boxes.filter((each) => !each.present && isAt(each, box));
  const { track, track_checked } = ousted.find((b) => b.object === box.object && b.track) ?? box;
  const add = [{ ...named(box, result), present: true, checked: true, track, track_checked }];
  const placed = ousted.map((each) => ({ place, box: each }));
  return withRefills(result, [replaceBoxes(result, place, ousted, remove, add)], placed);
}

/** @type {(result: Result, place: number, done: boolean) => Edit} */
export function markDone(result, place, done) {
  const unchecked = result.images[place].boxes.filter((box) => done && box.present && !box.checked);
  const add = unchecked.map((box) => ({ ...named(box, result), checked: true }));
  return [
    { ...boxStep(result, place, unchecked, add), done, doneFor: done ? result.names : undefined },
  ];
}

/**
 * Mark a region done, and confirm the boxes whose centres lie in it. It replaces the regions that
 * it covers.
 * @type {(result: Result, place: number, xyxy: number[]) => Edit}
 */
export function markRegionDone(result, place, xyxy) {
  const { boxes, done_regions = [] } = result.images[place];
  const unchecked = boxes.filter((box) => box.present && !box.checked && holds(xyxy, box.xyxy));
  const add = unchecked.map((box) => ({ ...named(box, result), checked: true }));
  const isCovered = (/** @type {number[]} */ other) =>
    other.every((at, n) => (n < 2 ? at >= xyxy[n] : at <= xyxy[n]));
  const remove = done_regions.map((each) => each.xyxy).filter(isCovered);
  const regions = { remove, add: [{ xyxy, doneFor: result.names }] };
  return [{ ...boxStep(result, place, unchecked, add), regions }];
}

/** @type {(result: Result, place: number, remove: number[][]) => Edit} Their boxes stay checked. */
export const reopenRegions = (result, place, remove) => [
  { ...boxStep(result, place, [], []), regions: { remove, add: [] } },
];

/** @type {(names: string[], cut: number) => Edit} */
export const moveCuts = (names, cut) => names.map((name) => ({ kind: "cut", name, cut }));

/** @type {(result: Result, boxes: Placed[], heirsOf: (box: NamedBox) => NamedBox[]) => Edit} */
function mapBoxes(result, boxes, heirsOf) {
  /** @type {Map<number, Box[]>} */
  const byPlace = new Map();
  for (const { place, box } of boxes) byPlace.set(place, [...(byPlace.get(place) ?? []), box]);
  return [...byPlace].map(([place, remove]) => {
    const add = remove.flatMap((box) => heirsOf(named(box, result)));
    return boxStep(result, place, remove, add);
  });
}
