import assert from "node:assert/strict";
import { test } from "node:test";

import * as actions from "page/state/actions.js";
import { applyEdit } from "page/state/edits.js";
import { judgeFinding, listOpenFindings } from "page/state/fixes.js";
import { fillGap, findGap } from "page/state/tracks.js";

import { LEFT, RIGHT, box, listKept, openStore } from "./results.js";

const [N_SEEDS, N_STEPS] = [100, 40];
const NAMES = ["cat", "dog", "fox", "owl"];
const FULL_MASK = { size: [100, 100], counts: "0`h9" };

/** Few different corners and scores, so that copies, overlaps and ties are common. */
function makeDice(seed) {
  const below = (n) => (((seed = (Math.imul(seed, 1103515245) + 12345) >>> 0) / 2 ** 32) * n) | 0;
  const one = (items) => items[below(items.length)];
  const some = (most, make) => Array.from({ length: below(most + 1) }, make);
  const corners = () => {
    const [x, y, side] = [one([0, 4, 40]), one([0, 50]), one([30, 34])];
    return [x, y, x + side, y + side];
  };
  return { below, one, some, corners };
}

function openRandomStore({ below, one, some, corners }) {
  const makeBox = () =>
    box(corners(), one([0.2, 0.5, 0.9]), { object: below(3), present: below(3) > 0 });
  const makeImage = (_, n) => {
    const done = below(5) === 0;
    const boxes = some(5, makeBox).map((each) =>
      (done && each.present) || below(5) === 0 ? { ...each, checked: true } : each,
    );
    const alternatives = some(2, makeBox).map((each) => ({ ...each, present: false }));
    const findings = [
      { kind: "missing_box", score: 1, xyxy: corners(), new_class_id: below(3) },
      { kind: one(["duplicate_image", "leak"]), score: 1, new_split: "train" },
    ];
    return {
      ...{ boxes, alternatives, done, searched_for: one([[], [0, 2], [0, 1, 2]]) },
      ...(done && { done_for: one([[0], [0, 1, 2]]) }),
      ...(n < 4 ? { path: "clip.mp4", content: "clip", frame: 2 * n } : { findings }),
      ...(below(4) === 0 && { cuts: [0.4, null, 0.6] }),
      ...(!boxes.length && below(2) && { reviewed: true }),
    };
  };
  const settings = { all_instances: below(2) > 0, ...(below(2) && { cuts: [0.3, 0.3, 0.3] }) };
  return openStore(Array.from({ length: 6 }, makeImage), { names: NAMES.slice(0, 3), settings });
}

function makeRandomEdit(result, { below, one, some, corners }) {
  const [place, name] = [below(result.images.length), one(NAMES)];
  const listBoxes = (key, isWanted) =>
    result.images.flatMap((image, at) =>
      image[key].filter(isWanted).map((each) => ({ place: at, box: each })),
    );
  const kept = listBoxes("boxes", (each) => each.present);
  const spare = [
    ...listBoxes("boxes", (each) => !each.present),
    ...listBoxes("alternatives", Boolean),
  ];
  const [placed, several] = [one(kept), [...new Set(some(4, () => one(kept)))].filter(Boolean)];
  const [known, finding] = [one(result.names), one(listOpenFindings(result))];
  const gap = kept.map((each) => findGap(result, each)).find(Boolean);
  const makers = [
    () => actions.drawBox(result, place, corners(), name),
    () => actions.addBoxes(result, place, some(3, corners), name),
    () => actions.markDone(result, place, below(3) > 0),
    () => actions.markRegionDone(result, place, one([corners(), [0, 0, 50, 100]])),
    () => actions.reopenRegions(result, place, some(3, corners)),
    () => actions.deleteBoxes(result, several),
    () => actions.changeBoxes(result, several),
    () => known && actions.changeBoxes(result, several, { name: known }),
    () => placed && actions.changeBoxes(result, [placed], { xyxy: corners() }),
    () => placed && actions.setMask(result, placed, FULL_MASK, [0, 0, 100, 100]),
    () => spare.length && actions.pickBox(result, one(spare), below(3) === 0),
    () => known && actions.moveCuts(one([[known], result.names]), one([0, 0.5, 1])),
    () => gap && fillGap(result, gap),
    () => finding && judgeFinding(result, finding, one(["accepted", "dismissed"])),
    () => known && name !== known && [{ kind: "rename class", name: known, to: name }],
    () => known && [{ kind: one(["remove class", "add class", "add class"]), name }],
  ];
  return one(makers)() || [];
}

/** Return what the server would store. It makes checksums anew, and leaves out what is unset. */
function asStored(result) {
  const replace = (key, value) => {
    if (key === "cuts") value = value?.slice(0, value.findLastIndex((cut) => cut !== null) + 1);
    const isUnset = ["left_out", "split"].includes(key) ? !value : key === "cuts" && !value?.length;
    return key === "checksum" || isUnset ? undefined : value;
  };
  return JSON.parse(JSON.stringify(result, replace));
}

test("undo restores each state exactly, redo too, and the stored edits give the same", () => {
  for (let seed = 1; seed <= N_SEEDS; seed++) {
    const dice = makeDice(seed * 7919);
    const store = openRandomStore(dice);
    const states = [asStored(store.result)];
    const check = () => assert.deepEqual(asStored(store.result), states[store.undos.length]);
    for (let step = 0; step < N_STEPS; step++) {
      const [roll, nUndos] = [dice.below(10), store.undos.length];
      if (roll < 2) store.undo();
      else if (roll < 3) store.redo();
      else store.edit(makeRandomEdit(store.result, dice));
      if (roll >= 3 && store.undos.length > nUndos) states[nUndos + 1] = asStored(store.result);
      check();
    }
    while (store.undo().length) check();
    assert.equal(store.undos.length, 0);
    while (store.redo().length) check();
    const stored = JSON.parse(JSON.stringify(store.outbox.steps));
    assert.deepEqual(asStored(applyEdit(store.saved, stored)), asStored(store.result));
  }
});

test("undo leaves what another tab has added since", () => {
  const store = openStore([{ boxes: [box(LEFT)] }]);
  store.edit(actions.drawBox(store.result, 0, [1, 1, 31, 31], "cat"));
  store.outbox.remove(store.outbox.entries.map(({ id }) => id));
  store.rebase(applyEdit(store.result, actions.drawBox(store.result, 0, RIGHT, "dog")));
  store.undo();
  assert.deepEqual(listKept(store), [`cat ${LEFT}`, `dog ${RIGHT}`]);
});

test("the edits of one run are undone together", () => {
  const store = openStore([{ boxes: [box(LEFT, 0.5)] }]);
  for (const cut of [0.4, 0.6, 0.7]) store.edit(actions.moveCuts(["cat"], cut), "cut");
  store.undo();
  assert.deepEqual([listKept(store), store.undos], [[`cat ${LEFT}`], []]);
});
