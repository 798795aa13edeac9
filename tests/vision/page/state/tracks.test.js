import assert from "node:assert/strict";
import { test } from "node:test";

import { changeBoxes, deleteBoxes, drawBox, markDone, pickBox } from "page/state/actions.js";
import { fillGap, findGap } from "page/state/tracks.js";

import {
  LEFT,
  LOW,
  RIGHT,
  absent,
  box,
  findBox,
  listKept,
  openStore,
  openVideo,
} from "./results.js";

function draw(store, place, xyxy) {
  store.edit(drawBox(store.result, place, xyxy, "cat"));
  return findGap(store.result, findBox(store, xyxy, place));
}

/** A cat goes from left to right, in frames that are unevenly spaced. */
function openTrack() {
  const store = openVideo([0, 1, 3, 6, 9]);
  draw(store, 0, LEFT);
  const gap = draw(store, 3, RIGHT);
  assert.ok(gap.isCertain);
  store.edit(fillGap(store.result, gap));
  return store;
}

const listLefts = ({ result }) => result.images.map(({ boxes }) => boxes.map((b) => b.xyxy[0]));
const listTracks = ({ result }) => result.images.flatMap(({ boxes }) => boxes.map((b) => b.track));

test("two boxes fill the frames between, by time, as one track that can go on", () => {
  const store = openTrack();
  assert.deepEqual(listLefts(store), [[0], [10], [30], [60], []]);
  store.edit(fillGap(store.result, draw(store, 4, [65, 0, 95, 30])));
  assert.deepEqual(listTracks(store), [1, 1, 1, 1, 1]);
});

test("the filled boxes follow the person's, except in done frames", () => {
  const store = openTrack();
  const move = (place, from, to) =>
    store.edit(changeBoxes(store.result, [findBox(store, from, place)], { xyxy: to }));
  move(2, [30, 0, 60, 30], [60, 0, 90, 30]);
  assert.deepEqual(listLefts(store), [[0], [20], [60], [60], []]);
  store.edit(markDone(store.result, 1, true));
  move(0, LEFT, RIGHT);
  assert.deepEqual(listLefts(store), [[60], [20], [60], [60], []]);
});

test("without one of its ends, nothing filled is left", () => {
  const store = openTrack();
  store.edit(deleteBoxes(store.result, [findBox(store, RIGHT, 3)]));
  assert.deepEqual(listLefts(store), [[0], [], [], [], []]);
});

test("a box that is drawn or picked in place of a track's takes its place there", () => {
  const store = openTrack();
  store.edit(drawBox(store.result, 2, [42, 0, 72, 30], "cat"));
  store.result.images[3].alternatives.push(absent([62, 0, 92, 30]));
  store.edit(pickBox(store.result, findBox(store, [62, 0, 92, 30], 3)));
  assert.deepEqual(listLefts(store), [[0], [14], [42], [62], []]);
  assert.deepEqual(listTracks(store), [1, 1, 1, 1]);
});

test("a filled box replaces the model's on the way, which can be picked again", () => {
  const store = openVideo([0, 1, 2]);
  store.result.images[1].boxes.push(box([30, 12, 60, 42]), box(LOW));
  draw(store, 0, LEFT);
  store.edit(fillGap(store.result, draw(store, 2, RIGHT)));
  assert.deepEqual(listKept(store, 1), [`cat ${LOW}`, "cat 30,0,60,30"]);
  assert.deepEqual(store.result.images[1].alternatives, [absent([30, 12, 60, 42], 0.8)]);
});

test("a track has one class", () => {
  const store = openTrack();
  store.edit(changeBoxes(store.result, [findBox(store, LEFT)], { name: "dog" }));
  assert.deepEqual(listKept(store, 2), ["dog 30,0,60,30"]);
});

test("a second object gets a track of its own, with the nearest box", () => {
  const store = openVideo([0, 1, 2]);
  [LEFT, LOW].forEach((xyxy) => draw(store, 0, xyxy));
  const gap = draw(store, 2, [4, 60, 34, 90]);
  assert.deepEqual([gap.isCertain, gap.to.box.xyxy], [false, LOW]);
  store.edit(fillGap(store.result, gap));
  store.edit(fillGap(store.result, draw(store, 2, RIGHT)));
  const tracks = store.result.images[1].boxes.map(({ xyxy, track }) => [...xyxy, track]);
  assert.deepEqual(tracks, [
    [2, 60, 32, 90, 1],
    [30, 0, 60, 30, 2],
  ]);
});

test("frames that were labelled as samples are not joined unasked, and photos never", () => {
  const [video, photos] = [openVideo([0, 1, 2]), openStore([{}, {}, {}])];
  for (const store of [video, photos]) {
    draw(store, 0, LEFT);
    store.edit(markDone(store.result, 0, true));
  }
  assert.equal(draw(video, 2, RIGHT).isCertain, false);
  assert.equal(draw(photos, 2, RIGHT), undefined);
});
