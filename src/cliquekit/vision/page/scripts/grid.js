/** The view of many images at once. */

import { marking, switchingOff } from "page/actions.js";
import { byId, control, counted, html, offer, refill, svg } from "page/dom.js";
import { outline, stateOf, titleOf } from "page/drawing.js";
import { openClassesOf } from "page/edits.js";
import { arrowsIn } from "page/keys.js";
import { loadWhenSeen } from "page/loading.js";
import { Pager } from "page/pager.js";

/** @import { Queue } from "page/queue.js" */
/** @import { Store } from "page/store.js" */

const PAGE_SIZE = 60;

/** @implements {View} */
export class Grid {
  shortcuts = arrowsIn(byId("cards"));
  #store;
  #pictures;
  #queue;
  #pager = new Pager(byId("grid-pages"), PAGE_SIZE, () => this.draw());
  /** @type {Map<number, HTMLImageElement>} Kept, so that a redraw does not flicker. */
  #thumbnails = new Map();

  /**
   * @param {Store} store
   * @param {Pictures} pictures
   * @param {Queue} queue
   */
  constructor(store, pictures, queue) {
    this.#store = store;
    this.#pictures = pictures;
    this.#queue = queue;
    byId("filters").onsubmit = (event) => event.preventDefault();
    byId("filters").oninput = () => {
      this.#pager.page = 0;
      this.draw();
    };
    byId("drop-low").onclick = () => store.edit(switchingOff(store.result, this.#lowBoxes()));
    byId("confirm-early").onclick = () =>
      store.edit(this.#doneEarly().flatMap((place) => marking(store.result, place, true)));
  }

  /** The places of the images that were marked done before a class was added. */
  #doneEarly() {
    const { result } = this.#store;
    return result.images.flatMap((image, place) =>
      image.done && openClassesOf(result, image).length ? [place] : [],
    );
  }

  selection() {
    return [];
  }

  draw() {
    const { result } = this.#store;
    offer(control("filter-class"), result.names, "All");
    this.#queue.refresh();
    const { places, filter } = this.#queue;
    const shown = this.#pager.shown(places);
    this.#thumbnails = new Map(shown.map((place) => [place, this.#thumbnail(place)]));
    refill(
      byId("cards"),
      [...this.#thumbnails].map(([place, image]) => this.#card(place, image)),
    );
    byId("grid-count").textContent = counted(places.length, "image");
    const nLow = this.#lowBoxes().length;
    byId("drop-low").hidden = !nLow;
    byId("drop-low").textContent = `Drop ${counted(nLow, "box")} under ${filter.low}`;

    const nEarly = this.#doneEarly().length;
    byId("done-early").hidden = !nEarly;
    byId("done-early").children[0].textContent =
      `${counted(nEarly, "image was", "images were")} done before a class was added. Learn looks for it there, and reopens those that show it.`;

    const warnings = result.warnings.map((text) => html("p", { className: "warning" }, text));
    byId("warnings").replaceChildren(...warnings);
    const [summary, list] = byId("skipped").children;
    byId("skipped").hidden = !result.skipped.length;
    summary.textContent = `Skipped: ${counted(result.skipped.length, "file")}`;
    const lines = result.skipped.map(({ path, reason }) => `${path ?? "in memory"}: ${reason}`);
    list.textContent = lines.join("\n");
  }

  /** Those under the filter's lowest score. What a person has checked is never among them. */
  #lowBoxes() {
    const { low, isOfClass } = this.#queue.filter;
    return (low > 0 ? this.#store.result.images : []).flatMap(({ boxes }, place) =>
      boxes
        .filter((b) => isOfClass(b) && !b.checked && b.score < low)
        .map((box) => ({ place, box })),
    );
  }

  /** @param {number} place */
  #thumbnail(place) {
    const [src, known] = [this.#pictures.thumbnail(place), this.#thumbnails.get(place)];
    if (known && known.dataset.src === src) return known;
    const image = html("img", { alt: "" });
    loadWhenSeen(image, (image.dataset.src = src));
    image.onerror = () => (image.alt = "This image cannot be shown");
    return image;
  }

  /** @type {(place: number, thumbnail: HTMLImageElement) => HTMLElement} */
  #card(place, thumbnail) {
    const { result } = this.#store;
    const { width, height, boxes } = result.images[place];
    const present = boxes.filter((box) => box.present);
    const layer = svg("svg", { viewBox: `0 0 ${width} ${height}` }, ...present.map(outline));
    const title = titleOf(result, place);
    const caption = html(
      "div",
      { className: "caption" },
      html("span", { className: "path" }, title),
      html("span", { className: "quiet" }, counted(present.length, "box")),
    );
    const frame = html("div", { className: "frame" }, thumbnail, layer, stateOf(result, place));
    return html("a", { className: "card", href: `#editor/${place}`, title }, frame, caption);
  }
}
