/** Run the side panel's control that moves the score cut of one class, or of all. */

import { moveCuts } from "page/state/actions.js";
import { countBoxes } from "page/state/counts.js";
import { byId, controlById, formatCount, setOptions } from "page/ui/dom.js";
import { notify, withdrawNotice } from "page/ui/notices.js";

/** @import { Store } from "page/state/store.js" */

const TOPIC = "cut";

export class CutPanel {
  #store;
  #slider = controlById("cut-slider");
  #numberInput = controlById("cut-number");

  /**
   * @param {Store} store
   * @param {() => void} drawView
   */
  constructor(store, drawView) {
    this.#store = store;
    this.#slider.oninput = () => store.preview(this.#prepareMove(this.#slider.valueAsNumber));
    this.#slider.onchange = () => store.edit(this.#prepareMove(this.#slider.valueAsNumber), TOPIC);
    // A drag that ends where it began fires no "change", which would leave the preview in place.
    this.#slider.onpointerup = this.#slider.onblur = () =>
      setTimeout(() => store.result === store.edited || store.preview([]));
    this.#numberInput.onchange = () => this.#applyTypedCut();
    this.#numberInput.onkeydown = ({ key }) => void (key === "Enter" && this.#numberInput.blur());
    byId("cut-class").onchange = () => this.draw();
    byId("show-under").onchange = drawView;
  }

  /**
   * Switch the control to this class's cut.
   * @param {string} name
   */
  showClass(name) {
    if (this.#store.result.names.length > 1) controlById("cut-class").value = name;
    this.draw();
  }

  draw() {
    const { names, settings } = this.#store.result;
    setOptions(controlById("cut-class"), names, names.length > 1 ? "All classes" : undefined);
    const numbers = this.#chosenNames.map((name) => names.indexOf(name));
    const { kept, underCut, nUnchecked } = countBoxes(this.#store.result);
    const [nKept, nUnder] = [kept, underCut].map((counts) =>
      numbers.reduce((sum, number) => sum + (counts[number] ?? 0), 0),
    );
    byId("cut").hidden = !nUnchecked;
    const cuts = [...new Set(numbers.map((number) => settings.cuts?.[number] ?? null))];
    const cut = cuts.length === 1 ? cuts[0] : null;
    if (document.activeElement !== this.#numberInput) this.#numberInput.value = `${cut ?? ""}`;
    this.#numberInput.placeholder = cuts.length > 1 ? "mixed" : "none";
    this.#slider.value = `${cut ?? 0}`;
    byId("cut-counts").textContent =
      `${formatCount(nKept, "box")} kept, and ${nUnder.toLocaleString("en")} left out. Checked boxes always stay.`;
  }

  /** The names of the classes that the control applies to: the chosen one, or all. */
  get #chosenNames() {
    const { value } = controlById("cut-class");
    return value ? [value] : this.#store.result.names;
  }

  /**
   * Return the edit that moves the chosen classes' cuts. Also turn on showing the boxes under the
   * cut.
   * @param {number} cut
   */
  #prepareMove(cut) {
    controlById("show-under").checked = true;
    withdrawNotice(TOPIC);
    return moveCuts(this.#chosenNames, cut);
  }

  /** Move the cut to the typed number, or explain that it must be from 0 to 1. */
  #applyTypedCut() {
    const { valueAsNumber: cut, value, validity } = this.#numberInput;
    if (cut >= 0 && cut <= 1) return this.#store.edit(this.#prepareMove(cut), TOPIC);
    const perCent = cut > 1 && cut <= 100 ? ` For ${value}%, type ${+(cut / 100).toFixed(6)}.` : "";
    if (value || validity.badInput)
      notify(`The cut has not moved: a score is a number from 0 to 1.${perCent}`, { topic: TOPIC });
    this.#numberInput.blur();
    return this.draw();
  }
}
