/**
 * Run the page as report.html: the result is inside the file, and the edits stay in the browser.
 */

import { findPlace } from "page/state/edits.js";
import { Outbox, withStorage } from "page/state/outbox.js";
import { Store } from "page/state/store.js";
import { formatCount, makeHtml } from "page/ui/dom.js";
import { notify, showSaveState } from "page/ui/notices.js";

const NO_STORAGE_MESSAGE =
  "This browser cannot keep your edits. Download the result before you close the tab.";
const WEB_IMAGE = /\.(jpe?g|png|webp|bmp|gif)$/i;

/**
 * Convert a file path to a URL's path. A Windows drive letter gets a slash before it.
 * @param {string} path
 */
const encodePath = (path) =>
  path
    .toWellFormed()
    .split("/")
    .map(encodeURIComponent)
    .join("/")
    .replace(/^([a-z])%3A/i, "/$1:");

/**
 * Convert a file URL to a file path. A URL with a host gives a network path.
 * @param {URL} url
 */
const decodePath = ({ host, pathname }) =>
  (host ? `//${host}` : "") + decodeURIComponent(pathname).replace(/^\/([a-z]:)/i, "$1");

/**
 * Return the key under which the browser stores this report's edits.
 *
 * The key is remembered both for the report's location and for its version. So a report that was
 * written again in the same place, and one that was moved, both find their earlier edits.
 * @type {(collection: string, version: string) => string}
 */
function chooseKey(collection, version) {
  const [here, alias] = [`${collection} ${location.pathname}`, `cliquekit ${version} key`];
  return withStorage((storage) => {
    const moved = `cliquekit ${here} key`;
    return (storage[alias] = storage[moved] ??= storage[alias] ?? here);
  }, here);
}

/**
 * Set up an offline report, with the edits that the browser has stored for it.
 *
 * Return its store, its source of pictures, and a function that builds the corrected result for
 * download.
 * @type {(collection: string, report: NonNullable<Start["report"]>) => [Store, Pictures, () => Result]}
 */
export function openReport(collection, { result, version, thumbnails }) {
  const key = chooseKey(collection, version);
  const outbox = new Outbox(key, result.editor.report_edits);
  const store = new Store(result, outbox);
  const root = result.root && (globalThis.photosRoot ?? result.root);
  const photos = root && new URL(`${encodePath(root)}/`, location.href);
  const drawSaveState = () => {
    const state = outbox.entries.length && outbox.isSafe ? "Kept in this browser" : "";
    showSaveState(state, outbox.isSafe ? "" : NO_STORAGE_MESSAGE);
  };
  drawSaveState();
  store.addEventListener("change", drawSaveState);
  addEventListener("beforeunload", (event) => outbox.isSafe || event.preventDefault());
  addEventListener("storage", (event) => {
    if (!event.key?.includes(`${key} edit`)) return;
    outbox.loadStored();
    store.rebase(result);
    notify("Another tab has edited this report. Its edits are shown here too.");
  });
  if (outbox.entries.length)
    notify(`Restored ${formatCount(outbox.entries.length, "earlier edit")}.`);

  /** @type {Pictures} */
  const pictures = {
    getThumbnailUrl: (place) => thumbnails[place] ?? "data:,",
    listWholeUrls(place) {
      const { path, frame } = result.images[place];
      // Without a thumbnail, the photo had gone before the report was written.
      if (!thumbnails[place] || !photos || !path || frame !== null)
        return [this.getThumbnailUrl(place)];
      return [this.getThumbnailUrl(place), photos + encodePath(path)];
    },
    getPart(place) {
      const { width, height } = result.images[place];
      return { url: this.getThumbnailUrl(place), xyxy: [0, 0, width, height] };
    },
    explainFault: async () => "it had gone when the report was written",
  };

  // On the machine with the photos, a download may land in any folder, so it needs their full
  // path. Anywhere else that path would only reveal where the report lies. Loading one photo tells
  // which is the case.
  let arePhotosReachable = true;
  const probe = result.images.findLastIndex(
    ({ path }, n) => thumbnails[n] && WEB_IMAGE.test(path ?? ""),
  );
  if (probe >= 0)
    makeHtml("img", {
      src: pictures.listWholeUrls(probe).at(-1),
      onerror: () => (arePhotosReachable = false),
    });
  const buildDownload = () => {
    const isApplied = (/** @type {Step} */ step) =>
      step.kind !== "boxes" || findPlace(result, step) >= 0;
    const ids = outbox.entries.filter(({ edit }) => edit.every(isApplied)).map(({ id }) => id);
    return {
      ...store.edited,
      root: photos && arePhotosReachable && photos.protocol === "file:" ? decodePath(photos) : root,
      editor: { ...result.editor, report_edits: [...result.editor.report_edits, ...ids] },
    };
  };
  return [store, pictures, buildDownload];
}
