import assert from "node:assert/strict";
import { test } from "node:test";

import { deleteBoxes, drawBox, markDone, moveCuts, pickBox } from "page/state/actions.js";
import { findBestCandidate } from "page/state/cuts.js";
import { countExported } from "page/state/exporting.js";

import { LEFT, LOW, RIGHT, absent, box, findBox, listKept, openStore } from "./results.js";

test("a cut moves both ways, for its own class", () => {
  const boxes = [box(LEFT, 0.6), absent(RIGHT, 0.2), box(LOW, 0.4, { object: 1 })];
  const store = openStore([{ boxes }]);
  for (const [cut, nKept] of [
    [0.61, 1],
    [0.6, 2],
    [0.1, 3],
    [1, 1],
    [0.5, 2],
  ]) {
    store.edit(moveCuts(["cat"], cut));
    assert.equal(listKept(store).length, nKept);
    assert.deepEqual(store.result.settings.cuts, [cut]);
  }
  assert.equal(store.result.images[0].reviewed, false);
});

test("no cut overrules a person", () => {
  const image = () => ({
    boxes: [box(LEFT, 0.6), absent(RIGHT, 0.2)],
    alternatives: [absent(LOW)],
  });
  const store = openStore([image(), image(), image(), image()]);
  store.edit(markDone(store.result, 0, true));
  store.edit(deleteBoxes(store.result, [findBox(store, LEFT, 1)]));
  store.edit(drawBox(store.result, 2, [61, 1, 91, 31], "dog"));
  store.edit(pickBox(store.result, findBox(store, LOW, 3)));
  const listAll = () => [0, 1, 2, 3].map((place) => listKept(store, place));
  store.edit(moveCuts(["cat", "dog"], 1));
  assert.deepEqual(listAll(), [[`cat ${LEFT}`], [], ["dog 61,1,91,31"], [`cat ${LOW}`]]);
  store.edit(moveCuts(["cat", "dog"], 0));
  assert.deepEqual(listAll(), [
    [`cat ${LEFT}`],
    [`cat ${RIGHT}`],
    [`cat ${LEFT}`, "dog 61,1,91,31"],
    [`cat ${LOW}`, `cat ${RIGHT}`],
  ]);
});

test("a preview is shown, but neither saved nor undone", () => {
  const store = openStore([{ boxes: [box(LEFT, 0.6)] }]);
  store.preview(moveCuts(["cat"], 0.9));
  assert.deepEqual([listKept(store), store.outbox.entries, store.undos], [[], [], []]);
  assert.ok(store.edited.images[0].boxes[0].present);
  store.preview([]);
  assert.equal(listKept(store).length, 1);
});

test("the count of an export follows the cut and the marks", () => {
  const store = openStore([
    { boxes: [box(LEFT, 0.9), box(RIGHT, 0.5)] },
    { boxes: [box(LEFT, 0.5)] },
    { boxes: [box(LEFT, 0.9)], left_out: true },
    { done: true, done_for: [0, 1] },
    { done: true, done_for: [0] },
  ]);
  assert.deepEqual(countExported(store.result), { nImages: 3, nBoxes: 3 });
  store.edit(moveCuts(["cat"], 0.6));
  assert.deepEqual(countExported(store.result, { backgrounds: false }), { nImages: 1, nBoxes: 1 });
  assert.deepEqual(countExported(store.result, { onlyDone: true }), { nImages: 1, nBoxes: 0 });
});

test("an image without a box has a best candidate, until a person has worked on it", () => {
  const store = openStore([{ boxes: [absent(LEFT, 0.2), absent(RIGHT, 0.3)] }]);
  assert.deepEqual(findBestCandidate(store.result.images[0]).xyxy, RIGHT);
  store.edit(markDone(store.result, 0, true));
  assert.equal(findBestCandidate(store.result.images[0]), undefined);
});
