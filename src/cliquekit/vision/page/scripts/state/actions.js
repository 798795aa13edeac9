/**
 * Build the edits for what a person does to boxes.
 *
 * These functions change nothing: the store applies the edit that they return. Each edit marks the
 * boxes that it adds or changes as `checked`.
 */

import { hasSameClassAndCorners, makeBoxStep, replaceBoxes, toNamedBox } from "page/state/edits.js";
import { COPY_IOU, SAME_IOU, ios, iou } from "page/state/geometry.js";
import { clipMask } from "page/state/masks.js";
import { containsCentre } from "page/state/regions.js";
import { ON_TRACK_IOU, listTrack, withReinterpolation } from "page/state/tracks.js";

/** A box lies mostly inside another if they share more than this part of its area. */
export const MOSTLY_INSIDE_IOS = 0.7;

/** @type {(xyxy: number[], name: string) => NamedBox} */
const makePersonsBox = (xyxy, name) => ({
  name,
  xyxy,
  score: 1,
  present: true,
  checked: true,
  author: "person",
});

/**
 * Return the edit that adds a drawn box of the class `name` to the image at index `place`.
 *
 * The box replaces a model's box on the same thing. If it nearly matches a checked box of its
 * class, that box is resized instead.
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
  const replaced = present.filter((box) => !box.checked && isOnSameThing(result, box, xyxy, name));
  return addClassIfNew(
    result,
    name,
    replaceBoxes(result, place, replaced, [], [makePersonsBox(xyxy, name)]),
  );
}

/**
 * Return the step as an edit, which first adds the class `name` if the result lacks it.
 * @type {(result: Result, name: string, step: BoxStep) => Edit}
 */
const addClassIfNew = (result, name, step) =>
  result.names.includes(name) ? [step] : [{ kind: "add class", name }, step];

/**
 * Return the edit that adds a box for each set of corners. Unlike `drawBox`, it replaces none.
 * @type {(result: Result, place: number, corners: number[][], name: string) => Edit}
 */
export function addBoxes(result, place, corners, name) {
  const boxes = corners.map((xyxy) => makePersonsBox(xyxy, name));
  return boxes.length ? addClassIfNew(result, name, makeBoxStep(result, place, [], boxes)) : [];
}

/**
 * Return the edit that sets the fields of `change` on these boxes, and marks them as checked.
 *
 * With no change, it only confirms them. A new class applies to the whole of a person's track.
 * @type {(result: Result, boxes: PlacedBox[], change?: Partial<NamedBox>) => Edit}
 */
export function changeBoxes(result, boxes, change = {}) {
  const { name, xyxy } = change;
  const tracks = name === undefined ? [] : boxes.flatMap((placed) => listTrack(result, placed));
  const all = [...new Map([...boxes, ...tracks].map((placed) => [placed.box, placed])).values()];
  const edit = replaceEachBox(result, all, (box) => {
    const changed = { ...box, present: true, checked: true };
    if (box.author === "interpolation" && name === undefined) changed.author = "person";
    // A person's mask stays on its pixels. The server makes a new one in place of a model's.
    if (xyxy && box.mask) changed.mask = box.mask_checked ? clipMask(box.mask, xyxy) : undefined;
    if (!changed.mask) delete changed.mask_checked;
    return [{ ...changed, ...change }];
  });
  return withReinterpolation(result, edit, boxes);
}

/**
 * Return the edit that gives a box a person's mask and new corners, and drops its polygons.
 * @type {(result: Result, placed: PlacedBox, mask: Mask, xyxy: number[]) => Edit}
 */
export function setMask(result, placed, mask, xyxy) {
  const { keypoints } = placed.box.shape ?? {};
  const shape = keypoints && { xyxy, keypoints };
  return changeBoxes(result, [placed], { xyxy, mask, mask_checked: true, shape });
}

/**
 * Return the edit that deletes these boxes.
 *
 * A model's box stays as a rejected one, for Learn to learn from. A person's box is removed, since
 * deleting it only corrects a slip.
 * @type {(result: Result, boxes: PlacedBox[]) => Edit}
 */
export function deleteBoxes(result, boxes) {
  const edit = replaceEachBox(result, boxes, ({ track, track_checked, ...box }) =>
    ["person", "interpolation"].includes(box.author ?? "")
      ? []
      : [{ ...box, present: false, checked: true }],
  );
  return withReinterpolation(result, edit, boxes);
}

/**
 * List the boxes that would be replaced if the user picked this absent box or alternative.
 *
 * Boxes on the same thing are always replaced. An alternative is a model's second guess, so it also
 * replaces the first guess, wherever that lies: the box that was picked before, or else the class's
 * only box. If discovery was asked for one instance per image, a pick replaces all of the model's
 * boxes of its class.
 * @type {(result: Result, picked: PlacedBox) => Box[]}
 */
export function listReplaced(result, { place, box }) {
  const { boxes, alternatives } = result.images[place];
  const present = boxes.filter((candidate) => candidate.present && candidate !== box);
  const sameClass = present.filter((candidate) => candidate.object === box.object);
  const overlapping = sameClass.filter(
    (candidate) => ios(candidate.xyxy, box.xyxy) > MOSTLY_INSIDE_IOS,
  );
  const onSameThing = present.filter(
    (candidate) =>
      (iou(candidate.xyxy, box.xyxy) > SAME_IOU &&
        (sameClass.includes(candidate) || !candidate.checked)) ||
      // A box around several checked ones is on a group, and not on any one of them.
      (overlapping.includes(candidate) && (!candidate.checked || overlapping.length === 1)),
  );
  const guesses = sameClass.filter((candidate) => (candidate.author ?? "model") === "model");
  const { all_instances, discovered_id: id = result.classes[box.object].id } = result.settings;
  const isSingle = all_instances === false && id === result.classes[box.object].id;
  if (isSingle) return [...new Set([...onSameThing, ...guesses])];
  if (onSameThing.length || !alternatives.includes(box)) return onSameThing;
  const pickedBefore = guesses.filter((candidate) =>
    alternatives.some((alternative) => hasSameClassAndCorners(candidate, alternative)),
  );
  return sameClass.length === 1 ? guesses : pickedBefore;
}

/**
 * Return the edit that makes an absent box or an alternative present and checked.
 *
 * It replaces the boxes of `listReplaced` or, with `adds`, only those that are near copies of it.
 * @type {(result: Result, picked: PlacedBox, adds?: boolean) => Edit}
 */
export function pickBox(result, picked, adds = false) {
  const { place, box } = picked;
  const replaced = listReplaced(result, picked).filter(
    (other) => !adds || iou(other.xyxy, box.xyxy) > COPY_IOU,
  );
  const remove = result.images[place].boxes.filter(
    (other) => !other.present && hasSameClassAndCorners(other, box),
  );
  const { track, track_checked } = replaced.find((b) => b.object === box.object && b.track) ?? box;
  const add = [{ ...toNamedBox(box, result), present: true, checked: true, track, track_checked }];
  const placed = replaced.map((other) => ({ place, box: other }));
  return withReinterpolation(result, [replaceBoxes(result, place, replaced, remove, add)], placed);
}

/**
 * Return the edit that marks an image done and confirms its boxes, or that marks it not done.
 * @type {(result: Result, place: number, done: boolean) => Edit}
 */
export function markDone(result, place, done) {
  const unchecked = result.images[place].boxes.filter((box) => done && box.present && !box.checked);
  const add = unchecked.map((box) => ({ ...toNamedBox(box, result), checked: true }));
  return [
    {
      ...makeBoxStep(result, place, unchecked, add),
      done,
      doneFor: done ? result.names : undefined,
    },
  ];
}

/**
 * Return the edit that marks a region done, and confirms the boxes whose centres lie in it. The
 * region replaces any done regions that it covers.
 * @type {(result: Result, place: number, xyxy: number[]) => Edit}
 */
export function markRegionDone(result, place, xyxy) {
  const { boxes, done_regions = [] } = result.images[place];
  const unchecked = boxes.filter(
    (box) => box.present && !box.checked && containsCentre(xyxy, box.xyxy),
  );
  const add = unchecked.map((box) => ({ ...toNamedBox(box, result), checked: true }));
  const isCovered = (/** @type {number[]} */ other) =>
    other.every((at, n) => (n < 2 ? at >= xyxy[n] : at <= xyxy[n]));
  const remove = done_regions.map((region) => region.xyxy).filter(isCovered);
  const regions = { remove, add: [{ xyxy, doneFor: result.names }] };
  return [{ ...makeBoxStep(result, place, unchecked, add), regions }];
}

/**
 * Return the edit that marks the regions with these corners as not done. Their boxes stay checked.
 * @type {(result: Result, place: number, remove: number[][]) => Edit}
 */
export const reopenRegions = (result, place, remove) => [
  { ...makeBoxStep(result, place, [], []), regions: { remove, add: [] } },
];

/**
 * Return the edit that gives each of these classes the score cut `cut`.
 * @type {(names: string[], cut: number) => Edit}
 */
export const moveCuts = (names, cut) => names.map((name) => ({ kind: "cut", name, cut }));

/**
 * Return the edit that replaces each box by the boxes that `listReplacements` returns for it.
 * @type {(result: Result, boxes: PlacedBox[], listReplacements: (box: NamedBox) => NamedBox[]) => Edit}
 */
function replaceEachBox(result, boxes, listReplacements) {
  /** @type {Map<number, Box[]>} */
  const byPlace = new Map();
  for (const { place, box } of boxes) byPlace.set(place, [...(byPlace.get(place) ?? []), box]);
  return [...byPlace].map(([place, remove]) => {
    const add = remove.flatMap((box) => listReplacements(toNamedBox(box, result)));
    return makeBoxStep(result, place, remove, add);
  });
}

/**
 * Whether `box` is on the same thing as a box of the class `name` at `xyxy`. Two classes that a
 * person has boxed on top of each other, such as a rider and a horse, must nearly coincide.
 * @type {(result: Result, box: Box, xyxy: number[], name: string) => boolean}
 */
function isOnSameThing(result, box, xyxy, name) {
  const [overlap, number] = [iou(box.xyxy, xyxy), result.names.indexOf(name)];
  if (overlap <= SAME_IOU) return false;
  if (box.object === number || overlap > COPY_IOU) return true;
  return !result.images.some(({ boxes }) => {
    const [these, those] = [box.object, number].map((object) =>
      boxes.filter((other) => other.checked && other.present && other.object === object),
    );
    return these.some((one) => those.some((other) => iou(one.xyxy, other.xyxy) > SAME_IOU));
  });
}
