/**
 * Applying edits to a result. No record is changed in place.
 *
 * An edit removes and adds boxes by value. So it can also be applied after another tab's.
 */

import { cutBoxes, setCut } from "page/state/cuts.js";
import { COPY_IOU, SAME_IOU, iou, tidied } from "page/state/geometry.js";
import { changeRegions, isInDoneRegion } from "page/state/regions.js";

/** @type {(box: Box, result: Result) => NamedBox} */
export const named = ({ object, ...rest }, result) => ({ ...rest, name: result.names[object] });

/** @param {NamedBox} box */
const valueOf = ({ name, xyxy, present, checked }) => `${xyxy} ${present} ${!!checked} ${name}`;

/** @type {(result: Result, image: LabelledImage) => number} A hash of its boxes, in their order. */
export function hashBoxes(result, { boxes }) {
  let hash = 0;
  const mix = (/** @type {number} */ value) => (hash = (Math.imul(hash, 31) + value) | 0);
  for (const { object, xyxy, present, checked } of boxes) {
    const name = result.names[object];
    for (let n = 0; n < name.length; n++) mix(name.charCodeAt(n));
    for (const at of xyxy) mix(Math.round(at * 100));
    mix(+present + 2 * +!!checked);
  }
  return hash;
}

/**
 * @param {Result} result
 * @param {number} place
 * @param {Box[]} remove
 * @param {NamedBox[]} add
 * @returns {BoxStep}
 */
export function boxStep(result, place, remove, add) {
  const { path, frame, pixel_hash, content } = result.images[place];
  const image = { place, path, frame, hash: pixel_hash ?? content };
  return { kind: "boxes", image, remove: remove.map((box) => named(box, result)), add };
}

/** @type {(box: Box, other: Box) => boolean} */
export const isAt = (box, other) =>
  box.object === other.object && `${box.xyxy}` === `${other.xyxy}`;

/**
 * Return a step in which the `ousted` boxes become alternatives. They can then be picked again, but
 * no cut brings them back beside the box that replaced them.
 * @type {(result: Result, place: number, ousted: Box[], remove: Box[], add: NamedBox[]) => BoxStep}
 */
export function replaceBoxes(result, place, ousted, remove, add) {
  const step = boxStep(result, place, [...ousted, ...remove], add);
  if (!ousted.length) return step;
  const spare = ousted.map(({ checked, track, track_checked, ...box }) => box);
  const others = result.images[place].alternatives.filter(
    (each) => !ousted.some((box) => isAt(box, each)),
  );
  const alternatives = [...others, ...spare].map((box) => named(box, result));
  return { ...step, alternatives: alternatives.map((box) => ({ ...box, present: false })) };
}

/**
 * Find a step's image by what it shows, since its path and place may have changed.
 * @type {(result: Result, step: Pick<BoxStep, "image">) => number} -1 if it is no longer listed.
 */
export function placeOf({ images }, { image: { place, path, frame, hash } }) {
  /** @type {(image: LabelledImage) => boolean} */
  const showsIt = (image) =>
    image?.frame === frame &&
    (hash ? [image.pixel_hash, image.content].includes(hash) : image.path === path);
  const isIt = (/** @type {LabelledImage} */ image) => showsIt(image) && image.path === path;
  if (isIt(images[place])) return place;
  // The photo may also have changed since. The edit then marks it for checking.
  const hasChanged = (/** @type {LabelledImage} */ image) =>
    image.path === path && image.frame === frame;
  return (
    [isIt, showsIt, hasChanged].map((fits) => images.findIndex(fits)).find((n) => n >= 0) ?? -1
  );
}

/** @type {(result: Result, image: LabelledImage) => string[]} Added after it was marked done. */
export function openClassesOf({ names }, { done_for, boxes }) {
  if (!done_for) return [];
  const isBoxed = (/** @type {number} */ number) =>
    boxes.some((box) => box.object === number && box.checked);
  return names.filter((_, number) => !(done_for.includes(number) || isBoxed(number)));
}

/** @type {(result: Result) => Result} A copy that `applyStep` may change. */
export const startDraft = (result) => ({ ...result, images: [...result.images] });

/** @type {(result: Result, edit: Edit) => Result} */
export function applyEdit(result, edit) {
  const draft = startDraft(result);
  edit.forEach((step) => applyStep(draft, step));
  return draft;
}

/** @type {(draft: Result, step: Step) => void} */
export function applyStep(draft, step) {
  if (step.kind === "boxes") return applyBoxStep(draft, step);
  const { names, classes } = draft;
  const number = names.indexOf(step.name);
  const others = classes.filter(({ name }) => name !== step.name);
  if (step.kind === "add class") {
    if (number < 0) addClass(draft, step.name, step.former);
  } else if (number < 0) {
    return; // another tab has renamed or removed the class
  } else if (step.kind === "cut") {
    applyCut(draft, number, step);
  } else if (step.kind === "remove class") {
    const isUsed = draft.images.some(({ boxes }) => boxes.some((box) => box.object === number));
    if (!(step.ifUnused && isUsed)) renumberClasses(draft, others);
  } else if (names.includes(step.to)) {
    renumberClasses(draft, others, (name) => (name === step.name ? step.to : name));
  } else {
    draft.classes = classes.with(number, { ...classes[number], name: step.to });
    draft.names = names.with(number, step.to);
  }
}

/** @type {(draft: Result, name: string, former?: Former) => void} */
function addClass(draft, name, former) {
  const ids = draft.classes.map(({ id }) => id);
  const isFree = former && !ids.includes(former.category.id);
  const category = isFree ? former.category : { id: Math.max(-1, ...ids) + 1, name };
  renumberClasses(draft, draft.classes.toSpliced(former?.number ?? ids.length, 0, category));
}

/** @type {(draft: Result, number: number, step: CutStep) => void} */
function applyCut(draft, number, { cut, keepsBoxes }) {
  draft.settings = { ...draft.settings, cuts: setCut(draft.settings.cuts, number, cut) };
  if (keepsBoxes || cut === null) return;
  draft.images = draft.images.map((image) => {
    const boxes = cutBoxes(image, number, cut);
    if (!boxes) return image;
    const cuts = image.cuts && setCut(image.cuts, number, cut);
    return { ...withBoxes(image, boxes), ...(cuts && { cuts }) };
  });
}

/** @type {(draft: Result, step: BoxStep) => void} */
function applyBoxStep(draft, step) {
  const place = placeOf(draft, step);
  if (place < 0) return;
  for (const { name } of step.add) applyStep(draft, { kind: "add class", name });
  const image = draft.images[place];
  const numberClasses = (/** @type {string[]} */ names) =>
    names.map((name) => draft.names.indexOf(name)).filter((number) => number >= 0);
  const numberBoxes = (/** @type {NamedBox[]} */ boxes) =>
    boxes
      .map(({ name, ...box }) => fitBox({ object: draft.names.indexOf(name), ...box }, image))
      .filter((box) => box.object >= 0);
  const [added, doneFor] = [numberBoxes(step.add), step.doneFor && numberClasses(step.doneFor)];
  const regions = (step.regions?.add ?? []).map((each) => ({
    xyxy: each.xyxy,
    done_for: numberClasses(each.doneFor),
  }));
  // A detector may have relabelled what the person has marked done. What they saw holds.
  const isSettled = (/** @type {Box} */ box) =>
    (step.done && doneFor?.includes(box.object)) || isInDoneRegion({ done_regions: regions }, box);

  const boxes = [...image.boxes, ...added];
  const changed =
    step.exact && step.exact.hash === hashBoxes(draft, image)
      ? withOrderedBoxes(
          image,
          step.exact.order.map((n) => boxes[n]),
        )
      : withBoxes(image, [...listStayingBoxes(draft, image, step, added, isSettled), ...added]);
  Object.assign(changed, step.set);
  if (step.alternatives) changed.alternatives = numberBoxes(step.alternatives);
  if (step.searchedFor) changed.searched_for = numberClasses(step.searchedFor);
  if (step.cuts) changed.cuts = draft.names.map((name) => new Map(step.cuts).get(name) ?? null);
  if (step.finding)
    changed.findings &&= changed.findings.map((each, index) =>
      index === step.finding?.index && each.kind === step.finding.kind
        ? { ...each, state: step.finding.state }
        : each,
    );
  const { hash } = step.image;
  const isSamePhoto = !hash || [image.pixel_hash, image.content].includes(hash);
  if (!isSamePhoto) {
    changed.needs_check = true;
  } else if (step.done !== undefined) {
    // A model may also have found a class that is newer than the mark.
    changed.done = step.done && !changed.boxes.some(isUnchecked);
    changed.done_for = doneFor;
  }
  if (step.regions && isSamePhoto)
    changed.done_regions = changeRegions(image.done_regions, step.regions.remove, regions);
  draft.images[place] = changed;
}

/** @param {Box} box */
const isUnchecked = (box) => box.present && !box.checked;

/** @type {(box: Box, image: LabelledImage) => Box} The photo may have changed since the edit. */
function fitBox(box, image) {
  const { mask, xyxy } = box;
  if (mask && `${mask.size}` !== `${[image.height, image.width]}`)
    return fitBox({ ...box, mask: undefined }, image);
  const fits = xyxy[2] <= image.width && xyxy[3] <= image.height;
  return fits ? box : { ...box, xyxy: tidied(xyxy, image) };
}

/**
 * List the boxes that a step leaves. A detector may have relabelled the image since the person saw
 * it, and then what they saw holds.
 * @type {(result: Result, image: LabelledImage, step: BoxStep, added: Box[], isSettled: (box: Box) => boolean) => Box[]}
 */
function listStayingBoxes(result, image, step, added, isSettled) {
  const gone = new Set([...step.remove, ...step.add].map(valueOf));
  const lefts = new Set([...step.remove, ...step.add].map(({ xyxy }) => xyxy[0])); // a quick test
  const isGone = (/** @type {Box} */ box) =>
    lefts.has(box.xyxy[0]) && gone.has(valueOf(named(box, result)));
  const staying = image.boxes.filter(
    (box) => !(isGone(box) || (isUnchecked(box) && isSettled(box))),
  );
  const wasRelabelled = image.boxes.length - staying.length < step.remove.length;
  /** @type {(box: Box, other: Box) => boolean} An undo may bring back a model's earlier box. */
  const givesWay = (box, other) =>
    (wasRelabelled || (isUnchecked(other) && box.present && other.object === box.object)) &&
    iou(box.xyxy, other.xyxy) > SAME_IOU;
  if (!(wasRelabelled || added.some(isUnchecked))) return staying;
  return staying.filter((box) => box.checked || !added.some((other) => givesWay(box, other)));
}

/** @type {(image: LabelledImage, boxes: Box[]) => LabelledImage} Each class's best comes first. */
function withBoxes(image, boxes) {
  const sorted = boxes.toSorted(
    (a, b) => a.object - b.object || +b.present - +a.present || b.score - a.score,
  );
  return withOrderedBoxes(image, sorted);
}

/** @type {(image: LabelledImage, boxes: Box[]) => LabelledImage} */
function withOrderedBoxes(image, boxes) {
  const [had, has] = [image.boxes, boxes].map((each) => each.some((box) => box.checked));
  return { ...image, boxes, reviewed: has || (image.reviewed && !had), checksum: null };
}

/**
 * Give the result these classes. The boxes of any other go, unless it has an heir.
 * @param {Result} draft
 * @param {Category[]} classes
 * @param {(name: string) => string} heirOf
 */
function renumberClasses(draft, classes, heirOf = (name) => name) {
  const [before, names] = [draft.names, classes.map(({ name }) => name)];
  const numbers = before.map((name) => names.indexOf(heirOf(name)));
  Object.assign(draft, { names, classes });
  if (numbers.every((number, n) => number === n)) return;
  const isMerged = (/** @type {Box} */ { object }) => heirOf(before[object]) !== before[object];
  /** @param {Box[]} boxes */
  const moved = (boxes) =>
    boxes.map((box) => ({ ...box, object: numbers[box.object] })).filter((box) => box.object >= 0);
  /** @param {{ cuts?: Cuts }} holder */
  const cutsOf = ({ cuts }) =>
    cuts?.length ? { cuts: names.map((name) => cuts[before.indexOf(name)] ?? null) } : {};
  /** @param {number[]} list Of classes. */
  const listed = (list) => [...new Set(list.map((n) => numbers[n]).filter((n) => n >= 0))];
  draft.settings = { ...draft.settings, ...cutsOf(draft.settings) };
  draft.images = draft.images.map((image) => ({
    ...(image.boxes.some(isMerged)
      ? withBoxes(image, moved(dropCopies(image.boxes, numbers)))
      : withOrderedBoxes(image, moved(image.boxes))),
    alternatives: moved(image.alternatives),
    searched_for: listed(image.searched_for),
    done_for: image.done_for && listed(image.done_for),
    done_regions: image.done_regions?.map((each) => ({ ...each, done_for: listed(each.done_for) })),
    ...cutsOf(image),
  }));
}

/**
 * Where a merge would give one object two boxes, keep one: a kept box, a checked one, or the best.
 * @type {(boxes: Box[], numbers: number[]) => Box[]} `numbers` has each class's new number.
 */
function dropCopies(boxes, numbers) {
  const ranked = boxes.toSorted(
    (a, b) => +b.present - +a.present || +!!b.checked - +!!a.checked || b.score - a.score,
  );
  /** @type {(box: Box, other: Box) => boolean} */
  const isCopy = (box, other) =>
    box.object !== other.object &&
    numbers[box.object] === numbers[other.object] &&
    iou(box.xyxy, other.xyxy) > (box.checked ? COPY_IOU : SAME_IOU);
  return ranked.filter((box, n) => !ranked.slice(0, n).some((better) => isCopy(box, better)));
}
