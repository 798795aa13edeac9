/** Show the other objects that discovery found in common, under "Did you mean one of these?" */

import { byId, makeHtml, replaceKeepingFocus } from "page/ui/dom.js";
import { makeCrop } from "page/ui/drawing.js";

/** @import { Store } from "page/state/store.js" */

const MARGIN = 2; // a part is recognised by what is around it

/**
 * Return the class that discovery last looked for, or undefined if it has been removed.
 * @param {Result} result
 */
export const findDiscoveredClass = ({ classes, settings }) =>
  classes.find(({ id }) => id === (settings.discovered_id ?? 0));

export class RunnersUp {
  /**
   * Called with the chosen runner-up's number. It is null in a report, which cannot run discovery.
   * @type {((number: number) => void) | null}
   */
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
    byId("runners-up").hidden =
      isSettled || !all.length || !findDiscoveredClass(this.#store.result);
    if (this.#shown === JSON.stringify(all)) return;
    this.#shown = JSON.stringify(all);
    replaceKeepingFocus(
      byId("choices"),
      all.map((runnerUp) => this.#makeChoice(runnerUp)),
    );
  }

  /**
   * Create a runner-up's row of crops: as a button, or in a report with the option that selects it.
   * @param {RunnerUp} runnerUp
   */
  #makeChoice({ number, boxes }) {
    const crops = boxes.map(({ image: place, xyxy }) => {
      const box = { object: 1, xyxy, score: 0, present: true };
      return makeCrop(this.#store.result, { place, box }, this.#pictures, MARGIN);
    });
    const row = makeHtml("span", { className: "crops" }, ...crops);
    const { onChoice } = this;
    if (!onChoice) {
      return makeHtml(
        "div",
        { className: "choice" },
        row,
        makeHtml("code", {}, `--runner-up ${number}`),
      );
    }
    const text = number ? `Box runner-up ${number}` : "Back to the first choice";
    return makeHtml("button", { className: "choice", onclick: () => onChoice(number) }, row, text);
  }
}
