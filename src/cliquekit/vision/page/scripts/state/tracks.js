/** A person's tracks: boxes in some frames of a video, and interpolated ones between them. */

import { applyEdit, boxStep, named, replaceBoxes } from "page/state/edits.js";
import { SAME_IOU, iou, tidied } from "page/state/geometry.js";

/** Things move on curves, so an interpolated box may overlap its object as little as this. */
export const ON_TRACK_IOU = 0.2;
const MAX_CERTAIN_GAP = 60; // listed frames

/** @param {Box} box */
const trackOf = (box) => (box.present && box.track_checked ? box.track : undefined);

/** @type {(result: Result, place: number) => number[]} The places of its video's frames, in order. */
function listFrames({ images }, place) {
  const { path, frame } = images[place];
  if (frame === null) return [];
  return [...images.keys()]
    .filter((n) => images[n].path === path && images[n].frame !== null)
    .sort((a, b) => Number(images[a].frame) - Number(images[b].frame));
}

/** @type {(result: Result, placed: Placed) => Placed[]} Its track's boxes, if a person made it. */
export function listTrack(result, { place, box }) {
  const track = trackOf(box);
  return (track === undefined ? [] : listFrames(result, place)).flatMap((at) =>
    result.images[at].boxes
      .filter((each) => trackOf(each) === track)
      .map((each) => ({ place: at, box: each })),
  );
}

/**
 * Find the checked box in an earlier frame, or else a later one, that this box may continue.
 * @type {(result: Result, placed: Placed) => Gap | undefined}
 */
export function findGap(result, placed) {
  const frames = placed.box.checked ? listFrames(result, placed.place) : [];
  const turn = frames.indexOf(placed.place);
  const sides = [frames.slice(0, turn).reverse(), frames.slice(turn + 1)];
  return searchFrames(result, placed, sides[0]) ?? searchFrames(result, placed, sides[1]);
}

/** @type {(result: Result, placed: Placed, frames: number[]) => Gap | undefined} Nearest first. */
function searchFrames({ images }, from, frames) {
  const listBoxes = (/** @type {number} */ place) =>
    images[place].boxes.filter((box) => box.present && box.object === from.box.object);
  const [own, beside] = [trackOf(from.box), listBoxes(from.place)];
  // A track that is in a nearer frame goes on there, so it has no loose end further off.
  const nearer = new Set(beside.flatMap((box) => trackOf(box) ?? []));
  for (const [n, place] of frames.entries()) {
    const boxes = listBoxes(place);
    if (own !== undefined && boxes.some((box) => trackOf(box) === own)) return undefined;
    const ends = boxes.filter(
      (box) =>
        box.checked &&
        (trackOf(box) === undefined || (own === undefined && !nearer.has(Number(box.track)))),
    );
    boxes.forEach((box) => trackOf(box) === undefined || nearer.add(Number(box.track)));
    if (!ends.length) continue;
    const [box] = ends.sort((a, b) => distance(a, from.box) - distance(b, from.box));
    if (!n && (own ?? trackOf(box)) === undefined) return undefined; // there is nothing to fill
    const between = frames.slice(0, n);
    const isFree = (/** @type {number} */ at) =>
      !images[at].done && listBoxes(at).every((each) => trackOf(each) !== undefined);
    // A done frame is a sample to learn from as often as it is the start of a track.
    const isCertain =
      ends.length === 1 &&
      beside.every((each) => each === from.box || trackOf(each) !== undefined) &&
      !images[place].done &&
      n <= MAX_CERTAIN_GAP &&
      between.every(isFree);
    return { from, to: { place, box }, between, isCertain };
  }
  return undefined;
}

/** @type {(a: Box, b: Box) => number} */
const distance = (a, b) => Math.hypot(...a.xyxy.map((at, n) => at - b.xyxy[n]));

/**
 * Make one track of a gap's two boxes, and of a box in each frame between that is not done.
 * @type {(result: Result, gap: Gap) => Edit}
 */
export function fillGap(result, { from, to, between }) {
  let track = trackOf(from.box) ?? trackOf(to.box);
  track ??= 1 + result.images.reduce((most, { boxes }) => boxes.reduce(raiseTrack, most), 0);
  /** @type {(placed: Placed) => BoxStep} */
  const join = ({ place, box }) =>
    boxStep(result, place, [box], [{ ...named(box, result), track, track_checked: true }]);
  const steps = between.flatMap((place) => {
    const { boxes, done, done_for } = result.images[place];
    const { object } = from.box;
    const xyxy = interpolate(result, from, to, place);
    const own = boxes.filter((box) => box.object === object && trackOf(box) === undefined);
    const [there] = own
      .filter((box) => box.present && iou(box.xyxy, xyxy) > ON_TRACK_IOU)
      .sort((a, b) => iou(b.xyxy, xyxy) - iou(a.xyxy, xyxy));
    if (there?.checked) return [join({ place, box: there })];
    const isRejected = own.some((box) => box.checked && iou(box.xyxy, xyxy) > SAME_IOU);
    if ((done_for?.includes(object) ?? done) || isRejected) return [];
    const author = /** @type {const} */ ("interpolation");
    const box = { object, xyxy, score: 1, present: true, checked: true, author };
    return [replaceBoxes(result, place, there ? [there] : [], [], join({ place, box }).add)];
  });
  return [join(from), join(to), ...steps];
}

/** @type {(most: number, box: Box) => number} */
const raiseTrack = (most, box) => Math.max(most, box.track ?? 0);

/** @type {(result: Result, one: Placed, other: Placed, place: number) => number[]} */
function interpolate({ images }, one, other, place) {
  const [start, end, now] = [one.place, other.place, place].map((n) => Number(images[n].frame));
  const share = (now - start) / (end - start);
  const xyxy = one.box.xyxy.map((at, n) => at + share * (other.box.xyxy[n] - at));
  return tidied(xyxy, images[place]);
}

/**
 * Extend an edit, so that the interpolated boxes follow the `edited` boxes of their tracks. One
 * that no longer lies between two of a person's boxes goes.
 * @type {(result: Result, edit: Edit, edited: Placed[]) => Edit}
 */
export function withRefills(result, edit, edited) {
  const tracks = new Map(edited.map((each) => [trackOf(each.box), each]));
  tracks.delete(undefined);
  if (!tracks.size) return edit;
  const after = applyEdit(result, edit);
  const refills = [...tracks.values()].flatMap((each) => {
    const track = listTrack(after, each);
    const isFixed = (/** @type {Placed} */ { place, box }) =>
      box.author !== "interpolation" || after.images[place].done;
    return track.flatMap(({ place, box }, n) => {
      if (isFixed(track[n])) return [];
      const [one, other] = [track.slice(0, n).findLast(isFixed), track.slice(n).find(isFixed)];
      const xyxy = one && other && interpolate(after, one, other, place);
      if (`${xyxy}` === `${box.xyxy}`) return [];
      const { mask, ...rest } = named(box, after);
      return [boxStep(after, place, [box], xyxy ? [{ ...rest, xyxy }] : [])];
    });
  });
  return [...edit, ...refills];
}
