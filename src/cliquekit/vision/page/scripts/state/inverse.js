/**
 * Build the edit that undoes another.
 *
 * It is made from the difference between the result before and after, so it restores whatever the
 * edit did. Like any edit, it names boxes by value, so it leaves another tab's work alone.
 */

import {
  applyStep,
  findPlace,
  hashBoxes,
  makeBoxStep,
  startDraft,
  toNamedBox,
} from "page/state/edits.js";

const MARKS = /** @type {const} */ (["split", "left_out", "findings"]);

/**
 * Return the edit that undoes `edit`. `result` is the state before `edit` is applied.
 * @type {(result: Result, edit: Edit) => Edit}
 */
export function invertEdit(result, edit) {
  const draft = startDraft(result);
  const inverses = edit.map((step) =>
    step.kind === "boxes" ? invertBoxStep(draft, step) : invertClassStep(draft, step),
  );
  return inverses.reverse().flat();
}

/**
 * Apply a step for one image to the draft, and return the edit that undoes it.
 * @type {(draft: Result, step: BoxStep) => Edit}
 */
function invertBoxStep(draft, step) {
  const place = findPlace(draft, step);
  const before = draft.images[place];
  applyStep(draft, step);
  return place < 0 ? [] : restoreImage(draft, place, before);
}

/**
 * Apply a step that changes a class or its cut to the draft, and return the edit that undoes it.
 * @type {(draft: Result, step: Exclude<Step, BoxStep>) => Edit}
 */
function invertClassStep(draft, step) {
  const before = startDraft(draft);
  applyStep(draft, step);
  const { name } = step;
  const number = before.names.indexOf(name);
  if (number < 0)
    return step.kind === "add class" ? [{ kind: "remove class", name, ifUnused: true }] : [];
  if (step.kind === "rename class" && !before.names.includes(step.to))
    return [{ kind: "rename class", name: step.to, to: name }];

  /** @type {Edit} */
  const steps = [{ kind: "add class", name, former: { number, category: before.classes[number] } }];
  const cut = before.settings.cuts?.[number] ?? null;
  if (cut !== null || step.kind === "cut") steps.push({ kind: "cut", name, cut, keepsBoxes: true });
  const restored = startDraft(draft);
  steps.forEach((undoStep) => applyStep(restored, undoStep));
  return steps.concat(before.images.flatMap((image, n) => restoreImage(restored, n, image)));
}

/**
 * Return a list with the step that turns the image at index `place` into `wanted`, or an empty list
 * if the two are alike.
 * @type {(result: Result, place: number, wanted: LabelledImage) => BoxStep[]}
 */
function restoreImage(result, place, wanted) {
  const image = result.images[place];
  if (image === wanted) return [];
  const nameAll = (/** @type {Box[]} */ boxes) => boxes.map((box) => toNamedBox(box, result));
  const { order, remove, add } = compareBoxes(image.boxes, wanted.boxes);
  const differs = (/** @type {keyof LabelledImage} */ key) =>
    image[key] !== wanted[key] && JSON.stringify(image[key]) !== JSON.stringify(wanted[key]);

  /** @type {Partial<BoxStep>} */
  const changes = {};
  if (differs("done") || differs("done_for")) {
    changes.done = wanted.done;
    changes.doneFor = wanted.done_for?.map((number) => result.names[number]);
  }
  if (differs("done_regions")) changes.regions = compareRegions(result, image, wanted);
  if (differs("alternatives")) changes.alternatives = nameAll(wanted.alternatives);
  if (differs("searched_for"))
    changes.searchedFor = wanted.searched_for.map((number) => result.names[number]);
  if (differs("cuts"))
    changes.cuts = result.names.map((name, n) => [name, wanted.cuts?.[n] ?? null]);
  for (const key of MARKS.filter(differs))
    changes.set = { ...changes.set, [key]: wanted[key] ?? (key === "left_out" ? false : null) };

  const hasSameBoxes = !remove.length && !add.length && order.every((from, to) => from === to);
  if (hasSameBoxes && !Object.keys(changes).length && !differs("reviewed")) return [];
  // `reviewed` follows from the checked boxes, unless a program has set it without checking any.
  if ([image, wanted].some(({ reviewed, boxes }) => reviewed && !boxes.some((box) => box.checked)))
    changes.set = { ...changes.set, reviewed: wanted.reviewed };
  const exact = { hash: hashBoxes(result, image), order };
  return [{ ...makeBoxStep(result, place, remove, nameAll(add)), exact, ...changes }];
}

/**
 * Return the done regions to remove and to add, to turn one image's into another's.
 * @type {(result: Result, image: LabelledImage, wanted: LabelledImage) => BoxStep["regions"]}
 */
function compareRegions({ names }, { done_regions: had = [] }, { done_regions: wanted = [] }) {
  /** @type {(regions: DoneRegion[], others: DoneRegion[]) => DoneRegion[]} */
  const without = (regions, others) =>
    regions.filter(
      (region) => !others.some((other) => JSON.stringify(other) === JSON.stringify(region)),
    );
  return {
    remove: without(had, wanted).map(({ xyxy }) => xyxy),
    add: without(wanted, had).map(({ xyxy, done_for }) => ({
      xyxy,
      doneFor: done_for.map((n) => names[n]),
    })),
  };
}

/**
 * Return the boxes to remove and to add, to turn `boxes` into `wanted`. `order` has each wanted
 * box's index in [...boxes, ...add].
 * @type {(boxes: Box[], wanted: Box[]) => { order: number[], remove: Box[], add: Box[] }}
 */
function compareBoxes(boxes, wanted) {
  // Most boxes are the same object in both lists, so they need not be serialised to be matched.
  const [isWanted, unchanged] = [new Set(wanted), new Map()];
  /** @type {Map<string, number[]>} */
  const places = new Map();
  boxes.forEach((box, n) => {
    if (isWanted.has(box)) unchanged.set(box, n);
    else places.set(serialiseBox(box), [...(places.get(serialiseBox(box)) ?? []), n]);
  });
  /** @type {Box[]} */
  const add = [];
  const order = wanted.map(
    (box) =>
      unchanged.get(box) ??
      places.get(serialiseBox(box))?.shift() ??
      boxes.length + add.push(box) - 1,
  );
  return { order, remove: [...places.values()].flat().map((n) => boxes[n]), add };
}

/** @param {Box} box */
const serialiseBox = ({ object, ...rest }) => `${object} ${JSON.stringify(rest)}`;
