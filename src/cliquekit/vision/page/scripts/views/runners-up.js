/** What else discovery found in common: "did you mean this?" */

import { byId, html, refill } from "page/ui/dom.js";
import { cropOf } from "page/ui/drawing.js";

/** @import { Store } from "page/state/store.js" */

const MARGIN = 2; // a part is recognised by what is around it

/** @param {Result} result Find the class that discovery last looked for, unless it has gone. */
export const findDiscovered = ({ classes, settings }) =>
  classes.find(({ id }) => id === (settings.discovered_id ?? 0));

export class RunnersUp {
  /** @type {((number: number) => void) | null} Null in a report, which can only name the option. */
  onChoice = null;
  #store;
  #pictures;
  #shown = "";

  /**
   * @param {Store} store
   * @param {Pictures} pictures
   */
  constructor(store, pictures) {
    this.#store = store;
    this.#pictures = pictures;
  }

  draw() {
    const { runners_up: all, settings, images } = this.#store.result;
    const isSettled = !!settings.rounds?.length || images.some((image) => image.done);
    byId("runners-up").hidden = isSettled || !all.length || !findDiscovered(this.#store.result);
    if (this.#shown === JSON.stringify(all)) return;
    this.#shown = JSON.stringify(all);
    refill(
      byId("choices"),
      all.map((each) => this.#choice(each)),
    );
  }

  /** @param {RunnerUp} runnerUp */
  #choice({ number, boxes }) {
    const crops = boxes.map(({ image: place, xyxy }) => {
      const box = { object: 1, xyxy, score: 0, present: true };
      return cropOf(this.#store.result, { place, box }, this.#pictures, MARGIN);
    });
    const row = html("span", { className: "crops" }, ...crops);
    const { onChoice } = this;
    if (!onChoice) {
      return html("div", { className: "choice" }, row, html("code", {}, `--runner-up ${number}`));
    }
    const text = number ? `Box runner-up ${number}` : "Back to the first choice";
    return html("button", { className: "choice", onclick: () => onChoice(number) }, row, text);
  }
}
