/** Filter and order the images, and choose the one to label next. */

import { listOpenClasses } from "page/state/edits.js";
import { controlById, setOptions } from "page/ui/dom.js";

/** @import { Store } from "page/state/store.js" */

/**
 * For each option of the State filter, the test that an image must pass.
 * @type {Record<string, (image: LabelledImage, isSuggested: boolean, result: Result) => boolean>}
 */
const STATE_FILTERS = {
  all: () => true,
  open: (image) => !image.done,
  done: (image) => image.done,
  corrected: (image) => image.reviewed && !image.done,
  check: (image, _, result) =>
    (image.needs_check && !image.done) || listOpenClasses(result, image).length > 0,
  suggested: (image, isSuggested) => isSuggested && !image.done,
  empty: (image) => !image.boxes.some((box) => box.present),
};

const CONTROLS = ["filter-class", "filter-state", "filter-order"];

export class Queue {
  /**
   * The indexes of the images that pass the filters, in order. The editor does not refresh them, so
   * that no image vanishes while it is edited.
   * @type {number[]}
   */
  places = [];
  /**
   * Each image's sort key. Edits do not change it, so that images do not jump about.
   * @type {number[]}
   */
  #ranks = [];
  /** The filters and settings that the ranks were computed for. */
  #rankedFor = "";
  #store;

  /** @param {Store} store */
  constructor(store) {
    this.#store = store;
    this.refresh();
  }

  /** The filters' values and the order, which are stored so that they survive a reload. */
  get snapshot() {
    const values = CONTROLS.map((id) => controlById(id).value);
    return { values, ranks: this.#ranks, basis: this.#rankedFor };
  }

  set snapshot({ values, ranks, basis }) {
    CONTROLS.forEach((id, n) => (controlById(id).value = values[n]));
    if (!controlById("filter-class").value) controlById("filter-class").value = ""; // the class has gone
    [this.#ranks, this.#rankedFor] = [ranks, basis];
    this.refresh();
  }

  /**
   * Apply the filters again. Rank the images anew only after a change of filters, or after a job.
   */
  refresh() {
    const { result } = this.#store;
    const { images, names, suggested, settings } = result;
    setOptions(controlById("filter-class"), names, "All");
    const number = names.indexOf(controlById("filter-class").value);
    const isOfClass = (/** @type {Box} */ box) =>
      box.present && (number < 0 || box.object === number);
    const { cuts, ...run } = settings; // the rest changes with each Learn and each Discover
    const choices = CONTROLS.map((id) => controlById(id).value);
    const basis = JSON.stringify([choices, images.length, suggested, run]);
    if (basis !== this.#rankedFor)
      [this.#rankedFor, this.#ranks] = [basis, rankImages(result, isOfClass)];

    const hasState = STATE_FILTERS[controlById("filter-state").value];
    const fits = (/** @type {number} */ place) =>
      (number < 0 || images[place].boxes.some(isOfClass)) &&
      hasState(images[place], suggested.includes(place), result);
    /** @type {(a: number, b: number) => number} */
    const compare = (a, b) => this.#ranks[a] - this.#ranks[b];
    this.places = sortByFile(images).filter(fits).sort(compare);
  }

  /**
   * Return the index of the image that lies `steps` after this one in the queue, if there is one.
   * @type {(place: number, steps: number) => number | undefined}
   */
  findNeighbour(place, steps) {
    return this.places[this.places.indexOf(place) + steps];
  }

  /**
   * Return the index of the image to label after this one, or undefined if all are done.
   * @type {(place: number) => number | undefined}
   */
  findNextToLabel(place) {
    return this.listToLabel(place)[0];
  }

  /**
   * List the indexes of the other images that are not done, in the order in which to label them.
   *
   * Under "Most useful first", the detector's suggestions lead. If all are done, list those that
   * were done before a class was added.
   * @type {(place: number) => number[]}
   */
  listToLabel(place) {
    const { images, suggested } = this.#store.result;
    const isUseful = controlById("filter-order").value === "useful";
    const chosen = suggested.filter((n) => isUseful && this.places.includes(n));
    const following = this.places.slice(this.places.indexOf(place) + 1);
    const others = [...new Set([...chosen, ...following, ...this.places])].filter(
      (n) => n !== place && images[n],
    );
    const notDone = others.filter((n) => !images[n].done);
    return notDone.length
      ? notDone
      : others.filter((n) => listOpenClasses(this.#store.result, images[n]).length);
  }
}

/**
 * List the images' indexes in the result's order, but with each video's frames together and by
 * time.
 * @param {LabelledImage[]} images
 */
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

/**
 * Return each image's sort key for the chosen order. The lowest key goes first.
 * @type {(result: Result, isOfClass: (box: Box) => boolean) => number[]}
 */
function rankImages({ images, suggested }, isOfClass) {
  const order = controlById("filter-order").value;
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
