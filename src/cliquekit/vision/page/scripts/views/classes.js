/** The list of classes: choosing, adding, renaming, merging and removing. */

import { changeBoxes } from "page/state/actions.js";
import { countBoxes } from "page/state/counts.js";
import { byId, control, counted, dialog, html, refill } from "page/ui/dom.js";
import { colourOf } from "page/ui/drawing.js";
import { notify } from "page/ui/notices.js";

/** @import { Store } from "page/state/store.js" */

const FIRST_NAME = "object";
const N_KEYS = 9;

/** @param {string} name As `class_key` in Python: names that look the same are one class. */
export const tidy = (name) => name.normalize("NFC").trim().replace(/\s+/g, " ");

/**
 * Give boxes another class, and say so, since they may go out of sight.
 * @type {(store: Store, boxes: Placed[], name: string) => void}
 */
export function moveToClass(store, boxes, name) {
  const others = boxes.filter(({ box }) => store.result.names[box.object] !== name);
  if (!others.length) return;
  const boxesText = others.length > 1 ? counted(others.length, "box") : "the selected box";
  const what = boxesText + (others.some(({ box }) => box.track_checked) ? ", in every frame," : "");
  const from = store.result.names[others[0].box.object];
  store.edit(changeBoxes(store.result, others, { name }));
  notify(`Changed ${what} from “${from}” to “${name}”. Undo takes that back.`, { topic: "class" });
}

export class Classes {
  /** A running detector knows its classes by name. */
  areLocked = false;
  /** @type {(name: string, isClick: boolean) => void} */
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
      const name = this.#asKnown(control("new-class").value);
      if (!name) return;
      control("new-class").value = "";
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
    refill(
      byId("classes"),
      names.map((name, number) => this.#row(name, number)),
    );
  }

  /** @type {(name: string, number: number) => HTMLElement} */
  #row(name, number) {
    const swatch = html("span", { className: "swatch" }, number < N_KEYS ? `${number + 1}` : "");
    swatch.style.background = colourOf(number);
    const choose = html(
      "button",
      {
        className: "choose",
        title: name,
        ariaLabel: name,
        ariaPressed: `${name === this.current}`,
      },
      swatch,
      html("span", { className: "name" }, name),
      html("span", { className: "quiet" }, this.#counts[number].toLocaleString("en")),
    );
    choose.onclick = () => this.#choose(name, true);
    const change = html(
      "button",
      { ariaLabel: `Change ${name}`, title: "Rename, merge or remove" },
      "…",
    );
    change.onclick = () => this.#change(name, number);
    return html("li", {}, choose, change);
  }

  /** @type {(name: string, isClick: boolean) => void} */
  #choose(name, isClick) {
    this.#chosen = name;
    this.onChoice(name, isClick);
    this.draw();
  }

  /** @param {string} typed */
  #asKnown(typed) {
    return this.#store.result.names.find((name) => tidy(name) === tidy(typed)) ?? tidy(typed);
  }

  /** @type {(name: string, number: number) => void} */
  #change(name, number) {
    if (this.areLocked)
      return notify("Classes cannot be changed while a job runs. Wait, or cancel it.", {
        topic: "job",
      });
    const [store, input] = [this.#store, control("class-name")];
    const others = store.result.names.filter((other) => other !== name);
    byId("class-title").textContent = `The class “${name}”`;
    byId("class-names").replaceChildren(...others.map((other) => new Option(other)));
    byId("remove-class").textContent = `Remove it, with ${counted(this.#counts[number], "box")}`;
    const showVerb = () => {
      const merges = others.includes(this.#asKnown(input.value));
      byId("rename-class").textContent = merges ? "Merge" : "Rename";
    };
    Object.assign(input, { value: name, oninput: showVerb });
    showVerb();
    byId("class-form").onsubmit = ({ submitter }) => {
      const to = this.#asKnown(input.value);
      if (submitter !== byId("rename-class") || to === name) return;
      if (this.current === name) this.#chosen = to;
      store.edit([{ kind: "rename class", name, to }]);
    };
    byId("remove-class").onclick = () => {
      dialog("class-dialog").close();
      store.edit([{ kind: "remove class", name }]);
      notify(`Removed “${name}”. Undo brings it back.`);
    };
    dialog("class-dialog").showModal();
    input.select();
  }
}
