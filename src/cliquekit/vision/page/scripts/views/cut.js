/** The control that moves the cut of a class, or of all. */

import { moveCuts } from "page/state/actions.js";
import { countBoxes } from "page/state/counts.js";
import { byId, control, counted, offer } from "page/ui/dom.js";
import { notify, withdrawNotice } from "page/ui/notices.js";

/** @import { Store } from "page/state/store.js" */

const TOPIC = "cut";

export class Cut {
  #store;
  #slider = control("cut-slider");
  #number = control("cut-number");

  /**
   * @param {Store} store
   * @param {() => void} drawView
   */
  constructor(store, drawView) {
    this.#store = store;
    this.#slider.oninput = () => store.preview(this.#move(this.#slider.valueAsNumber));
    this.#slider.onchange = () => store.edit(this.#move(this.#slider.valueAsNumber), TOPIC);
    // A drag that ends where it began fires no "change", which would leave the preview in place.
    this.#slider.onpointerup = this.#slider.onblur = () =>
      setTimeout(() => store.result === store.edited || store.preview([]));
    this.#number.onchange = () => this.#takeNumber();
    this.#number.onkeydown = ({ key }) => void (key === "Enter" && this.#number.blur());
    byId("cut-class").onchange = () => this.draw();
    byId("show-under").onchange = drawView;
  }

  /** @param {string} name */
  showClass(name) {
    if (this.#store.result.names.length > 1) control("cut-class").value = name;
    this.draw();
  }

  draw() {
    const { names, settings } = this.#store.result;
    offer(control("cut-class"), names, names.length > 1 ? "All classes" : undefined);
    const numbers = this.#names.map((name) => names.indexOf(name));
    const { kept, underCut, nUnchecked } = countBoxes(this.#store.result);
    const [nKept, nUnder] = [kept, underCut].map((counts) =>
      numbers.reduce((sum, number) => sum + (counts[number] ?? 0), 0),
    );
    byId("cut").hidden = !nUnchecked;
    const cuts = [...new Set(numbers.map((number) => settings.cuts?.[number] ?? null))];
    const cut = cuts.length === 1 ? cuts[0] : null;
    if (document.activeElement !== this.#number) this.#number.value = `${cut ?? ""}`;
    this.#number.placeholder = cuts.length > 1 ? "mixed" : "none";
    this.#slider.value = `${cut ?? 0}`;
    byId("cut-counts").textContent =
      `${counted(nKept, "box")} kept, and ${nUnder.toLocaleString("en")} left out. Checked boxes always stay.`;
  }

  get #names() {
    const { value } = control("cut-class");
    return value ? [value] : this.#store.result.names;
  }

  /** @param {number} cut */
  #move(cut) {
    control("show-under").checked = true;
    withdrawNotice(TOPIC);
    return moveCuts(this.#names, cut);
  }

  #takeNumber() {
    const { valueAsNumber: cut, value, validity } = this.#number;
    if (cut >= 0 && cut <= 1) return this.#store.edit(this.#move(cut), TOPIC);
    const perCent = cut > 1 && cut <= 100 ? ` For ${value}%, type ${+(cut / 100).toFixed(6)}.` : "";
    if (value || validity.badInput)
      notify(`The cut has not moved: a score is a number from 0 to 1.${perCent}`, { topic: TOPIC });
    this.#number.blur();
    return this.draw();
  }
}
