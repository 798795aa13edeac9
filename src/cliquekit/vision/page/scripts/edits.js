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
  const image = addressOf(result, place);
  return { kind: "boxes", image, remove: remove.map((box) => named(box, result)), add };
}

/** @type {(result: Result, place: number) => BoxStep["image"]} */
function addressOf({ images }, place) {
  const { path, frame, pixel_hash, content } = images[place];
  return { place, path, frame, hash: pixel_hash ?? content };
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
  const { names, classes } = draft;
  const others = classes.filter(({ name }) => name !== step.name);
  if (step.kind === "add class") {
    if (!names.includes(step.name)) addClass(draft, step.name, step.former);
  } else if (step.kind === "remove class") {
    if (!(step.ifUnused && boxesOfClass(draft, step.name).length)) renumber(draft, others);
  } else if (names.includes(step.to)) {
    renumber(draft, others, (name) => (name === step.name ? step.to : name));
  } else {
    draft.classes = classes.map((each) =>
      each.name === step.name ? { ...each, name: step.to } : each,
    );
    draft.names = draft.classes.map(({ name }) => name);
  }
}

/** @type {(draft: Result, name: string, former?: Former) => void} */
function addClass(draft, name, former) {
  const ids = draft.classes.map(({ id }) => id);
  const isFree = former && !ids.includes(former.category.id);
  const category = isFree ? former.category : { id: Math.max(-1, ...ids) + 1, name };
  renumber(draft, draft.classes.toSpliced(former?.number ?? ids.length, 0, category));
  for (const place of former?.doneIn.map((image) => placeOf(draft, { image })) ?? []) {
    const image = draft.images[place];
    if (!image?.done_for) continue;
    draft.images[place] = { ...image, done_for: [...image.done_for, draft.names.indexOf(name)] };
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
  const doneFor = step.doneFor?.map((name) => draft.names.indexOf(name)).filter((n) => n >= 0);
  const isUnchecked = (/** @type {Box} */ box) => box.present && !box.checked;
  if (step.done) kept = kept.filter((box) => !(isUnchecked(box) && doneFor?.includes(box.object)));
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
  const changed = { ...withBoxes(image, [...kept, ...added]), ...step.set };
  changed.findings &&= changed.findings.map((each, index) =>
    index === step.finding?.index && each.kind === step.finding.kind
      ? { ...each, state: step.finding.state }
      : each,
  );
  const hasChanged =
    step.image.hash && ![image.pixel_hash, image.content].includes(step.image.hash);
  if (hasChanged) {
    changed.needs_check = true;
  } else if (step.done !== undefined) {
    // A model may also have found a class that is newer than the mark.
    changed.done = step.done && !changed.boxes.some(isUnchecked);
    changed.done_for = doneFor;
  }
  draft.images[place] = changed;
}

/** @type {(image: LabelledImage, boxes: Box[]) => LabelledImage} */
function withBoxes(image, boxes) {
  const sorted = boxes.toSorted(
    (a, b) => a.object - b.object || +b.present - +a.present || b.score - a.score,
  );
  return { ...image, boxes: sorted, reviewed: boxes.some((box) => box.checked), checksum: null };
}

/**
 * Give the result these classes. The boxes of any other go.
 * @param {Result} draft
 * @param {Category[]} classes
 * @param {(name: string) => string} heirOf
 */
function renumber(draft, classes, heirOf = (name) => name) {
  const [before, names] = [draft.names, classes.map(({ name }) => name)];
  const numbers = before.map((name) => names.indexOf(heirOf(name)));
  Object.assign(draft, { names, classes });
  if (numbers.every((number, n) => number === n)) return;
  /** @param {Box[]} boxes */
  const moved = (boxes) =>
    boxes.map((box) => ({ ...box, object: numbers[box.object] })).filter((box) => box.object >= 0);
  /** @param {{ cuts?: (number | null)[] }} holder */
  const cutsOf = ({ cuts }) =>
    cuts?.length ? { cuts: names.map((name) => cuts[before.indexOf(name)] ?? null) } : {};
  /** @param {number[]} list Of classes. */
  const listed = (list) => [...new Set(list.map((n) => numbers[n]).filter((n) => n >= 0))];
  draft.settings = { ...draft.settings, ...cutsOf(draft.settings) };
  draft.images = draft.images.map((image) => ({
    ...withBoxes(image, moved(image.boxes)),
    alternatives: moved(image.alternatives),
    searched_for: listed(image.searched_for),
    done_for: image.done_for && listed(image.done_for),
    ...cutsOf(image),
  }));
}

/** @type {(result: Result, step: Step) => Edit} */
function inverseOfStep(result, step) {
  if (step.kind === "boxes") {
    const image = result.images[placeOf(result, step)];
    const undoing = { ...step, remove: step.add, add: step.remove };
    if (!image) return [];
    if (step.done !== undefined) {
      undoing.done = image.done;
      undoing.doneFor = image.done_for?.map((number) => result.names[number]);
    }
    if (step.set) undoing.set = { split: image.split ?? null, left_out: !!image.left_out };
    if (step.finding)
      undoing.finding = { ...step.finding, state: image.findings?.[step.finding.index]?.state };
    return [undoing];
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
  const number = result.names.indexOf(name);
  const doneIn = result.images.flatMap((image, place) =>
    image.done_for?.includes(number) ? [addressOf(result, place)] : [],
  );
  const former = number < 0 ? undefined : { number, category: result.classes[number], doneIn };
  return [{ kind: "add class", name, former }, ...restoring];
}

/** @type {(result: Result, name: string) => { place: number, boxes: Box[] }[]} */
function boxesOfClass({ names, images }, name) {
  return images.flatMap((image, place) => {
    const boxes = image.boxes.filter((box) => names[box.object] === name);
    return boxes.length ? [{ place, boxes }] : [];
  });
}
