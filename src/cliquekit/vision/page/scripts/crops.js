/** The view of one class's boxes, the least certain first, to fix many at a time. */

import { changing, deleting } from "page/actions.js";
import { byId, control, counted, offer, refill } from "page/dom.js";
import { tile } from "page/drawing.js";
import { arrowsIn } from "page/keys.js";
import { Pager } from "page/pager.js";

/** @import { Store } from "page/store.js" */

const PAGE_SIZE = 120;

/** @param {Placed} placed */
const keyOf = ({ place, box }) => `${place} ${box.object} ${box.xyxy} ${!!box.checked}`;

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
    byId("crops-confirm").onclick = () => store.edit(changing(store.result, this.selection()));
    byId("crops-delete").onclick = () => store.edit(deleting(store.result, this.selection()));
    byId("crops-move").onclick = () =>
      store.edit(changing(store.result, this.selection(), { name: control("crops-target").value }));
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
