/** Show one class's boxes as crops, the least certain first, so that many can be fixed at once. */

import { changeBoxes, deleteBoxes } from "page/state/actions.js";
import { byId, controlById, formatCount, replaceKeepingFocus, setOptions } from "page/ui/dom.js";
import { makeTile } from "page/ui/drawing.js";
import { makeGridShortcuts } from "page/ui/keys.js";
import { moveToClass } from "page/views/classes.js";
import { Pager } from "page/views/pager.js";

/** @import { Store } from "page/state/store.js" */

const PAGE_SIZE = 120;

/**
 * Return a string that identifies a box's tile from one redraw to the next.
 * @param {PlacedBox} placed
 */
const makeTileKey = ({ place, box }) =>
  `${place} ${box.object} ${box.xyxy} ${!!box.checked} ${box.score}`;

/** @implements {View} */
export class Crops {
  shortcuts = {
    ...makeGridShortcuts(byId("tiles")),
    "Ctrl+a": () => this.#toggleAll(),
    Escape: () => this.#select([]),
  };
  #store;
  #pictures;
  #pager = new Pager(byId("crops-pages"), PAGE_SIZE, () => this.draw());
  /** @type {PlacedBox[]} */
  #shown = [];
  /** @type {Map<string, HTMLButtonElement>} */
  #tiles = new Map();
  /** @type {Set<string>} */
  #selected = new Set();
  /** The key of the last clicked tile, from which a click with Shift selects a range. */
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
    byId("crops-all").onclick = () => this.#toggleAll();
    byId("crops-confirm").onclick = () =>
      store.edit(changeBoxes(store.result, this.listSelected()));
    byId("crops-delete").onclick = () => store.edit(deleteBoxes(store.result, this.listSelected()));
    byId("crops-move").onclick = () =>
      moveToClass(store, this.listSelected(), controlById("crops-target").value);
  }

  /**
   * Show the first page of this class's crops.
   * @param {string} name
   */
  showClass(name) {
    controlById("crops-class").value = name;
    this.#pager.page = 0;
    this.draw();
  }

  listSelected() {
    return this.#shown.filter((placed) => this.#selected.has(makeTileKey(placed)));
  }

  draw() {
    const { names, images } = this.#store.result;
    setOptions(controlById("crops-class"), names);
    const number = names.indexOf(controlById("crops-class").value);
    setOptions(
      controlById("crops-target"),
      names.filter((_, other) => other !== number),
    );
    const onlyUnchecked = controlById("crops-unchecked").checked;
    const isShown = (/** @type {Box} */ box) =>
      box.present && box.object === number && !(onlyUnchecked && box.checked);
    const all = images.flatMap(({ boxes }, place) =>
      boxes.filter(isShown).map((box) => ({ place, box })),
    );
    all.sort(({ box: a }, { box: b }) => +!!a.checked - +!!b.checked || a.score - b.score);
    this.#shown = this.#pager.slicePage(all);
    this.#tiles = new Map(
      this.#shown.map((placed) => [makeTileKey(placed), this.#getTile(placed)]),
    );
    replaceKeepingFocus(byId("tiles"), [...this.#tiles.values()]);
    byId("crops-count").dataset.all = formatCount(all.length, "box");
    this.#select([...this.#selected].filter((key) => this.#tiles.has(key)));
  }

  /**
   * Return a box's tile, reused if it is shown already, with its click handlers.
   * @param {PlacedBox} placed
   */
  #getTile(placed) {
    const key = makeTileKey(placed);
    const button = this.#tiles.get(key) ?? makeTile(this.#store.result, placed, this.#pictures);
    button.ondblclick = () => (location.hash = `editor/${placed.place}/${placed.box.xyxy}`);
    button.onclick = (event) => {
      const keys = [...this.#tiles.keys()];
      const [from, to] = [keys.indexOf(this.#anchor), keys.indexOf(key)].sort((a, b) => a - b);
      if (event.shiftKey && from >= 0)
        keys.slice(from, to + 1).forEach((keyInRange) => this.#selected.add(keyInRange));
      else if (!this.#selected.delete(key)) this.#selected.add(key);
      this.#anchor = key;
      this.#select([...this.#selected]);
    };
    return button;
  }

  /** Select every tile on this page, or none if all are selected. */
  #toggleAll() {
    this.#select(this.#selected.size === this.#tiles.size ? [] : [...this.#tiles.keys()]);
  }

  /**
   * Select exactly the tiles with these keys, and update the count and the buttons.
   * @param {string[]} keys
   */
  #select(keys) {
    this.#selected = new Set(keys);
    this.#tiles.forEach((button, key) => (button.ariaPressed = `${this.#selected.has(key)}`));
    const count = byId("crops-count");
    count.textContent = `${keys.length} of ${count.dataset.all} selected`;
    controlById("crops-confirm").disabled = controlById("crops-delete").disabled = !keys.length;
    controlById("crops-move").disabled = !(keys.length && controlById("crops-target").value);
    byId("crops-move").hidden = byId("crops-target").hidden = !controlById("crops-target").value;
  }
}
