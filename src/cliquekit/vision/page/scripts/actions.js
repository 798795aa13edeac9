/** The edits for what a person does to boxes. Each marks those that it leaves as `checked`. */

import { boxStep, named } from "page/edits.js";
import { ios } from "page/geometry.js";

const MOSTLY = 0.7; // of the smaller box

/** @type {(result: Result, place: number, xyxy: number[], name: string) => Edit} */
export function drawing(result, place, xyxy, name) {
  /** @type {NamedBox} */
  const box = { name, xyxy, score: 1, present: true, checked: true, author: "person" };
  const step = boxStep(result, place, [], [box]);
  return result.names.includes(name) ? [step] : [{ kind: "add class", name }, step];
}

/** @type {(result: Result, boxes: Placed[], change?: Partial<NamedBox>) => Edit} */
export const changing = (result, boxes, change = {}) =>
  replacing(result, boxes, ({ mask, ...box }) => [
    // The server makes a new mask for new corners.
    { ...box, mask: change.xyxy ? undefined : mask, present: true, checked: true, ...change },
  ]);

/**
 * A machine's box stays as a rejected one, to learn from. A slip of the hand teaches nothing.
 * @type {(result: Result, boxes: Placed[]) => Edit}
 */
export const deleting = (result, boxes) =>
  replacing(result, boxes, (box) =>
    box.author === "person" ? [] : [{ ...box, present: false, checked: true }],
  );

/**
 * For boxes that nobody has looked at, so they stay unchecked.
 * @type {(result: Result, boxes: Placed[]) => Edit}
 */
export const switchingOff = (result, boxes) =>
  replacing(result, boxes, (box) => [{ ...box, present: false }]);

/**
 * The picked box replaces the model's box on the same thing or, with one instance an image, any.
 * @type {(result: Result, picked: Placed) => Edit}
 */
export function picking(result, { place, box }) {
  const { boxes } = result.images[place];
  const isOusted = (/** @type {Box} */ each) =>
    each.object === box.object &&
    each.present &&
    !each.checked &&
    (!result.settings.all_instances || ios(each.xyxy, box.xyxy) > MOSTLY);
  const ousted = boxes.filter(isOusted).map((each) => ({ place, box: each }));
  const add = [{ ...named(box, result), present: true, checked: true }];
  const remove = boxes.filter((each) => each === box);
  return [...switchingOff(result, ousted), boxStep(result, place, remove, add)];
}

/** @type {(result: Result, place: number, done: boolean) => Edit} */
export function marking(result, place, done) {
  const unchecked = result.images[place].boxes.filter((box) => done && box.present && !box.checked);
  const add = unchecked.map((box) => ({ ...named(box, result), checked: true }));
  return [
    { ...boxStep(result, place, unchecked, add), done, doneFor: done ? result.names : undefined },
  ];
}

/** @type {(result: Result, boxes: Placed[], heirsOf: (box: NamedBox) => NamedBox[]) => Edit} */
function replacing(result, boxes, heirsOf) {
  return [...Map.groupBy(boxes, ({ place }) => place)].map(([place, own]) => {
    const remove = own.map(({ box }) => box);
    return boxStep(
      result,
      place,
      remove,
      remove.flatMap((box) => heirsOf(named(box, result))),
    );
  });
}
