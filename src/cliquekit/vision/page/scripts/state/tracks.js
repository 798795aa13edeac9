/**
 * Build a person's tracks: their boxes in some frames of a video, and interpolated ones between.
 */

import { applyEdit, makeBoxStep, replaceBoxes, toNamedBox } from "page/state/edits.js";
import { SAME_IOU, iou, normaliseCorners } from "page/state/geometry.js";

/** Things move on curves, so an interpolated box may overlap its object as little as this. */
export const ON_TRACK_IOU = 0.2;
const MAX_CERTAIN_GAP = 60; // listed frames

/**
 * Return a present box's track number if a person made the track, or else undefined.
 * @param {Box} box
 */
const getCheckedTrack = (box) => (box.present && box.track_checked ? box.track : undefined);

/**
 * List the indexes of all frames of the same video as this image, in order of time.
 * @type {(result: Result, place: number) => number[]}
 */
function listFrames({ images }, place) {
  const { path, frame } = images[place];
  if (frame === null) return [];
  return [...images.keys()]
    .filter((n) => images[n].path === path && images[n].frame !== null)
    .sort((a, b) => Number(images[a].frame) - Number(images[b].frame));
}

/**
 * List all boxes of this box's track in order of time, or none unless a person made the track.
 * @type {(result: Result, placed: PlacedBox) => PlacedBox[]}
 */
export function listTrack(result, { place, box }) {
  const track = getCheckedTrack(box);
  return (track === undefined ? [] : listFrames(result, place)).flatMap((at) =>
    result.images[at].boxes
      .filter((other) => getCheckedTrack(other) === track)
      .map((other) => ({ place: at, box: other })),
  );
}

/**
 * Find a checked box in an earlier frame, or else a later one, that may show the same object as
 * this box. Return both boxes, with the frames between them.
 * @type {(result: Result, placed: PlacedBox) => Gap | undefined}
 */
export function findGap(result, placed) {
  const frames = placed.box.checked ? listFrames(result, placed.place) : [];
  const position = frames.indexOf(placed.place);
  const sides = [frames.slice(0, position).reverse(), frames.slice(position + 1)];
  return searchFrames(result, placed, sides[0]) ?? searchFrames(result, placed, sides[1]);
}

/**
 * Search `frames`, which are nearest first, for a checked box that could join `from` in a track.
 * Return the gap to the closest one in the first frame that has any.
 * @type {(result: Result, placed: PlacedBox, frames: number[]) => Gap | undefined}
 */
function searchFrames({ images }, from, frames) {
  const listBoxes = (/** @type {number} */ place) =>
    images[place].boxes.filter((box) => box.present && box.object === from.box.object);
  const [fromTrack, sameFrameBoxes] = [getCheckedTrack(from.box), listBoxes(from.place)];
  // A track that has a box in a nearer frame continues there, so it cannot be joined further off.
  const nearerTracks = new Set(sameFrameBoxes.flatMap((box) => getCheckedTrack(box) ?? []));
  for (const [n, place] of frames.entries()) {
    const boxes = listBoxes(place);
    if (fromTrack !== undefined && boxes.some((box) => getCheckedTrack(box) === fromTrack))
      return undefined;
    const looseEnds = boxes.filter(
      (box) =>
        box.checked &&
        (getCheckedTrack(box) === undefined ||
          (fromTrack === undefined && !nearerTracks.has(Number(box.track)))),
    );
    boxes.forEach(
      (box) => getCheckedTrack(box) === undefined || nearerTracks.add(Number(box.track)),
    );
    if (!looseEnds.length) continue;
    const [box] = looseEnds.sort(
      (a, b) => measureDistance(a, from.box) - measureDistance(b, from.box),
    );
    if (!n && (fromTrack ?? getCheckedTrack(box)) === undefined) return undefined; // there is nothing to fill
    const between = frames.slice(0, n);
    const isFree = (/** @type {number} */ at) =>
      !images[at].done && listBoxes(at).every((other) => getCheckedTrack(other) !== undefined);
    // A done frame may have been labelled only to learn from, so it is not joined without asking.
    const isCertain =
      looseEnds.length === 1 &&
      sameFrameBoxes.every((other) => other === from.box || getCheckedTrack(other) !== undefined) &&
      !images[place].done &&
      n <= MAX_CERTAIN_GAP &&
      between.every(isFree);
    return { from, to: { place, box }, between, isCertain };
  }
  return undefined;
}

/**
 * Return the Euclidean distance between two boxes' four coordinates.
 * @type {(a: Box, b: Box) => number}
 */
const measureDistance = (a, b) => Math.hypot(...a.xyxy.map((at, n) => at - b.xyxy[n]));

/**
 * Return the edit that joins a gap's two boxes as one track, with an interpolated box in each frame
 * between that is not done.
 * @type {(result: Result, gap: Gap) => Edit}
 */
export function fillGap(result, { from, to, between }) {
  let track = getCheckedTrack(from.box) ?? getCheckedTrack(to.box);
  track ??= 1 + result.images.reduce((most, { boxes }) => boxes.reduce(takeHigherTrack, most), 0);
  /** @type {(placed: PlacedBox) => BoxStep} */
  const join = ({ place, box }) =>
    makeBoxStep(result, place, [box], [{ ...toNamedBox(box, result), track, track_checked: true }]);
  const steps = between.flatMap((place) => {
    const { boxes, done, done_for } = result.images[place];
    const { object } = from.box;
    const xyxy = interpolate(result, from, to, place);
    const untracked = boxes.filter(
      (box) => box.object === object && getCheckedTrack(box) === undefined,
    );
    const [existing] = untracked
      .filter((box) => box.present && iou(box.xyxy, xyxy) > ON_TRACK_IOU)
      .sort((a, b) => iou(b.xyxy, xyxy) - iou(a.xyxy, xyxy));
    if (existing?.checked) return [join({ place, box: existing })];
    const isRejected = untracked.some((box) => box.checked && iou(box.xyxy, xyxy) > SAME_IOU);
    if ((done_for?.includes(object) ?? done) || isRejected) return [];
    const author = /** @type {const} */ ("interpolation");
    const box = { object, xyxy, score: 1, present: true, checked: true, author };
    return [replaceBoxes(result, place, existing ? [existing] : [], [], join({ place, box }).add)];
  });
  return [join(from), join(to), ...steps];
}

/** @type {(most: number, box: Box) => number} */
const takeHigherTrack = (most, box) => Math.max(most, box.track ?? 0);

/**
 * Return the corners in the frame at index `place`, interpolated by time between two boxes.
 * @type {(result: Result, one: PlacedBox, other: PlacedBox, place: number) => number[]}
 */
function interpolate({ images }, one, other, place) {
  const [start, end, now] = [one.place, other.place, place].map((n) => Number(images[n].frame));
  const share = (now - start) / (end - start);
  const xyxy = one.box.xyxy.map((at, n) => at + share * (other.box.xyxy[n] - at));
  return normaliseCorners(xyxy, images[place]);
}

/**
 * Return `edit`, plus the steps that move the interpolated boxes in the tracks of the `edited`
 * boxes. An interpolated box that no longer lies between two of a person's boxes is removed.
 * @type {(result: Result, edit: Edit, edited: PlacedBox[]) => Edit}
 */
export function withReinterpolation(result, edit, edited) {
  const tracks = new Map(edited.map((placed) => [getCheckedTrack(placed.box), placed]));
  tracks.delete(undefined);
  if (!tracks.size) return edit;
  const after = applyEdit(result, edit);
  const refills = [...tracks.values()].flatMap((placed) => {
    const track = listTrack(after, placed);
    const isFixed = (/** @type {PlacedBox} */ { place, box }) =>
      box.author !== "interpolation" || after.images[place].done;
    return track.flatMap(({ place, box }, n) => {
      if (isFixed(track[n])) return [];
      const [one, other] = [track.slice(0, n).findLast(isFixed), track.slice(n).find(isFixed)];
      const xyxy = one && other && interpolate(after, one, other, place);
      if (`${xyxy}` === `${box.xyxy}`) return [];
      const { mask, ...rest } = toNamedBox(box, after);
      return [makeBoxStep(after, place, [box], xyxy ? [{ ...rest, xyxy }] : [])];
    });
  });
  return [...edit, ...refills];
}
