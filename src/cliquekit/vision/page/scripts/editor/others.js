/** Show the strip of rejected and unlikely boxes, from which the user can pick one. */

import { listReplaced } from "page/state/actions.js";
import { byId, isPressed, makeHtml, onFirstClick, replaceKeepingFocus } from "page/ui/dom.js";
import { makeTile } from "page/ui/drawing.js";

/** @import { Editor } from "page/editor/editor.js" */

const MAX_TILES = 30;

/**
 * List those of `boxes` that match no present box of the image, without repeats, best first.
 * @type {(image: LabelledImage, boxes: Box[]) => Box[]}
 */
export function listUnused(image, boxes) {
  const makeKey = (/** @type {Box} */ { object, xyxy }) => `${object} ${xyxy}`;
  const seen = new Set(image.boxes.filter((box) => box.present).map(makeKey));
  const unused = boxes.filter((box) => !seen.has(makeKey(box)) && seen.add(makeKey(box)));
  return unused.sort((a, b) => b.score - a.score);
}

/**
 * Fill the strip with a tile for each of the open image's absent boxes and alternatives. Hide it if
 * Other boxes is off.
 * @type {(editor: Editor, result: Result, pictures: Pictures) => void}
 */
export function drawOtherBoxes(editor, result, pictures) {
  const strip = Object.assign(byId("others"), { hidden: !isPressed("show-others") });
  const { image, place } = editor;
  const boxes = strip.hidden ? [] : listUnused(image, [...image.boxes, ...image.alternatives]);
  const tiles = boxes.slice(0, MAX_TILES).map((box) => {
    const button = makeTile(result, { place, box }, pictures);
    const replaces = listReplaced(result, { place, box }).length > 0;
    button.append(makeHtml("b", {}, replaces ? "replaces" : "adds"));
    if (replaces) button.title += ". With Shift, it is added beside the box that it would replace.";
    button.onmouseenter = button.onfocus = () => editor.drawOverlay({ hovered: box });
    button.onmouseleave = button.onblur = () => editor.drawOverlay();
    button.onclick = onFirstClick(({ shiftKey }) => editor.pick(box, shiftKey));
    return button;
  });
  replaceKeepingFocus(
    strip,
    tiles.length ? tiles : [makeHtml("p", { className: "quiet" }, "No other boxes here.")],
  );
}
