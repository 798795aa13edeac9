/** The page as report.html: its result is inside it, and the edits stay in the browser. */

import { counted } from "page/dom.js";
import { notify, showSaving } from "page/notices.js";
import { Outbox } from "page/outbox.js";
import { Store } from "page/store.js";

const NO_ROOM =
  "This browser cannot keep your edits. Download the result before you close the tab.";

/** @type {(key: string, report: NonNullable<Start["report"]>) => [Store, Pictures]} */
export function openReport(key, { result, thumbnails, photos }) {
  const outbox = new Outbox(key);
  const store = new Store(result, outbox);
  const show = () => {
    const state = outbox.entries.length && outbox.isSafe ? "Kept in this browser" : "";
    showSaving(state, outbox.isSafe ? "" : NO_ROOM);
  };
  show();
  store.addEventListener("change", show);
  addEventListener("beforeunload", (event) => outbox.isSafe || event.preventDefault());
  addEventListener("storage", (event) => {
    if (!event.key?.includes(key)) return;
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
      const parts = path.toWellFormed().split("/").map(encodeURIComponent);
      return [this.thumbnail(place), [photos, ...parts].join("/")];
    },
    part(place) {
      const { width, height } = result.images[place];
      return { url: this.thumbnail(place), xyxy: [0, 0, width, height] };
    },
    faultOf: async () => "it had gone when the report was written",
  };
  return [store, pictures];
}
