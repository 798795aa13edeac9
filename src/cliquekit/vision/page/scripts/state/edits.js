/**
 * Apply edits to a result. No record is changed in place.
 *
 * An edit says which boxes to remove and add by their values, and not by index. So it can also be
 * applied after another tab's edits.
 */

import { cutBoxes, setCut } from "page/state/cuts.js";
import { COPY_IOU, SAME_IOU, iou, normaliseCorners } from "page/state/geometry.js";
import { changeRegions, isInDoneRegion } from "page/state/regions.js";

/**
 * Return a box as edits hold it: with its class's name instead of its number.
 * @type {(box: Box, result: Result) => NamedBox}
 */
export const toNamedBox = ({ object, ...rest }, result) => ({
  ...rest,
  name: result.names[object],
});

/**
 * Return the string by which an edit recognises a box: its corners, marks and class.
 * @param {NamedBox} box
 */
const makeMatchKey = ({ name, xyxy, present, checked }) =>
  `${xyxy} ${present} ${!!checked} ${name}`;

/**
 * Hash an image's boxes: their order, classes, corners and marks.
 * @type {(result: Result, image: LabelledImage) => number}
 */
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
 * Return the step of an edit that removes and adds these boxes in the image at index `place`.
 * @param {Result} result
 * @param {number} place
 * @param {Box[]} remove
 * @param {NamedBox[]} add
 * @returns {BoxStep}
 */
export function makeBoxStep(result, place, remove, add) {
  const { path, frame, pixel_hash, content } = result.images[place];
  const image = { place, path, frame, hash: pixel_hash ?? content };
  return { kind: "boxes", image, remove: remove.map((box) => toNamedBox(box, result)), add };
}

/** @type {(box: Box, other: Box) => boolean} */
export const hasSameClassAndCorners = (box, other) =>
  box.object === other.object && `${box.xyxy}` === `${other.xyxy}`;

/**
 * Return a step like that of `makeBoxStep`, which also turns the `replaced` boxes into
 * alternatives. They can then be picked again, but no cut brings them back beside the box that
 * replaced them.
 * @type {(result: Result, place: number, replaced: Box[], remove: Box[], add: NamedBox[]) => BoxStep}
 */
export function replaceBoxes(result, place, replaced, remove, add) {
  const step = makeBoxStep(result, place, [...replaced, ...remove], add);
  if (!replaced.length) return step;
  const spare = replaced.map(({ checked, track, track_checked, ...box }) => box);
  const others = result.images[place].alternatives.filter(
    (alternative) => !replaced.some((box) => hasSameClassAndCorners(box, alternative)),
  );
  const alternatives = [...others, ...spare].map((box) => toNamedBox(box, result));
  return { ...step, alternatives: alternatives.map((box) => ({ ...box, present: false })) };
}

/**
 * Return the current index of the image that a step is for, or -1 if it is no longer listed.
 *
 * The image is matched by its hash, or else by its path, since either may have changed.
 * @type {(result: Result, step: Pick<BoxStep, "image">) => number}
 */
export function findPlace({ images }, { image: { place, path, frame, hash } }) {
  /** @type {(image: LabelledImage) => boolean} */
  const hasSameContent = (image) =>
    image?.frame === frame &&
    (hash ? [image.pixel_hash, image.content].includes(hash) : image.path === path);
  const isSameImage = (/** @type {LabelledImage} */ image) =>
    hasSameContent(image) && image.path === path;
  if (isSameImage(images[place])) return place;
  // The photo may also have changed since. The edit then marks it for checking.
  const hasChanged = (/** @type {LabelledImage} */ image) =>
    image.path === path && image.frame === frame;
  return (
    [isSameImage, hasSameContent, hasChanged]
      .map((fits) => images.findIndex(fits))
      .find((n) => n >= 0) ?? -1
  );
}

/**
 * List the names of the classes that were added after an image was marked done, and that nobody has
 * boxed in it since.
 * @type {(result: Result, image: LabelledImage) => string[]}
 */
export function listOpenClasses({ names }, { done_for, boxes }) {
  if (!done_for) return [];
  const isBoxed = (/** @type {number} */ number) =>
    boxes.some((box) => box.object === number && box.checked);
  return names.filter((_, number) => !(done_for.includes(number) || isBoxed(number)));
}

/**
 * Return a shallow copy of a result, which `applyStep` may change.
 * @type {(result: Result) => Result}
 */
export const startDraft = (result) => ({ ...result, images: [...result.images] });

/**
 * Return a new result with the edit applied.
 * @type {(result: Result, edit: Edit) => Result}
 */
export function applyEdit(result, edit) {
  const draft = startDraft(result);
  edit.forEach((step) => applyStep(draft, step));
  return draft;
}

/**
 * Apply one step of an edit to a draft, in place.
 * @type {(draft: Result, step: Step) => void}
 */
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

/**
 * Add a class to the draft. With `former`, it gets its old number back, and its old id if free.
 * @type {(draft: Result, name: string, former?: FormerClass) => void}
 */
function addClass(draft, name, former) {
  const ids = draft.classes.map(({ id }) => id);
  const isFree = former && !ids.includes(former.category.id);
  const category = isFree ? former.category : { id: Math.max(-1, ...ids) + 1, name };
  renumberClasses(draft, draft.classes.toSpliced(former?.number ?? ids.length, 0, category));
}

/**
 * Set a class's cut in the draft, and switch the boxes that follow the cut on or off.
 * @type {(draft: Result, number: number, step: CutStep) => void}
 */
function applyCut(draft, number, { cut, keepsBoxes }) {
  draft.settings = { ...draft.settings, cuts: setCut(draft.settings.cuts, number, cut) };
  if (keepsBoxes || cut === null) return;
  draft.images = draft.images.map((image) => {
    const boxes = cutBoxes(image, number, cut);
    if (!boxes) return image;
    const cuts = image.cuts && setCut(image.cuts, number, cut);
    return { ...withSortedBoxes(image, boxes), ...(cuts && { cuts }) };
  });
}

/**
 * Apply a step's changes to one image of the draft: its boxes, marks, regions and findings.
 *
 * If the photo has changed since the edit, the image is marked for checking, and not as done.
 * @type {(draft: Result, step: BoxStep) => void}
 */
function applyBoxStep(draft, step) {
  const place = findPlace(draft, step);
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
  const regions = (step.regions?.add ?? []).map((entry) => ({
    xyxy: entry.xyxy,
    done_for: numberClasses(entry.doneFor),
  }));
  // A detector may have added boxes to what the person has marked done. They never saw those
  // boxes, so those are dropped.
  const isSettled = (/** @type {Box} */ box) =>
    (step.done && doneFor?.includes(box.object)) || isInDoneRegion({ done_regions: regions }, box);

  const boxes = [...image.boxes, ...added];
  const changed =
    step.exact && step.exact.hash === hashBoxes(draft, image)
      ? withBoxesAsGiven(
          image,
          step.exact.order.map((n) => boxes[n]),
        )
      : withSortedBoxes(image, [
          ...listStayingBoxes(draft, image, step, added, isSettled),
          ...added,
        ]);
  Object.assign(changed, step.set);
  if (step.alternatives) changed.alternatives = numberBoxes(step.alternatives);
  if (step.searchedFor) changed.searched_for = numberClasses(step.searchedFor);
  if (step.cuts) changed.cuts = draft.names.map((name) => new Map(step.cuts).get(name) ?? null);
  if (step.finding)
    changed.findings &&= changed.findings.map((entry, index) =>
      index === step.finding?.index && entry.kind === step.finding.kind
        ? { ...entry, state: step.finding.state }
        : entry,
    );
  const { hash } = step.image;
  const isSamePhoto = !hash || [image.pixel_hash, image.content].includes(hash);
  if (!isSamePhoto) {
    changed.needs_check = true;
  } else if (step.done !== undefined) {
    // It is not done if a model has found a class there that was added after this edit.
    changed.done = step.done && !changed.boxes.some(isUnchecked);
    changed.done_for = doneFor;
  }
  if (step.regions && isSamePhoto)
    changed.done_regions = changeRegions(image.done_regions, step.regions.remove, regions);
  draft.images[place] = changed;
}

/** @param {Box} box */
const isUnchecked = (box) => box.present && !box.checked;

/**
 * Clip a box to its image, and drop a mask of another size. The photo may have been replaced since
 * the edit was made.
 * @type {(box: Box, image: LabelledImage) => Box}
 */
function fitBox(box, image) {
  const { mask, xyxy } = box;
  if (mask && `${mask.size}` !== `${[image.height, image.width]}`)
    return fitBox({ ...box, mask: undefined }, image);
  const fits = xyxy[2] <= image.width && xyxy[3] <= image.height;
  return fits ? box : { ...box, xyxy: normaliseCorners(xyxy, image) };
}

/**
 * List the image's boxes that remain after a step, apart from those that it adds.
 *
 * A detector may have relabelled the image since the person saw it. So unchecked boxes are also
 * dropped where the step marks their area as done (`isSettled`), or adds a box on the same thing.
 * @type {(result: Result, image: LabelledImage, step: BoxStep, added: Box[], isSettled: (box: Box) => boolean) => Box[]}
 */
function listStayingBoxes(result, image, step, added, isSettled) {
  const gone = new Set([...step.remove, ...step.add].map(makeMatchKey));
  const lefts = new Set([...step.remove, ...step.add].map(({ xyxy }) => xyxy[0])); // for speed
  const isGone = (/** @type {Box} */ box) =>
    lefts.has(box.xyxy[0]) && gone.has(makeMatchKey(toNamedBox(box, result)));
  const staying = image.boxes.filter(
    (box) => !(isGone(box) || (isUnchecked(box) && isSettled(box))),
  );
  const wasRelabelled = image.boxes.length - staying.length < step.remove.length;
  // An unchecked box is added only by an undo. It replaces the model's newer box on that thing.
  /** @type {(box: Box, other: Box) => boolean} */
  const givesWay = (box, other) =>
    (wasRelabelled || (isUnchecked(other) && box.present && other.object === box.object)) &&
    iou(box.xyxy, other.xyxy) > SAME_IOU;
  if (!(wasRelabelled || added.some(isUnchecked))) return staying;
  return staying.filter((box) => box.checked || !added.some((other) => givesWay(box, other)));
}

/**
 * Return the image with these boxes, sorted by class, then present first, then best first.
 * @type {(image: LabelledImage, boxes: Box[]) => LabelledImage}
 */
function withSortedBoxes(image, boxes) {
  const sorted = boxes.toSorted(
    (a, b) => a.object - b.object || +b.present - +a.present || b.score - a.score,
  );
  return withBoxesAsGiven(image, sorted);
}

/**
 * Return the image with these boxes in this order, and with its `reviewed` mark updated.
 * @type {(image: LabelledImage, boxes: Box[]) => LabelledImage}
 */
function withBoxesAsGiven(image, boxes) {
  const [hadChecked, hasChecked] = [image.boxes, boxes].map((list) =>
    list.some((box) => box.checked),
  );
  return {
    ...image,
    boxes,
    reviewed: hasChecked || (image.reviewed && !hadChecked),
    checksum: null,
  };
}

/**
 * Replace the draft's list of classes, and renumber everything that refers to a class.
 *
 * The boxes of a class that is no longer listed are removed, unless `toNewName` merges it into one
 * that is.
 * @param {Result} draft
 * @param {Category[]} classes
 * @param {(name: string) => string} toNewName
 */
function renumberClasses(draft, classes, toNewName = (name) => name) {
  const [before, names] = [draft.names, classes.map(({ name }) => name)];
  const numbers = before.map((name) => names.indexOf(toNewName(name)));
  Object.assign(draft, { names, classes });
  if (numbers.every((number, n) => number === n)) return;
  const isMerged = (/** @type {Box} */ { object }) => toNewName(before[object]) !== before[object];
  /** @param {Box[]} boxes */
  const renumberBoxes = (boxes) =>
    boxes.map((box) => ({ ...box, object: numbers[box.object] })).filter((box) => box.object >= 0);
  /** @param {{ cuts?: Cuts }} holder */
  const reorderCuts = ({ cuts }) =>
    cuts?.length ? { cuts: names.map((name) => cuts[before.indexOf(name)] ?? null) } : {};
  /** @param {number[]} list Of classes. */
  const renumberList = (list) => [...new Set(list.map((n) => numbers[n]).filter((n) => n >= 0))];
  draft.settings = { ...draft.settings, ...reorderCuts(draft.settings) };
  draft.images = draft.images.map((image) => ({
    ...(image.boxes.some(isMerged)
      ? withSortedBoxes(image, renumberBoxes(dropCopies(image.boxes, numbers)))
      : withBoxesAsGiven(image, renumberBoxes(image.boxes))),
    alternatives: renumberBoxes(image.alternatives),
    searched_for: renumberList(image.searched_for),
    done_for: image.done_for && renumberList(image.done_for),
    done_regions: image.done_regions?.map((region) => ({
      ...region,
      done_for: renumberList(region.done_for),
    })),
    ...reorderCuts(image),
  }));
}

/**
 * Drop the boxes that merging two classes would make duplicates.
 *
 * `numbers` has each class's new number. Of two boxes on one object, a present one is preferred,
 * then a checked one, then the better score.
 * @type {(boxes: Box[], numbers: number[]) => Box[]}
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
