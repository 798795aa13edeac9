/** Small results, and a store without a browser. */

import { Outbox } from "page/state/outbox.js";
import { Store } from "page/state/store.js";

export const [LEFT, RIGHT, LOW] = [
  [0, 0, 30, 30],
  [60, 0, 90, 30],
  [0, 60, 30, 90],
];

export const box = (xyxy, score = 0.8, more = {}) => ({
  object: 0,
  xyxy,
  score,
  present: true,
  ...more,
});
export const absent = (xyxy, score = 0.2, more = {}) =>
  box(xyxy, score, { present: false, ...more });

/** Each image is given by what sets it apart from an empty photo. */
export function openStore(images, more = {}) {
  const names = more.names ?? ["cat", "dog"];
  const result = {
    names,
    classes: names.map((name, id) => ({ id, name })),
    settings: { all_instances: true },
    images: images.map((image, n) => ({
      ...{ path: `${n}.png`, frame: null, content: `${n}`, width: 100, height: 100 },
      ...{ boxes: [], alternatives: [], searched_for: [], done: false, checksum: "" },
      reviewed: Boolean(image.boxes?.some((each) => each.checked)),
      ...image,
    })),
    ...more,
  };
  return new Store(result, new Outbox("test"));
}

export const openVideo = (frames) =>
  openStore(frames.map((frame) => ({ path: "clip.mp4", content: "clip", frame })));

/** List an image's kept boxes, as "name corners". */
export const listKept = ({ result }, place = 0) =>
  result.images[place].boxes
    .filter((each) => each.present)
    .map((each) => `${result.names[each.object]} ${each.xyxy}`)
    .sort();

export const findBox = ({ result }, xyxy, place = 0) => {
  const { boxes, alternatives } = result.images[place];
  return { place, box: [...boxes, ...alternatives].find((each) => `${each.xyxy}` === `${xyxy}`) };
};
