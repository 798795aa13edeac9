/** The view of many images at once. */

import { markDone } from "page/state/actions.js";
import { findBestCandidate } from "page/state/cuts.js";
import { openClassesOf } from "page/state/edits.js";
import { countExported, isExported } from "page/state/exporting.js";
import { byId, counted, html, refill, svg } from "page/ui/dom.js";
import { listFaintBoxes, outlineAll, outlineRegions, stateOf, titleOf } from "page/ui/drawing.js";
import { arrowsIn } from "page/ui/keys.js";
import { loadWhenSeen } from "page/ui/loading.js";
import { Pager } from "page/views/pager.js";

/** @import { Queue } from "page/views/queue.js" */
/** @import { Store } from "page/state/store.js" */

const PAGE_SIZE = 60;

/** @implements {View} */
export class Grid {
  shortcuts = arrowsIn(byId("cards"));
  #store;
  #pictures;
  #queue;
  pager = new Pager(byId("grid-pages"), PAGE_SIZE, () => this.draw());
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
      this.pager.page = 0;
      this.draw();
    };
    byId("confirm-early").onclick = () =>
      store.edit(this.#doneEarly().flatMap((place) => markDone(store.result, place, true)));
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
    this.#queue.refresh();
    const { places } = this.#queue;
    const shown = this.pager.shown(places);
    this.#thumbnails = new Map(shown.map((place) => [place, this.#thumbnail(place)]));
    refill(
      byId("cards"),
      [...this.#thumbnails].map(([place, image]) => this.#card(place, image)),
    );
    const [nAll, { nImages, nBoxes }] = [result.images.length, countExported(result)];
    const nShown = places.length < nAll ? `${places.length.toLocaleString("en")} of ` : "";
    byId("grid-count").textContent = nShown + counted(nAll, "image");
    byId("export-count").textContent =
      `An export has ${counted(nImages, "image")}, with ${counted(nBoxes, "box")}` +
      (nShown ? ", whatever the filters." : ".");
    byId("videos").textContent = describeVideos(result);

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
    const image = result.images[place];
    const { width, height, boxes } = image;
    const shown = [...listFaintBoxes(image), ...boxes.filter((box) => box.present)];
    const drawn = [...outlineAll(shown), ...outlineRegions(image)];
    const layer = svg("svg", { viewBox: `0 0 ${width} ${height}` }, ...drawn);
    const title = titleOf(result, place);
    const caption = html(
      "div",
      { className: "caption" },
      html("span", { className: "path" }, title),
      html("span", { className: "quiet" }, describeBoxes(image)),
    );
    const frame = html("div", { className: "frame" }, thumbnail, layer, stateOf(result, place));
    if (shown.length && !isExported(result, image))
      frame.append(html("span", { className: "unexported" }, "not exported"));
    return html("a", { className: "card", href: `#editor/${place}`, title }, frame, caption);
  }
}

/** @param {LabelledImage} image Count its boxes, and give the range of the unchecked ones' scores. */
function describeBoxes(image) {
  const present = image.boxes.filter((box) => box.present);
  const best = findBestCandidate(image);
  if (best) return `best candidate ${best.score.toFixed(2)}`;
  const scores = present.flatMap((box) => (box.checked ? [] : box.score.toFixed(2))).sort();
  const range = [...new Set([scores[0], scores.at(-1)])].join("–");
  return counted(present.length, "box") + (range && `, ${range}`);
}

/** @param {Result} result Say how many of its videos' frames are listed, unless all are. */
function describeVideos({ images, frame_counts: counts = {} }) {
  const frames = images.filter(({ frame }) => frame !== null);
  /** @type {Map<string | null, number>} Without its count, a video is as long as it is seen to be. */
  const lengths = new Map();
  for (const { path, content, frame } of frames)
    lengths.set(path, Math.max(counts[content] ?? Number(frame) + 1, lengths.get(path) ?? 0));
  const nAll = [...lengths.values()].reduce((a, b) => a + b, 0);
  if (frames.length >= nAll) return "";
  const least = frames.every(({ content }) => content in counts) ? "" : "at least ";
  const of = lengths.size > 1 ? counted(lengths.size, "video") : [...lengths.keys()][0];
  return `This lists ${frames.length.toLocaleString("en")} of ${least}${counted(nAll, "frame")} of ${of}. For more, give the video again with a higher --fps.`;
}
