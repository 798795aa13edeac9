/**
 * Applying edits to a result, and inverting them. No record is changed in place.
 *
 * An edit removes and adds boxes by value. So it can also be applied after another tab's.
 */

import { SAME_IOU, iou, tidied } from "page/geometry.js";

/** @type {(box: Box, result: Result) => NamedBox} */
export const named = ({ object, ...rest }, result) => ({ ...rest, name: result.names[object] });

/** @param {NamedBox} box */
const valueOf = ({ name, xyxy, present, checked }) => `${xyxy} ${present} ${!!checked} ${name}`;

/**
 * @param {Result} result
 * @param {number} place
 * @param {Box[]} remove
 * @param {NamedBox[]} add
 * @returns {BoxStep}
 */
export function boxStep(result, place, remove, add) {
  const { path, frame } = result.images[place];
  const image = { place, path, frame };
  return { kind: "boxes", image, remove: remove.map((box) => named(box, result)), add };
}

/** @type {(result: Result, step: BoxStep) => number} -1 if the image is no longer listed. */
export function placeOf({ images }, { image: { place, path, frame } }) {
  const isIt = (/** @type {LabelledImage} */ each) => each?.path === path && each.frame === frame;
  return isIt(images[place]) ? place : images.findIndex(isIt);
}

/** @type {(result: Result, edit: Edit) => Result} */
export function applied(result, edit) {
  const draft = { ...result, images: [...result.images] };
  edit.forEach((step) => take(draft, step));
  return draft;
}

/** @type {(result: Result, edit: Edit) => Edit} What takes the edit back, once it is applied. */
export function inverse(result, edit) {
  const draft = { ...result, images: [...result.images] };
  const inverses = edit.map((step) => {
    const undoing = inverseOfStep(draft, step);
    take(draft, step);
    return undoing;
  });
  return inverses.reverse().flat();
}

/** @type {(draft: Result, step: Step) => void} */
function take(draft, step) {
  if (step.kind === "boxes") return takeBoxes(draft, step);
  const { names } = draft;
  const others = names.filter((name) => name !== step.name);
  if (step.kind === "add class") {
    if (names.includes(step.name)) return;
    renumber(draft, names.toSpliced(step.number ?? names.length, 0, step.name));
  } else if (step.kind === "remove class") {
    if (!(step.ifUnused && boxesOfClass(draft, step.name).length)) renumber(draft, others);
  } else if (names.includes(step.to)) {
    renumber(draft, others, (name) => (name === step.name ? step.to : name));
  } else {
    draft.names = names.map((name) => (name === step.name ? step.to : name));
  }
}

/** @type {(draft: Result, step: BoxStep) => void} */
function takeBoxes(draft, step) {
  const place = placeOf(draft, step);
  if (place < 0) return;
  for (const { name } of step.add) take(draft, { kind: "add class", name });
  const image = draft.images[place];
  const gone = new Set([...step.remove, ...step.add].map(valueOf));
  let kept = image.boxes.filter((box) => !gone.has(valueOf(named(box, draft))));
  // The detector may have relabelled the image since the person saw it. What they saw holds.
  if (step.done) kept = kept.filter((box) => box.checked || !box.present);
  const added = step.add.map(({ name, ...box }) => {
    const fits = box.xyxy[2] <= image.width && box.xyxy[3] <= image.height; // the photo may have changed
    return {
      object: draft.names.indexOf(name),
      ...box,
      xyxy: fits ? box.xyxy : tidied(box.xyxy, image),
    };
  });
  const wasRelabelled = image.boxes.length - kept.length < step.remove.length;
  /** @type {(box: Box, other: Box) => boolean} An undo may bring back a machine's earlier box. */
  const givesWay = (box, other) =>
    (wasRelabelled ||
      (!other.checked && other.present && box.present && other.object === box.object)) &&
    iou(box.xyxy, other.xyxy) > SAME_IOU;
  kept = kept.filter((box) => box.checked || !added.some((other) => givesWay(box, other)));
  draft.images[place] = { ...withBoxes(image, [...kept, ...added]), done: step.done ?? image.done };
}

/** @type {(image: LabelledImage, boxes: Box[]) => LabelledImage} */
function withBoxes(image, boxes) {
  const sorted = boxes.toSorted(
    (a, b) => a.object - b.object || +b.present - +a.present || b.score - a.score,
  );
  return { ...image, boxes: sorted, reviewed: boxes.some((box) => box.checked) };
}

/**
 * Give the result these classes. The boxes of any other go.
 * @param {Result} draft
 * @param {string[]} names
 * @param {(name: string) => string} heirOf
 */
function renumber(draft, names, heirOf = (name) => name) {
  const before = draft.names;
  const numbers = before.map((name) => names.indexOf(heirOf(name)));
  draft.names = names;
  if (numbers.every((number, n) => number === n)) return;
  /** @param {Box[]} boxes */
  const moved = (boxes) =>
    boxes.map((box) => ({ ...box, object: numbers[box.object] })).filter((box) => box.object >= 0);
  /** @param {{ cuts?: (number | null)[] }} holder */
  const cutsOf = ({ cuts }) =>
    cuts?.length ? { cuts: names.map((name) => cuts[before.indexOf(name)] ?? null) } : {};
  draft.settings = { ...draft.settings, ...cutsOf(draft.settings) };
  draft.images = draft.images.map((image) => ({
    ...withBoxes(image, moved(image.boxes)),
    alternatives: moved(image.alternatives),
    ...cutsOf(image),
  }));
}

/** @type {(result: Result, step: Step) => Edit} */
function inverseOfStep(result, step) {
  if (step.kind === "boxes") {
    const done = step.done === undefined ? undefined : result.images[placeOf(result, step)]?.done;
    return [{ ...step, remove: step.add, add: step.remove, done }];
  }
  const { name } = step;
  if (step.kind === "add class") return [{ kind: "remove class", name, ifUnused: true }];
  const heir = step.kind === "rename class" ? step.to : null;
  if (heir !== null && !result.names.includes(heir)) {
    return [{ kind: "rename class", name: heir, to: name }];
  }
  const restoring = boxesOfClass(result, name).map(({ place, boxes }) => {
    const add = boxes.map((box) => named(box, result));
    const remove = heir === null ? [] : add.map((box) => ({ ...box, name: heir }));
    return { ...boxStep(result, place, [], add), remove };
  });
  return [{ kind: "add class", name, number: result.names.indexOf(name) }, ...restoring];
}

/** @type {(result: Result, name: string) => { place: number, boxes: Box[] }[]} */
function boxesOfClass({ names, images }, name) {
  return images.flatMap((image, place) => {
    const boxes = image.boxes.filter((box) => names[box.object] === name);
    return boxes.length ? [{ place, boxes }] : [];
  });
}
