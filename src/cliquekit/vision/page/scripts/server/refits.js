/** Learning again, unasked, after each image or region that a person marks done. */

import { withStorage } from "page/state/outbox.js";
import { countDone } from "page/state/regions.js";
import { control } from "page/ui/dom.js";

/** @import { Editor } from "page/editor/editor.js" */
/** @import { Server } from "page/server/server.js" */
/** @import { Sync } from "page/server/sync.js" */
/** @import { Queue } from "page/views/queue.js" */

const N_RELABELLED = 3;
const KEY = "cliquekit refits";

/** @type {(server: Server, sync: Sync, editor: Editor, queue: Queue) => void} */
export function refitAfterDone(server, sync, editor, queue) {
  const [{ store }, choice] = [sync, control("refits")];
  let [nDone, isDue] = [countDone(store.result), false];
  choice.checked = withStorage((storage) => storage[KEY] !== "off", true);
  choice.onchange = () => withStorage((s) => (s[KEY] = choice.checked ? "on" : "off"), "");
  editor.addEventListener("open", () => (sync.openPlace = editor.place));
  editor.addEventListener("leave", () => (sync.openPlace = -1));

  // Only this tab's edits count, or each open tab would ask for the same refit.
  store.addEventListener("edit", () => (isDue ||= countDone(store.edited) > nDone));
  store.addEventListener("change", () => (nDone = countDone(store.edited)));
  sync.addEventListener("job", () => {
    if (sync.job?.state === "running" || store.outbox.entries.length) return;
    const isWanted = isDue && choice.checked && sync.hasModel;
    isDue = false;
    if (!isWanted) return;
    const places = queue.listToLabel(editor.place).slice(0, N_RELABELLED);
    // If another job has just begun, the next done image brings the refit.
    server.post("refit", { places }).catch(() => {});
  });
}
