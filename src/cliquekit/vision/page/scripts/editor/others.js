/** The strip of rejected and unlikely boxes, to pick from. */

import { listReplaced } from "page/state/actions.js";
import { byId, html, isPressed, onFirstClick, refill } from "page/ui/dom.js";
import { tile } from "page/ui/drawing.js";

/** @import { Editor } from "page/editor/editor.js" */

const MAX_TILES = 30;

/** @type {(image: LabelledImage, boxes: Box[]) => Box[]} Those that are not in use, best first. */
export function listUnused(image, boxes) {
  const keyOf = (/** @type {Box} */ { object, xyxy }) => `${object} ${xyxy}`;
  const seen = new Set(image.boxes.filter((box) => box.present).map(keyOf));
  const unused = boxes.filter((box) => !seen.has(keyOf(box)) && seen.add(keyOf(box)));
  return unused.sort((a, b) => b.score - a.score);
}

/** @type {(editor: Editor, result: Result, pictures: Pictures) => void} */
export function drawOthers(editor, result, pictures) {
  const strip = Object.assign(byId("others"), { hidden: !isPressed("show-others") });
  const { image, place } = editor;
  const boxes = strip.hidden ? [] : listUnused(image, [...image.boxes, ...image.alternatives]);
  const tiles = boxes.slice(0, MAX_TILES).map((box) => {
    const button = tile(result, { place, box }, pictures);
    const replaces = listReplaced(result, { place, box }).length > 0;
    button.append(html("b", {}, replaces ? "replaces" : "adds"));
    if (replaces) button.title += ". With Shift, it is added beside the box that it would replace.";
    button.onmouseenter = button.onfocus = () => editor.drawOverlay({ hovered: box });
    button.onmouseleave = button.onblur = () => editor.drawOverlay();
    button.onclick = onFirstClick(({ shiftKey }) => editor.pick(box, shiftKey));
    return button;
  });
  refill(strip, tiles.length ? tiles : [html("p", { className: "quiet" }, "No other boxes here.")]);
}
