/**
 * Have the detector learn again in the background, after each image or region that is marked done.
 */

import { withStorage } from "page/state/outbox.js";
import { countDone } from "page/state/regions.js";
import { controlById } from "page/ui/dom.js";

/** @import { Editor } from "page/editor/editor.js" */
/** @import { Server } from "page/server/server.js" */
/** @import { Sync } from "page/server/sync.js" */
/** @import { Queue } from "page/views/queue.js" */

const N_RELABELLED = 3;
const KEY = "cliquekit refits";

/**
 * Set up the listeners that request a refit whenever the user has marked more as done.
 *
 * It is requested once the edits are saved and no job runs, if there is a model and the checkbox is
 * on.
 * @type {(server: Server, sync: Sync, editor: Editor, queue: Queue) => void}
 */
export function refitAfterDone(server, sync, editor, queue) {
  const [{ store }, checkbox] = [sync, controlById("refits")];
  let [nDone, isDue] = [countDone(store.result), false];
  checkbox.checked = withStorage((storage) => storage[KEY] !== "off", true);
  checkbox.onchange = () => withStorage((s) => (s[KEY] = checkbox.checked ? "on" : "off"), "");
  editor.addEventListener("open", () => (sync.openPlace = editor.place));
  editor.addEventListener("leave", () => (sync.openPlace = -1));

  // Only this tab's edits count, or each open tab would ask for the same refit.
  store.addEventListener("edit", () => (isDue ||= countDone(store.edited) > nDone));
  store.addEventListener("change", () => (nDone = countDone(store.edited)));
  sync.addEventListener("job", () => {
    if (sync.job?.state === "running" || store.outbox.entries.length) return;
    const isWanted = isDue && checkbox.checked && sync.hasModel;
    isDue = false;
    if (!isWanted) return;
    const places = queue.listToLabel(editor.place).slice(0, N_RELABELLED);
    // This fails if another job has just begun. The next done image then requests a refit.
    server.post("refit", { places }).catch(() => {});
  });
}
