import assert from "node:assert/strict";
import { test } from "node:test";

import { markRegionDone, moveCuts, reopenRegions } from "page/state/actions.js";
import { applyEdit } from "page/state/edits.js";

import { LEFT, RIGHT, box, listKept, openStore } from "./results.js";

const HALF = [0, 0, 45, 100];

test("a done region confirms its own boxes, and no cut changes what it holds", () => {
  const under = box([2, 60, 30, 90], 0.2, { present: false });
  const store = openStore([{ boxes: [box(LEFT, 0.5), box(RIGHT, 0.5), under] }]);
  store.edit(markRegionDone(store.result, 0, HALF));
  for (const cut of [0.1, 0.9]) store.edit(moveCuts(["cat"], cut));
  assert.deepEqual(listKept(store), [`cat ${LEFT}`]);
  store.edit(reopenRegions(store.result, 0, [HALF]));
  store.edit(moveCuts(["cat"], 0.1));
  assert.equal(listKept(store).length, 3);
});

test("a box that a detector added meanwhile does not come into a done region", () => {
  const edit = markRegionDone(openStore([{ boxes: [] }]).result, 0, HALF);
  const relabelled = openStore([{ boxes: [box(LEFT), box(RIGHT)] }]).result;
  const [{ boxes }] = applyEdit(relabelled, edit).images;
  assert.deepEqual(
    boxes.map(({ xyxy }) => xyxy),
    [RIGHT],
  );
});

test("a region replaces those that it covers", () => {
  const store = openStore([{ boxes: [] }]);
  for (const xyxy of [LEFT, RIGHT, HALF]) store.edit(markRegionDone(store.result, 0, xyxy));
  assert.deepEqual(
    store.result.images[0].done_regions.map(({ xyxy }) => xyxy),
    [HALF, RIGHT],
  );
});
