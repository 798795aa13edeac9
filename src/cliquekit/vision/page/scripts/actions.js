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
 * The picked box replaces the model's box on the same thing. An alternative also replaces the only
 * box of its class, wherever that lies, and so does any box where one instance was asked for.
 * @type {(result: Result, picked: Placed) => Edit}
 */
export function picking(result, { place, box }) {
  const { boxes, alternatives } = result.images[place];
  const rivals = boxes.filter((each) => each.object === box.object && each.present);
  const replacesAny =
    !result.settings.all_instances || (alternatives.includes(box) && rivals.length === 1);
  const isOusted = (/** @type {Box} */ each) =>
    !each.checked && (replacesAny || ios(each.xyxy, box.xyxy) > MOSTLY);
  const ousted = rivals.filter(isOusted).map((each) => ({ place, box: each }));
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
