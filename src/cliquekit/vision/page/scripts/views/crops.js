/** The view of one class's boxes, the least certain first, to fix many at a time. */

import { changeBoxes, deleteBoxes } from "page/state/actions.js";
import { byId, control, counted, offer, refill } from "page/ui/dom.js";
import { tile } from "page/ui/drawing.js";
import { arrowsIn } from "page/ui/keys.js";
import { moveToClass } from "page/views/classes.js";
import { Pager } from "page/views/pager.js";

/** @import { Store } from "page/state/store.js" */

const PAGE_SIZE = 120;

/** @param {Placed} placed */
const keyOf = ({ place, box }) =>
  `${place} ${box.object} ${box.xyxy} ${!!box.checked} ${box.score}`;

/** @implements {View} */
export class Crops {
  shortcuts = {
    ...arrowsIn(byId("tiles")),
    "Ctrl+a": () => this.#selectAll(),
    Escape: () => this.#select([]),
  };
  #store;
  #pictures;
  #pager = new Pager(byId("crops-pages"), PAGE_SIZE, () => this.draw());
  /** @type {Placed[]} */
  #shown = [];
  /** @type {Map<string, HTMLButtonElement>} */
  #tiles = new Map();
  /** @type {Set<string>} */
  #selected = new Set();
  #anchor = "";

  /**
   * @param {Store} store
   * @param {Pictures} pictures
   */
  constructor(store, pictures) {
    this.#store = store;
    this.#pictures = pictures;
    byId("crops-class").onchange = byId("crops-unchecked").onchange = () => {
      this.#pager.page = 0;
      this.draw();
    };
    byId("crops-all").onclick = () => this.#selectAll();
    byId("crops-confirm").onclick = () => store.edit(changeBoxes(store.result, this.selection()));
    byId("crops-delete").onclick = () => store.edit(deleteBoxes(store.result, this.selection()));
    byId("crops-move").onclick = () =>
      moveToClass(store, this.selection(), control("crops-target").value);
  }

  /** @param {string} name */
  showClass(name) {
    control("crops-class").value = name;
    this.#pager.page = 0;
    this.draw();
  }

  selection() {
    return this.#shown.filter((each) => this.#selected.has(keyOf(each)));
  }

  draw() {
    const { names, images } = this.#store.result;
    offer(control("crops-class"), names);
    const number = names.indexOf(control("crops-class").value);
    offer(
      control("crops-target"),
      names.filter((_, other) => other !== number),
    );
    const onlyUnchecked = control("crops-unchecked").checked;
    const isShown = (/** @type {Box} */ box) =>
      box.present && box.object === number && !(onlyUnchecked && box.checked);
    const all = images.flatMap(({ boxes }, place) =>
      boxes.filter(isShown).map((box) => ({ place, box })),
    );
    all.sort(({ box: a }, { box: b }) => +!!a.checked - +!!b.checked || a.score - b.score);
    this.#shown = this.#pager.shown(all);
    this.#tiles = new Map(this.#shown.map((each) => [keyOf(each), this.#tile(each)]));
    refill(byId("tiles"), [...this.#tiles.values()]);
    byId("crops-count").dataset.all = counted(all.length, "box");
    this.#select([...this.#selected].filter((key) => this.#tiles.has(key)));
  }

  /** @param {Placed} placed */
  #tile(placed) {
    const key = keyOf(placed);
    const button = this.#tiles.get(key) ?? tile(this.#store.result, placed, this.#pictures);
    button.ondblclick = () => (location.hash = `editor/${placed.place}/${placed.box.xyxy}`);
    button.onclick = (event) => {
      const keys = [...this.#tiles.keys()];
      const [from, to] = [keys.indexOf(this.#anchor), keys.indexOf(key)].sort((a, b) => a - b);
      if (event.shiftKey && from >= 0)
        keys.slice(from, to + 1).forEach((each) => this.#selected.add(each));
      else if (!this.#selected.delete(key)) this.#selected.add(key);
      this.#anchor = key;
      this.#select([...this.#selected]);
    };
    return button;
  }

  #selectAll() {
    this.#select(this.#selected.size === this.#tiles.size ? [] : [...this.#tiles.keys()]);
  }

  /** @param {string[]} keys */
  #select(keys) {
    this.#selected = new Set(keys);
    this.#tiles.forEach((button, key) => (button.ariaPressed = `${this.#selected.has(key)}`));
    const count = byId("crops-count");
    count.textContent = `${keys.length} of ${count.dataset.all} selected`;
    control("crops-confirm").disabled = control("crops-delete").disabled = !keys.length;
    control("crops-move").disabled = !(keys.length && control("crops-target").value);
    byId("crops-move").hidden = byId("crops-target").hidden = !control("crops-target").value;
  }
}
