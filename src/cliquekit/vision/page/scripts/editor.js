/** The view of one image, in which boxes are drawn and changed. */

import { changing, deleting, drawing, marking, picking } from "page/actions.js";
import { byId, control, counted, html, refill } from "page/dom.js";
import { stateOf, tile, titleOf } from "page/drawing.js";
import { openClassesOf } from "page/edits.js";
import { dragged, sidesOf, tidied } from "page/geometry.js";
import { Gestures } from "page/gestures.js";
import { arrows } from "page/keys.js";
import { Layers } from "page/layers.js";
import { notify } from "page/notices.js";
import { Viewport } from "page/viewport.js";

/** @import { Classes } from "page/classes.js" */
/** @import { Clicks } from "page/clicks.js" */
/** @import { Queue } from "page/queue.js" */
/** @import { Store } from "page/store.js" */

const ZOOM_STEP = 1.5;
const PAN_STEP = 80;
const FAST = 10;
const MAX_OFFERS = 30;
const MAX_ABSENT = 100;

/** @param {string} id */
const isOn = (id) => byId(id)?.ariaPressed === "true";

/** @implements {View} */
export class Editor {
  place = -1;
  viewport = new Viewport();
  /** @type {Clicks | null} */
  clicks = null;
  /** @type {Box[]} */
  shownBoxes = [];
  /** @type {Box | null} */
  selected = null;
  /** The selected box's corners. They outlast an edit, which makes all records anew. */
  #wanted = "";
  onDraw = () => {};
  /** @type {{ marked?: number[], suggested?: Box }} */
  #finding = {};
  #layers = new Layers(this.viewport);
  #gestures = new Gestures(this, this.viewport);
  #store;
  #pictures;
  #queue;
  #classes;

  /** @type {Shortcuts} */
  shortcuts = {
    ...arrows((direction, event) => this.#arrow(direction, event.shiftKey)),
    ...arrows((direction, event) => this.#nudge([1, 1], direction, event.shiftKey), "Alt+"),
    ",": () => this.#turn(-1),
    ".": () => this.#turn(1),
    PageUp: () => this.#turn(-1),
    PageDown: () => this.#turn(1),
    d: (event) => event.repeat || this.#finish(),
    q: () => this.#selectNext(-1),
    w: () => this.#selectNext(1),
    n: () => this.#addInMiddle(),
    s: () => byId("click-tool")?.click(),
    o: () => byId("show-others").click(),
    h: () => byId("hide-boxes").click(),
    "+": () => this.viewport.zoom(ZOOM_STEP),
    "=": () => this.viewport.zoom(ZOOM_STEP),
    "-": () => this.viewport.zoom(1 / ZOOM_STEP),
    0: () => this.viewport.fit(),
    Escape: () => this.#escape(),
  };

  /**
   * @param {Store} store
   * @param {Pictures} pictures
   * @param {Queue} queue
   * @param {Classes} classes
   */
  constructor(store, pictures, queue, classes) {
    this.#store = store;
    this.#pictures = pictures;
    this.#queue = queue;
    this.#classes = classes;
    const buttons = {
      previous: () => this.#turn(-1),
      next: () => this.#turn(1),
      finish: () => this.#finish(),
      "is-done": () => store.edit(marking(store.result, this.place, !this.image.done)),
      "delete-box": () => store.edit(deleting(store.result, this.selection())),
      "zoom-in": () => this.viewport.zoom(ZOOM_STEP),
      "zoom-out": () => this.viewport.zoom(1 / ZOOM_STEP),
      "zoom-fit": () => this.viewport.fit(),
    };
    for (const [id, action] of Object.entries(buttons)) byId(id).onclick = action;
    for (const toggle of byId("editor").querySelectorAll("[aria-pressed]")) {
      toggle.addEventListener("click", () => {
        toggle.ariaPressed = `${!isOn(toggle.id)}`;
        this.draw();
      });
    }
    this.viewport.addEventListener("change", () => this.drawOverlay());
  }

  get image() {
    return this.#store.result.images[this.place];
  }

  get boxesByClick() {
    return isOn("click-tool");
  }

  /** The address may name an image and a box: #editor/PLACE/CORNERS. */
  enter() {
    const [, place, corners] = location.hash.split("/");
    const candidates = [parseInt(place), this.place, this.#queue.nextToLabel(-1) ?? -1, 0];
    this.open(candidates.find((each) => each in this.#store.result.images) ?? 0, corners);
    byId("stage").focus();
  }

  /** @type {(place: number, selectedCorners?: string) => void} */
  open(place, selectedCorners = "") {
    this.place = place;
    this.#wanted = selectedCorners;
    try {
      history.replaceState(null, "", `#editor/${place}`);
    } catch {
      // Safari refuses more than a few a second. Only a reload needs the address.
    }
    this.#gestures.cancel();
    const fault = Object.assign(byId("stage-fault"), { hidden: true });
    this.viewport.show(this.image, this.#pictures.whole(place)).then(async (isShown) => {
      const reason = isShown ? "" : await this.#pictures.faultOf(place);
      if (place !== this.place) return;
      Object.assign(fault, {
        hidden: isShown,
        textContent: `This image cannot be shown: ${reason}.`,
      });
      for (const next of [this.#queue.beside(place, 1), this.#queue.nextToLabel(place)]) {
        if (next !== undefined)
          this.#pictures.whole(next).forEach((url) => this.viewport.load(url));
      }
    });
    this.draw();
  }

  selection() {
    return this.selected ? [{ place: this.place, box: this.selected }] : [];
  }

  draw() {
    if (!this.image) return this.enter(); // another program has shortened the result
    const [{ result }, { boxes, done }] = [this.#store, this.image];
    const present = boxes.filter((box) => box.present);
    const absent = isOn("show-others") ? this.#offers(boxes, MAX_ABSENT) : [];
    this.shownBoxes = isOn("hide-boxes") ? [] : [...absent, ...present];
    const wanted = this.shownBoxes.filter((box) => box.present && `${box.xyxy}` === this.#wanted);
    const chosen = wanted.find((box) => box === this.selected) ?? wanted[0];
    // If the detector relabels the image in mid-drag, the hand keeps its box.
    this.selected = chosen ?? (this.#gestures.isDragging ? this.selected : null);
    this.#layers.drawResting(
      this.shownBoxes.filter((box) => box !== this.selected),
      result.names,
    );
    this.drawOverlay();

    const { places } = this.#queue;
    const turn = places.includes(this.place)
      ? `${places.indexOf(this.place) + 1} of ${places.length}`
      : "";
    const title = (byId("image-name").title = titleOf(result, this.place));
    const count = html("span", { className: "quiet" }, turn);
    byId("image-name").replaceChildren(count, stateOf(result, this.place), title);
    control("is-done").checked = done;
    control("delete-box").disabled = !this.selected;
    this.#drawOffers();
    this.say(this.#status(present.length));
    this.onDraw();
  }

  /** @type {(marked?: number[], suggested?: Box) => void} Point out a finding, and its fix. */
  mark(marked, suggested) {
    if (!marked && !this.#finding.marked) return;
    this.#finding = { marked, suggested };
    this.drawOverlay();
  }

  /** @param {{ xyxy?: number[], hovered?: Box, crosshair?: number[] }} pointer `xyxy` is a drag's. */
  drawOverlay({ xyxy, ...pointer } = {}) {
    const { names } = this.#store.result;
    const object = Math.max(names.indexOf(this.#classes.current), 0);
    const base = this.selected ?? { object, score: 1, present: true, checked: true };
    const hovered = pointer.hovered === this.selected ? undefined : pointer.hovered;
    this.#layers.drawOverlay({
      ...pointer,
      ...this.#finding,
      hovered,
      selected: xyxy ? { ...base, xyxy, mask: undefined } : this.selected,
    });
  }

  /** @param {string} text */
  say(text) {
    byId("stage-status").textContent = text;
  }

  /** @param {Box | null} box */
  select(box) {
    this.selected = box;
    this.#wanted = `${box?.xyxy}`;
    this.draw();
  }

  /** @param {number[]} xyxy It is not selected, or choosing the next box's class would change it. */
  add(xyxy) {
    this.#store.edit(drawing(this.#store.result, this.place, xyxy, this.#classes.current));
  }

  /** @type {(xyxy: number[], run?: string) => void} */
  reshape(xyxy, run) {
    this.#wanted = `${xyxy}`;
    this.#store.edit(changing(this.#store.result, this.selection(), { xyxy }), run);
  }

  /** @param {Box} box */
  pick(box) {
    this.#wanted = `${box.xyxy}`;
    this.#store.edit(picking(this.#store.result, { place: this.place, box }));
  }

  /** @param {number[]} point */
  clickAt(point) {
    this.select(null);
    if (this.boxesByClick) this.clicks?.boxAt(point);
  }

  /** @param {number} nPresent */
  #status(nPresent) {
    if (this.selected) {
      const { xyxy, object, checked, score } = this.selected;
      const [[width, height], [x, y]] = [sidesOf(xyxy), xyxy].map((each) => each.map(Math.round));
      const state = checked ? "checked" : `score ${score.toFixed(2)}`;
      return `${this.#store.result.names[object]}, ${state}: ${width} × ${height} at ${x}, ${y}. Arrows move it, Alt+arrows resize it, and Esc lets go.`;
    }
    const how = this.boxesByClick ? "Click an object to box it" : "Drag to draw";
    return `${counted(nPresent, "box")}. ${how} as “${this.#classes.current}”. Press D when every object has its box.`;
  }

  /** @type {(boxes: Box[], most: number) => Box[]} The likeliest of those that are not in use. */
  #offers(boxes, most) {
    const used = this.image.boxes.filter((box) => box.present);
    const taken = new Set(used.map((box) => `${box.xyxy}`));
    const free = boxes.filter((box) => !taken.has(`${box.xyxy}`));
    return free.sort((a, b) => b.score - a.score).slice(0, most);
  }

  #drawOffers() {
    const strip = Object.assign(byId("others"), { hidden: !isOn("show-others") });
    const { boxes, alternatives } = this.image;
    const tiles = this.#offers(strip.hidden ? [] : [...boxes, ...alternatives], MAX_OFFERS).map(
      (box) => {
        const button = tile(this.#store.result, { place: this.place, box }, this.#pictures);
        button.onmouseenter = button.onfocus = () => this.drawOverlay({ hovered: box });
        button.onmouseleave = button.onblur = () => this.drawOverlay();
        button.onclick = () => this.pick(box);
        return button;
      },
    );
    refill(
      strip,
      tiles.length ? tiles : [html("p", { className: "quiet" }, "No other boxes here.")],
    );
  }

  /** @param {number} steps */
  #turn(steps) {
    const place = this.#queue.beside(this.place, steps);
    if (place !== undefined) this.open(place);
  }

  #finish() {
    const { result } = this.#store;
    if (!this.image.done || openClassesOf(result, this.image).length)
      this.#store.edit(marking(result, this.place, true));
    const next = this.#queue.nextToLabel(this.place);
    if (next === undefined) notify("All of these images are done.");
    else this.open(next);
  }

  /** @type {(direction: number[], isFast: boolean) => void} */
  #arrow(direction, isFast) {
    if (this.selected) this.#nudge([0, 0], direction, isFast);
    else if (isFast) this.viewport.pan(direction.map((each) => each * PAN_STEP));
    else if (direction[0]) this.#turn(direction[0]);
  }

  /** @type {(grip: number[], direction: number[], isFast: boolean) => void} */
  #nudge(grip, direction, isFast) {
    if (!this.selected) return;
    const step = Math.max(Math.round(1 / this.viewport.scale), 1) * (isFast ? FAST : 1);
    const shift = direction.map((each) => each * step);
    this.reshape(dragged(this.selected.xyxy, grip, shift, this.image), "nudge");
  }

  /** @param {number} steps In reading order. */
  #selectNext(steps) {
    const boxes = this.shownBoxes.filter((box) => box.present);
    boxes.sort((a, b) => a.xyxy[1] - b.xyxy[1] || a.xyxy[0] - b.xyxy[0]);
    const place = this.selected ? boxes.indexOf(this.selected) + steps : Math.min(steps, 0);
    this.select(boxes.at(place % boxes.length) ?? null);
    if (this.selected) this.viewport.reveal(this.selected.xyxy);
  }

  #addInMiddle() {
    const { region } = this.viewport;
    const half = Math.min(...sidesOf(region)) / 10;
    const middle = [0, 1].map((axis) => (region[axis] + region[axis + 2]) / 2);
    const corners = [-1, -1, 1, 1].map((sign, n) => Math.round(middle[n % 2] + sign * half));
    const xyxy = tidied(corners, this.image);
    this.#wanted = `${xyxy}`;
    this.add(xyxy);
  }

  #escape() {
    if (this.#gestures.isDragging) this.#gestures.cancel();
    else if (this.selected) this.select(null);
    else location.hash = "grid";
  }
}
