/** Show many images at once, as a grid of cards. */

import { markDone } from "page/state/actions.js";
import { findBestCandidate } from "page/state/cuts.js";
import { listOpenClasses } from "page/state/edits.js";
import { countExported, isExported } from "page/state/exporting.js";
import { byId, formatCount, makeHtml, makeSvg, replaceKeepingFocus } from "page/ui/dom.js";
import {
  formatImageTitle,
  listFaintBoxes,
  makeOutlines,
  makeRegionOutlines,
  makeStateBadge,
} from "page/ui/drawing.js";
import { makeGridShortcuts } from "page/ui/keys.js";
import { loadWhenSeen } from "page/ui/loading.js";
import { Pager } from "page/views/pager.js";

/** @import { Queue } from "page/views/queue.js" */
/** @import { Store } from "page/state/store.js" */

const PAGE_SIZE = 60;

/** @implements {View} */
export class Grid {
  shortcuts = makeGridShortcuts(byId("cards"));
  #store;
  #pictures;
  #queue;
  pager = new Pager(byId("grid-pages"), PAGE_SIZE, () => this.draw());
  /** @type {Map<number, HTMLImageElement>} Reused between redraws, so that they do not flicker. */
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
      store.edit(
        this.#listDoneBeforeNewClass().flatMap((place) => markDone(store.result, place, true)),
      );
  }

  /** List the indexes of the images that were marked done before a class was added. */
  #listDoneBeforeNewClass() {
    const { result } = this.#store;
    return result.images.flatMap((image, place) =>
      image.done && listOpenClasses(result, image).length ? [place] : [],
    );
  }

  listSelected() {
    return [];
  }

  draw() {
    const { result } = this.#store;
    this.#queue.refresh();
    const { places } = this.#queue;
    const shown = this.pager.slicePage(places);
    this.#thumbnails = new Map(shown.map((place) => [place, this.#getThumbnail(place)]));
    replaceKeepingFocus(
      byId("cards"),
      [...this.#thumbnails].map(([place, image]) => this.#makeCard(place, image)),
    );
    const [nAll, { nImages, nBoxes }] = [result.images.length, countExported(result)];
    const nShown = places.length < nAll ? `${places.length.toLocaleString("en")} of ` : "";
    byId("grid-count").textContent = nShown + formatCount(nAll, "image");
    byId("export-count").textContent =
      `An export has ${formatCount(nImages, "image")}, with ${formatCount(nBoxes, "box")}` +
      (nShown ? ", whatever the filters." : ".");
    byId("videos").textContent = describeVideos(result);

    const nEarly = this.#listDoneBeforeNewClass().length;
    byId("done-early").hidden = !nEarly;
    byId("done-early").children[0].textContent =
      `${formatCount(nEarly, "image was", "images were")} done before a class was added. Learn looks for it there, and reopens those that show it.`;

    const warnings = result.warnings.map((text) => makeHtml("p", { className: "warning" }, text));
    byId("warnings").replaceChildren(...warnings);
    const [summary, list] = byId("skipped").children;
    byId("skipped").hidden = !result.skipped.length;
    summary.textContent = `Skipped: ${formatCount(result.skipped.length, "file")}`;
    const lines = result.skipped.map(({ path, reason }) => `${path ?? "in memory"}: ${reason}`);
    list.textContent = lines.join("\n");
  }

  /**
   * Return an image's thumbnail element, reused if it is shown already.
   * @param {number} place
   */
  #getThumbnail(place) {
    const [src, known] = [this.#pictures.getThumbnailUrl(place), this.#thumbnails.get(place)];
    if (known && known.dataset.src === src) return known;
    const image = makeHtml("img", { alt: "" });
    loadWhenSeen(image, (image.dataset.src = src));
    image.onerror = () => (image.alt = "This image cannot be shown");
    return image;
  }

  /**
   * Create an image's card: its thumbnail with boxes, state and caption, as a link to the editor.
   * @type {(place: number, thumbnail: HTMLImageElement) => HTMLElement}
   */
  #makeCard(place, thumbnail) {
    const { result } = this.#store;
    const image = result.images[place];
    const { width, height, boxes } = image;
    const shown = [...listFaintBoxes(image), ...boxes.filter((box) => box.present)];
    const drawn = [...makeOutlines(shown), ...makeRegionOutlines(image)];
    const layer = makeSvg("svg", { viewBox: `0 0 ${width} ${height}` }, ...drawn);
    const title = formatImageTitle(result, place);
    const caption = makeHtml(
      "div",
      { className: "caption" },
      makeHtml("span", { className: "path" }, title),
      makeHtml("span", { className: "quiet" }, describeBoxes(image)),
    );
    const frame = makeHtml(
      "div",
      { className: "frame" },
      thumbnail,
      layer,
      makeStateBadge(result, place),
    );
    if (shown.length && !isExported(result, image))
      frame.append(makeHtml("span", { className: "unexported" }, "not exported"));
    return makeHtml("a", { className: "card", href: `#editor/${place}`, title }, frame, caption);
  }
}

/**
 * Return a card's caption: the number of boxes and the range of unchecked scores, or else the best
 * candidate's score.
 * @param {LabelledImage} image
 */
function describeBoxes(image) {
  const present = image.boxes.filter((box) => box.present);
  const best = findBestCandidate(image);
  if (best) return `best candidate ${best.score.toFixed(2)}`;
  const scores = present.flatMap((box) => (box.checked ? [] : box.score.toFixed(2))).sort();
  const range = [...new Set([scores[0], scores.at(-1)])].join("–");
  return formatCount(present.length, "box") + (range && `, ${range}`);
}

/**
 * Return a sentence on how many of the videos' frames the result lists, or "" if it lists all.
 * @param {Result} result
 */
function describeVideos({ images, frame_counts: counts = {} }) {
  const frames = images.filter(({ frame }) => frame !== null);
  // If a video's number of frames is not recorded, its last listed frame gives a lower bound.
  /** @type {Map<string | null, number>} */
  const lengths = new Map();
  for (const { path, content, frame } of frames)
    lengths.set(path, Math.max(counts[content] ?? Number(frame) + 1, lengths.get(path) ?? 0));
  const nAll = [...lengths.values()].reduce((a, b) => a + b, 0);
  if (frames.length >= nAll) return "";
  const least = frames.every(({ content }) => content in counts) ? "" : "at least ";
  const of = lengths.size > 1 ? formatCount(lengths.size, "video") : [...lengths.keys()][0];
  return `This lists ${frames.length.toLocaleString("en")} of ${least}${formatCount(nAll, "frame")} of ${of}. For more, give the video again with a higher --fps.`;
}
