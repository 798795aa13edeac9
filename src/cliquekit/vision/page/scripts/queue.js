/** Which images the filters let through, in which order, and which one to label next. */

import { control } from "page/dom.js";
import { openClassesOf } from "page/edits.js";

/** @import { Store } from "page/store.js" */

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

/** @type {(id: string, ifBlank: number) => number} */
const numberIn = (id, ifBlank) => (control(id).value ? control(id).valueAsNumber : ifBlank);

export class Queue {
  /** @type {number[]} It stays as it is while a person edits, or images would jump about. */
  places = [];
  #store;

  /** @param {Store} store */
  constructor(store) {
    this.#store = store;
    this.refresh();
  }

  get filter() {
    const number = this.#store.result.names.indexOf(control("filter-class").value);
    const [low, high] = [numberIn("filter-low", 0), numberIn("filter-high", 1)];
    const isOfClass = (/** @type {Box} */ box) =>
      box.present && (number < 0 || box.object === number);
    return { low, high, isOfClass, needsBox: number >= 0 || low > 0 || high < 1 };
  }

  refresh() {
    const { images, suggested } = this.#store.result;
    const { low, high, isOfClass, needsBox } = this.filter;
    const hasState = STATES[control("filter-state").value];
    this.places = [...images.keys()].filter((place) => {
      const { boxes } = images[place];
      const fits =
        !needsBox || boxes.some((b) => isOfClass(b) && b.score >= low && b.score <= high);
      return fits && hasState(images[place], suggested.includes(place), this.#store.result);
    });
    if (control("filter-order").value === "file") return;
    const ranks = images.map(({ boxes, done }, place) => {
      if (done) return 2;
      if (suggested.includes(place)) return suggested.indexOf(place) - suggested.length;
      const scores = boxes.filter(isOfClass).map((box) => (box.checked ? 1 : box.score));
      return scores.length ? scores.reduce((a, b) => Math.min(a, b)) : 0;
    });
    this.places.sort((a, b) => ranks[a] - ranks[b]);
  }

  /** @type {(place: number, steps: number) => number | undefined} */
  beside(place, steps) {
    return this.places[this.places.indexOf(place) + steps];
  }

  /** @type {(place: number) => number | undefined} The detector's choice, if the order allows. */
  nextToLabel(place) {
    const { images, suggested } = this.#store.result;
    const isUseful = control("filter-order").value === "useful";
    const chosen = suggested.filter((each) => isUseful && this.places.includes(each));
    const following = this.places.slice(this.places.indexOf(place) + 1);
    const others = [...chosen, ...following, ...this.places].filter(
      (n) => n !== place && images[n],
    );
    return (
      others.find((n) => !images[n].done) ??
      others.find((n) => openClassesOf(this.#store.result, images[n]).length)
    );
  }
}
