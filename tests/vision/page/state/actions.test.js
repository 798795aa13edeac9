import assert from "node:assert/strict";
import { test } from "node:test";

import {
  changeBoxes,
  deleteBoxes,
  drawBox,
  markDone,
  pickBox,
  setMask,
} from "page/state/actions.js";
import { interpretClick } from "page/state/clicking.js";
import { clipMask, toSvgPath } from "page/state/masks.js";

import { LEFT, LOW, RIGHT, absent, box, findBox, listKept, openStore } from "./results.js";

const NEAR_LEFT = [2, 2, 32, 32];
const pick = (store, xyxy, adds) => store.edit(pickBox(store.result, findBox(store, xyxy), adds));

for (const all_instances of [true, false]) {
  for (const isDone of [true, false]) {
    test(`picks replace each other: all instances ${all_instances}, done ${isDone}`, () => {
      const image = { boxes: [box(LEFT)], alternatives: [absent(RIGHT), absent(LOW)] };
      const store = openStore([image], { settings: { all_instances } });
      store.edit(markDone(store.result, 0, isDone));
      for (const xyxy of [RIGHT, LOW, LEFT, LOW]) {
        pick(store, xyxy);
        assert.deepEqual(listKept(store), [`cat ${xyxy}`]);
      }
      assert.equal(store.result.images[0].done, isDone);
    });
  }
}

test("a missed object is added, and so is an alternative with Shift", () => {
  const store = openStore([{ boxes: [box(LEFT), absent(RIGHT)], alternatives: [absent(LOW)] }]);
  pick(store, LOW, true);
  pick(store, RIGHT);
  assert.equal(listKept(store).length, 3);
});

test("in a crowd, a pick replaces the box on the same thing, and then that pick", () => {
  const alternatives = [absent(NEAR_LEFT), absent([0, 0, 20, 20])];
  const store = openStore([{ boxes: [box(LEFT), box(RIGHT)], alternatives }]);
  for (const { xyxy } of alternatives) {
    pick(store, xyxy);
    assert.deepEqual(listKept(store), [`cat ${xyxy}`, `cat ${RIGHT}`]);
  }
});

test("a pick spares a person's box elsewhere, and a group of checked boxes", () => {
  const drawn = [LEFT, RIGHT].map((xyxy) => box(xyxy, 1, { checked: true, author: "person" }));
  const alternatives = [absent(LOW), absent([0, 0, 100, 40])];
  const store = openStore([{ boxes: drawn, alternatives }], { settings: { all_instances: false } });
  for (const { xyxy } of alternatives) {
    pick(store, xyxy);
    assert.deepEqual(listKept(store), [xyxy, LEFT, RIGHT].map((each) => `cat ${each}`).sort());
  }
});

test("drawing over a box replaces it, unless it is checked and may be a neighbour", () => {
  const store = openStore([{ boxes: [box(LEFT)] }]);
  store.edit(drawBox(store.result, 0, NEAR_LEFT, "dog"));
  store.edit(drawBox(store.result, 0, [2, 2, 33, 33], "dog"));
  assert.deepEqual(listKept(store), ["dog 2,2,33,33"]);
  store.edit(drawBox(store.result, 0, [9, 2, 40, 33], "dog"));
  assert.equal(listKept(store).length, 2);
});

test("a click on an object that has a checked box finds that box, at any of its sizes", () => {
  const store = openStore([{ boxes: [box(LEFT, 1, { checked: true })] }]);
  const click = { place: 0, point: [9, 9], name: "cat" };
  for (const found of [[NEAR_LEFT], [[5, 5, 12, 12]], [[0, 0, 100, 100], NEAR_LEFT]])
    assert.deepEqual(interpretClick(store.result, click, found).existing.xyxy, LEFT);
  assert.ok(interpretClick(store.result, { ...click, name: "dog" }, [NEAR_LEFT]).existing);
  assert.ok(!interpretClick(store.result, { ...click, adds: true }, [[5, 5, 12, 12]]).existing);
});

test("further clicks never give a size that another box has", () => {
  const store = openStore([{ boxes: [box(RIGHT, 1, { checked: true, object: 1 })] }]);
  const click = { place: 0, point: [61, 9], name: "cat" };
  const { sizes } = interpretClick(store.result, click, [[60, 5, 70, 15], RIGHT]);
  assert.deepEqual(sizes, [[60, 5, 70, 15]]);
});

test("undoing a second copy of a box leaves the first", () => {
  const store = openStore([{}]);
  for (const xyxy of [LEFT, RIGHT, LEFT]) store.edit(drawBox(store.result, 0, xyxy, "cat"));
  store.undo();
  assert.ok(listKept(store).includes(`cat ${LEFT}`));
});

test("after a merge is undone, candidates have their old class", () => {
  const image = { boxes: [absent(LEFT)], alternatives: [absent(RIGHT)], searched_for: [0] };
  const store = openStore([image]);
  store.edit([{ kind: "rename class", name: "cat", to: "dog" }]);
  store.undo();
  pick(store, RIGHT);
  pick(store, LEFT);
  assert.deepEqual(listKept(store), [`cat ${LEFT}`, `cat ${RIGHT}`]);
});

test("a merge leaves one box on each object", () => {
  const boxes = [
    box(LEFT),
    box(NEAR_LEFT, 0.9, { object: 1 }),
    box(RIGHT),
    absent(RIGHT, 0.2, { object: 1 }),
  ];
  const store = openStore([{ boxes }]);
  store.edit([{ kind: "rename class", name: "dog", to: "cat" }]);
  assert.deepEqual(store.result.images[0].boxes, [box(NEAR_LEFT, 0.9), box(RIGHT)]);
});

test("asking for one instance of a class says nothing of the others", () => {
  const boxes = [box(LEFT, 0.9, { checked: true }), absent(RIGHT)];
  const store = openStore([{ boxes }], { settings: { all_instances: false, discovered_id: 1 } });
  pick(store, RIGHT);
  assert.equal(listKept(store).length, 2);
});

test("a model's deleted box is rejected, and a person's goes", () => {
  const store = openStore([{ boxes: [box(LEFT)] }]);
  store.edit(drawBox(store.result, 0, RIGHT, "cat"));
  store.edit(deleteBoxes(store.result, [findBox(store, LEFT), findBox(store, RIGHT)]));
  assert.deepEqual(store.result.images[0].boxes, [absent(LEFT, 0.8, { checked: true })]);
});

// Rows 10 to 29 of columns 10 to 29, and the same cut to rows 10 to 19, as pycocotools writes them.
const SQUARE = { size: [100, 100], counts: "bo0d0`20000000000000000000000000000000000000^j6" };
const TOP_HALF = { size: [100, 100], counts: "bo0:j20000000000000000000000000000000000000^j6" };

test("a mask is cut to a box", () => {
  assert.deepEqual(clipMask(SQUARE, [0, 0, 100, 100]), SQUARE);
  assert.deepEqual(clipMask(SQUARE, [0, 0, 100, 19.5]), TOP_HALF);
  assert.equal(toSvgPath(clipMask(SQUARE, [29, 25, 100, 100])), "M29 25h1V30h-1z");
  assert.equal(clipMask(SQUARE, RIGHT), undefined);
});

test("a person's mask outlasts a change of its box, and a model's does not", () => {
  const store = openStore([{ boxes: [box(LEFT, 0.8, { mask: SQUARE })] }]);
  const resize = () => {
    store.edit(changeBoxes(store.result, [findBox(store, LEFT)], { xyxy: [0, 0, 30, 20] }));
    return store.result.images[0].boxes[0];
  };
  assert.equal(resize().mask, undefined);
  store.undo();
  store.edit(setMask(store.result, findBox(store, LEFT), SQUARE, LEFT));
  const { mask, mask_checked } = resize();
  assert.deepEqual([mask, mask_checked], [TOP_HALF, true]);
});

test("a drawn box spares a model's box of a class that the person has boxed under it before", () => {
  const [horse, rider] = [LEFT, [0, 0, 30, 20]];
  const labelled = [box(horse, 1, { checked: true }), box(rider, 1, { checked: true, object: 1 })];
  for (const boxes of [labelled, []]) {
    const store = openStore([{ boxes: [box(horse)] }, { boxes }], { names: ["horse", "rider"] });
    store.edit(drawBox(store.result, 0, rider, "rider"));
    assert.equal(listKept(store).length, boxes.length ? 2 : 1);
  }
});
