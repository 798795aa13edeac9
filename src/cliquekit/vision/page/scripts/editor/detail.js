/**
 * Lay a sharp picture of the part in view over the overview of an image that is too large to load.
 */

import { measureSides } from "page/state/geometry.js";
import { byId, makeHtml } from "page/ui/dom.js";

/** @import { Editor } from "page/editor/editor.js" */

const REST_MS = 120; // how long the view must rest before its picture is loaded

/**
 * Set up the editor to load a sharp picture of the view whenever panning or zooming pauses.
 * @type {(editor: Editor, pictures: Pictures) => void}
 */
export function showDetails(editor, pictures) {
  let [timer, isLoading, isStale] = [0, false, false];
  const schedule = () => {
    clearTimeout(timer);
    timer = setTimeout(load, REST_MS);
  };

  /** Fetch and show a picture of the region in view, if the overview is too coarse at this zoom. */
  async function load() {
    // One at a time, or a long pan would queue up pictures that nobody will see.
    if ((isStale = isLoading)) return;
    const overview = byId("picture").querySelector("img");
    await overview?.decode().catch(() => {});
    const [{ place, image }, { region, scale }] = [editor, editor.viewport];
    const zoom = Math.min(scale * devicePixelRatio, 1);
    if (!(
      pictures.getDetailUrl &&
      overview?.naturalWidth &&
      overview.naturalWidth < zoom * image.width
    ))
      return;
    const [width, height] = measureSides(region);
    const src = pictures.getDetailUrl(place, region, Math.ceil(zoom * Math.max(width, height)));
    const detail = makeHtml("img", { src, alt: "", className: "detail" });
    detail.style.cssText = `left: ${region[0]}px; top: ${region[1]}px; width: ${width}px; height: ${height}px`;
    isLoading = true;
    await detail.decode().catch(() => {});
    isLoading = false;
    if (detail.naturalWidth && editor.place === place) {
      byId("picture").querySelector(".detail")?.remove();
      byId("picture").append(detail);
    }
    if (isStale) schedule();
  }

  editor.viewport.addEventListener("change", schedule);
}
