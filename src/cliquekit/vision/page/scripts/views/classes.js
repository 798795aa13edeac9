/** Show the list of classes, in which they are chosen, added, renamed, merged and removed. */

import { changeBoxes } from "page/state/actions.js";
import { countBoxes } from "page/state/counts.js";
import {
  byId,
  controlById,
  dialogById,
  formatCount,
  makeHtml,
  replaceKeepingFocus,
} from "page/ui/dom.js";
import { getClassColour } from "page/ui/drawing.js";
import { notify } from "page/ui/notices.js";

/** @import { Store } from "page/state/store.js" */

const FIRST_NAME = "object";
const N_KEYS = 9;

/**
 * Normalise a name's Unicode and spaces, so that names that look the same are one class. Python's
 * `class_key` does the same.
 * @param {string} name
 */
export const normaliseName = (name) => name.normalize("NFC").trim().replace(/\s+/g, " ");

/**
 * Change these boxes to the class `name`. Show a notice too, since they may vanish from the view.
 * @type {(store: Store, boxes: PlacedBox[], name: string) => void}
 */
export function moveToClass(store, boxes, name) {
  const others = boxes.filter(({ box }) => store.result.names[box.object] !== name);
  if (!others.length) return;
  const boxesText = others.length > 1 ? formatCount(others.length, "box") : "the selected box";
  const what = boxesText + (others.some(({ box }) => box.track_checked) ? ", in every frame," : "");
  const from = store.result.names[others[0].box.object];
  store.edit(changeBoxes(store.result, others, { name }));
  notify(`Changed ${what} from “${from}” to “${name}”. Undo takes that back.`, { topic: "class" });
}

export class Classes {
  /** Whether renaming and removing are refused, because a running job refers to classes by name. */
  areLocked = false;
  /**
   * Called when the user chooses a class, by a click or by its number key.
   * @type {(name: string, isClick: boolean) => void}
   */
  onChoice = () => {};
  #chosen = "";
  #store;
  /** @type {number[]} */
  #counts = [];

  /** @param {Store} store */
  constructor(store) {
    this.#store = store;
    byId("add-class").onsubmit = (event) => {
      event.preventDefault();
      const name = this.#matchTypedName(controlById("new-class").value);
      if (!name) return;
      controlById("new-class").value = "";
      this.#chosen = name;
      if (store.result.names.includes(name)) notify(`There is a class “${name}” already.`);
      else store.edit([{ kind: "add class", name }]);
      this.draw();
    };
  }

  /** The class of the next box that is drawn. */
  get current() {
    const { names } = this.#store.result;
    return names.includes(this.#chosen) ? this.#chosen : (names[0] ?? FIRST_NAME);
  }

  /** @returns {Shortcuts} */
  get shortcuts() {
    const names = this.#store.result.names.slice(0, N_KEYS);
    return Object.fromEntries(
      names.map((name, number) => [number + 1, () => this.#choose(name, false)]),
    );
  }

  draw() {
    const { names } = this.#store.result;
    const { kept } = countBoxes(this.#store.result);
    this.#counts = names.map((_, number) => kept[number] ?? 0);
    replaceKeepingFocus(
      byId("classes"),
      names.map((name, number) => this.#makeRow(name, number)),
    );
  }

  /**
   * Create a class's row: a button that chooses it, with its count, and one that opens its dialog.
   * @type {(name: string, number: number) => HTMLElement}
   */
  #makeRow(name, number) {
    const swatch = makeHtml(
      "span",
      { className: "swatch" },
      number < N_KEYS ? `${number + 1}` : "",
    );
    swatch.style.background = getClassColour(number);
    const choose = makeHtml(
      "button",
      {
        className: "choose",
        title: name,
        ariaLabel: name,
        ariaPressed: `${name === this.current}`,
      },
      swatch,
      makeHtml("span", { className: "name" }, name),
      makeHtml("span", { className: "quiet" }, this.#counts[number].toLocaleString("en")),
    );
    choose.onclick = () => this.#choose(name, true);
    const change = makeHtml(
      "button",
      { ariaLabel: `Change ${name}`, title: "Rename, merge or remove" },
      "…",
    );
    change.onclick = () => this.#openDialog(name, number);
    return makeHtml("li", {}, choose, change);
  }

  /**
   * Make a class the one for new boxes, and tell `onChoice`.
   * @type {(name: string, isClick: boolean) => void}
   */
  #choose(name, isClick) {
    this.#chosen = name;
    this.onChoice(name, isClick);
    this.draw();
  }

  /**
   * Return the name of the existing class that a typed name matches, or else that name normalised.
   * @param {string} typed
   */
  #matchTypedName(typed) {
    return (
      this.#store.result.names.find((name) => normaliseName(name) === normaliseName(typed)) ??
      normaliseName(typed)
    );
  }

  /**
   * Open the dialog that renames, merges or removes a class.
   * @type {(name: string, number: number) => void}
   */
  #openDialog(name, number) {
    if (this.areLocked)
      return notify("Classes cannot be changed while a job runs. Wait, or cancel it.", {
        topic: "job",
      });
    const [store, input] = [this.#store, controlById("class-name")];
    const others = store.result.names.filter((other) => other !== name);
    byId("class-title").textContent = `The class “${name}”`;
    byId("class-names").replaceChildren(...others.map((other) => new Option(other)));
    byId("remove-class").textContent =
      `Remove it, with ${formatCount(this.#counts[number], "box")}`;
    const showVerb = () => {
      const merges = others.includes(this.#matchTypedName(input.value));
      byId("rename-class").textContent = merges ? "Merge" : "Rename";
    };
    Object.assign(input, { value: name, oninput: showVerb });
    showVerb();
    byId("class-form").onsubmit = ({ submitter }) => {
      const to = this.#matchTypedName(input.value);
      if (submitter !== byId("rename-class") || to === name) return;
      if (this.current === name) this.#chosen = to;
      store.edit([{ kind: "rename class", name, to }]);
    };
    byId("remove-class").onclick = () => {
      dialogById("class-dialog").close();
      store.edit([{ kind: "remove class", name }]);
      notify(`Removed “${name}”. Undo brings it back.`);
    };
    dialogById("class-dialog").showModal();
    input.select();
  }
}
