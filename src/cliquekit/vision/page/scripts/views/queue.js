/** Which images the filters let through, in which order, and which one to label next. */

import { openClassesOf } from "page/state/edits.js";
import { control, offer } from "page/ui/dom.js";

/** @import { Store } from "page/state/store.js" */

/** @type {Record<string, (image: LabelledImage, isSuggested: boolean, result: Result) => boolean>} */
const STATES = {
  all: () => true,
  open: (image) => !image.done,
  done: (image) => image.done,
  corrected: (image) => image.reviewed && !image.done,
  check: (image, _, result) =>
    (image.needs_check && !image.done) || openClassesOf(result, image).length > 0,
  suggested: (image, isSuggested) => isSuggested && !image.done,
  empty: (image) => !image.boxes.some((box) => box.present),
};

const CONTROLS = ["filter-class", "filter-state", "filter-order"];

export class Queue {
  /** @type {number[]} It stays as it is in the editor, or images would come and go. */
  places = [];
  /** @type {number[]} They stay as they are while a person edits, or images would jump about. */
  #ranks = [];
  /** What the ranks were made for. */
  #basis = "";
  #store;

  /** @param {Store} store */
  constructor(store) {
    this.#store = store;
    this.refresh();
  }

  /** What a reload must keep. */
  get memory() {
    const values = CONTROLS.map((id) => control(id).value);
    return { values, ranks: this.#ranks, basis: this.#basis };
  }

  set memory({ values, ranks, basis }) {
    CONTROLS.forEach((id, n) => (control(id).value = values[n]));
    if (!control("filter-class").value) control("filter-class").value = ""; // the class has gone
    [this.#ranks, this.#basis] = [ranks, basis];
    this.refresh();
  }

  refresh() {
    const { result } = this.#store;
    const { images, names, suggested, settings } = result;
    offer(control("filter-class"), names, "All");
    const number = names.indexOf(control("filter-class").value);
    const isOfClass = (/** @type {Box} */ box) =>
      box.present && (number < 0 || box.object === number);
    const { cuts, ...run } = settings; // the rest changes with each Learn and each Discover
    const choices = CONTROLS.map((id) => control(id).value);
    const basis = JSON.stringify([choices, images.length, suggested, run]);
    if (basis !== this.#basis) [this.#basis, this.#ranks] = [basis, rankImages(result, isOfClass)];

    const hasState = STATES[control("filter-state").value];
    const fits = (/** @type {number} */ place) =>
      (number < 0 || images[place].boxes.some(isOfClass)) &&
      hasState(images[place], suggested.includes(place), result);
    /** @type {(a: number, b: number) => number} */
    const compare = (a, b) => this.#ranks[a] - this.#ranks[b];
    this.places = sortByFile(images).filter(fits).sort(compare);
  }

  /** @type {(place: number, steps: number) => number | undefined} */
  beside(place, steps) {
    return this.places[this.places.indexOf(place) + steps];
  }

  /** @type {(place: number) => number | undefined} */
  nextToLabel(place) {
    return this.listToLabel(place)[0];
  }

  /** @type {(place: number) => number[]} The detector's choices come first, if the order allows. */
  listToLabel(place) {
    const { images, suggested } = this.#store.result;
    const isUseful = control("filter-order").value === "useful";
    const chosen = suggested.filter((each) => isUseful && this.places.includes(each));
    const following = this.places.slice(this.places.indexOf(place) + 1);
    const others = [...new Set([...chosen, ...following, ...this.places])].filter(
      (n) => n !== place && images[n],
    );
    const open = others.filter((n) => !images[n].done);
    return open.length
      ? open
      : others.filter((n) => openClassesOf(this.#store.result, images[n]).length);
  }
}

/** @param {LabelledImage[]} images List their places, with each video's frames in order of time. */
function sortByFile(images) {
  /** @type {Map<string | null, number>} */
  const starts = new Map();
  images.forEach(({ path }, place) => starts.has(path) || starts.set(path, place));
  const startOf = (/** @type {number} */ n) =>
    images[n].frame === null ? n : Number(starts.get(images[n].path));
  return [...images.keys()].sort(
    (a, b) => startOf(a) - startOf(b) || Number(images[a].frame) - Number(images[b].frame),
  );
}

/** @type {(result: Result, isOfClass: (box: Box) => boolean) => number[]} The lowest goes first. */
function rankImages({ images, suggested }, isOfClass) {
  const order = control("filter-order").value;
  return images.map(({ boxes, done, frame }, place) => {
    // Frames are stepped through in order of time. D still leads to the suggested ones.
    if (order === "file" || (order === "useful" && frame !== null)) return 1;
    if (done) return 2;
    if (order === "useful" && suggested.includes(place))
      return suggested.indexOf(place) - suggested.length;
    const scores = boxes.filter(isOfClass).map((box) => (box.checked ? 1 : box.score));
    return scores.length ? scores.reduce((a, b) => Math.min(a, b)) : 0;
  });
}
