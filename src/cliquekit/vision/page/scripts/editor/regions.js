/** Run the buttons that mark the part in view as done, and that reopen a done region. */

import { markRegionDone, reopenRegions } from "page/state/actions.js";
import { containsCentre } from "page/state/regions.js";
import { byId, onFirstClick } from "page/ui/dom.js";
import { notify } from "page/ui/notices.js";

/** @import { Editor } from "page/editor/editor.js" */
/** @import { Store } from "page/state/store.js" */

const TOPIC = "done";

/**
 * Attach Region done and Reopen region. The second shows while the view's centre is in a done
 * region.
 * @type {(editor: Editor, store: Store) => void}
 */
export function setUpRegionButtons(editor, store) {
  const listUnderCentre = () =>
    (editor.image?.done_regions ?? [])
      .map(({ xyxy }) => xyxy)
      .filter((xyxy) => containsCentre(xyxy, editor.viewport.region));
  const draw = () => (byId("reopen-region").hidden = !listUnderCentre().length);
  editor.addEventListener("draw", draw);
  editor.viewport.addEventListener("change", draw);

  byId("reopen-region").onclick = () =>
    store.edit(reopenRegions(store.result, editor.place, listUnderCentre()));
  byId("finish-region").onclick = onFirstClick(() => {
    const [{ width, height }, { region }] = [editor.image, editor.viewport];
    if (`${region}` === `${[0, 0, width, height]}`)
      return notify("Zoom in on the region first. For the whole image, press D.", { topic: TOPIC });
    if (!editor.checkReadyForDone()) return;
    store.edit(markRegionDone(store.result, editor.place, region));
    notify("The part in view is marked done.", { topic: TOPIC });
  });
}
