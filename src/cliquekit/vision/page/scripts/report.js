/** The page as report.html: its result is inside it, and the edits stay in the browser. */

import { placeOf } from "page/state/edits.js";
import { Outbox, withStorage } from "page/state/outbox.js";
import { Store } from "page/state/store.js";
import { counted, html } from "page/ui/dom.js";
import { notify, showSaving } from "page/ui/notices.js";

const NO_ROOM =
  "This browser cannot keep your edits. Download the result before you close the tab.";
const WEB_IMAGE = /\.(jpe?g|png|webp|bmp|gif)$/i;

/** @param {string} path A drive's letter becomes the start of a URL's path. */
const encodePath = (path) =>
  path
    .toWellFormed()
    .split("/")
    .map(encodeURIComponent)
    .join("/")
    .replace(/^([a-z])%3A/i, "/$1:");

/** @param {URL} url Of a file. Only a folder on another computer has a host. */
const decodePath = ({ host, pathname }) =>
  (host ? `//${host}` : "") + decodeURIComponent(pathname).replace(/^\/([a-z]:)/i, "$1");

/**
 * A rerun writes a new version of the report in the same place, and a moved report is the same
 * version in a new place. Both find the earlier edits.
 * @type {(collection: string, version: string) => string}
 */
function chooseKey(collection, version) {
  const [here, alias] = [`${collection} ${location.pathname}`, `cliquekit ${version} key`];
  return withStorage((storage) => {
    const moved = `cliquekit ${here} key`;
    return (storage[alias] = storage[moved] ??= storage[alias] ?? here);
  }, here);
}

/** @type {(collection: string, report: NonNullable<Start["report"]>) => [Store, Pictures, () => Result]} */
export function openReport(collection, { result, version, thumbnails }) {
  const key = chooseKey(collection, version);
  const outbox = new Outbox(key, result.editor.report_edits);
  const store = new Store(result, outbox);
  const root = result.root && (globalThis.photosRoot ?? result.root);
  const photos = root && new URL(`${encodePath(root)}/`, location.href);
  const show = () => {
    const state = outbox.entries.length && outbox.isSafe ? "Kept in this browser" : "";
    showSaving(state, outbox.isSafe ? "" : NO_ROOM);
  };
  show();
  store.addEventListener("change", show);
  addEventListener("beforeunload", (event) => outbox.isSafe || event.preventDefault());
  addEventListener("storage", (event) => {
    if (!event.key?.includes(`${key} edit`)) return;
    outbox.takeUpAll();
    store.rebase(result);
    notify("Another tab has edited this report. Its edits are shown here too.");
  });
  if (outbox.entries.length) notify(`Restored ${counted(outbox.entries.length, "earlier edit")}.`);

  /** @type {Pictures} */
  const pictures = {
    thumbnail: (place) => thumbnails[place] ?? "data:,",
    whole(place) {
      const { path, frame } = result.images[place];
      // Without a thumbnail, the photo had gone before the report was written.
      if (!thumbnails[place] || !photos || !path || frame !== null) return [this.thumbnail(place)];
      return [this.thumbnail(place), photos + encodePath(path)];
    },
    part(place) {
      const { width, height } = result.images[place];
      return { url: this.thumbnail(place), xyxy: [0, 0, width, height] };
    },
    faultOf: async () => "it had gone when the report was written",
  };

  // On the machine with the photos, a download may land in any folder and needs their full path.
  // Anywhere else, the path would only tell where the report lies.
  let isInPlace = true;
  const probe = result.images.findLastIndex(
    ({ path }, n) => thumbnails[n] && WEB_IMAGE.test(path ?? ""),
  );
  if (probe >= 0)
    html("img", { src: pictures.whole(probe).at(-1), onerror: () => (isInPlace = false) });
  const correct = () => {
    const isTakenIn = (/** @type {Step} */ step) =>
      step.kind !== "boxes" || placeOf(result, step) >= 0;
    const ids = outbox.entries.filter(({ edit }) => edit.every(isTakenIn)).map(({ id }) => id);
    return {
      ...store.edited,
      root: photos && isInPlace && photos.protocol === "file:" ? decodePath(photos) : root,
      editor: { ...result.editor, report_edits: [...result.editor.report_edits, ...ids] },
    };
  };
  return [store, pictures, correct];
}
