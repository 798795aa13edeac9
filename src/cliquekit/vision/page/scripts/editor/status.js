/** Write the line under the picture: what is happening, what is proposed, or what to do next. */

import { measureSides } from "page/state/geometry.js";
import { byId, controlById, formatCount, isPressed } from "page/ui/dom.js";

/** @import { Editor } from "page/editor/editor.js" */

/**
 * Update the editor's status line, and the buttons that accept or dismiss a proposal.
 * @type {(editor: Editor, result: Result) => void}
 */
export function drawStatus(editor, result) {
  const { proposal, clicks, offers } = editor;
  const [clicking, searching] = [clicks?.activity, offers?.activity];
  const hint = proposal?.text ?? describeTool(editor, result);
  const text = clicking ? `${clicking}… Esc stops waiting.` : hint;
  const status = byId("stage-status");
  const all = searching && !clicking ? `${searching}… ${proposal ? text : "You can go on."}` : text;
  if (status.textContent !== all) status.textContent = all; // a screen reader repeats any write
  status.classList.toggle("working", Boolean(clicking || searching));
  byId("stage").classList.toggle("busy", Boolean(clicking));
  byId("proposal").hidden = !proposal;
  byId("offer-count").hidden = !proposal?.hasSlider;
  controlById("take").disabled = !proposal?.accept;
}

/**
 * Return the hint for the editor's state: what is selected, and what a click or a drag would do.
 * @type {(editor: Editor, result: Result) => string}
 */
function describeTool({ selected, image, className }, { names }) {
  if (isPressed("hide-boxes")) return "The boxes are hidden. H, or any edit, shows them again.";
  if (isPressed("mask-tool"))
    return selected
      ? "Click the mask to remove a part, or beside it to add one. Esc lets go of this box."
      : "Click the box whose mask you want to correct.";
  if (selected) {
    const { xyxy, object, checked, score, author } = selected;
    const [[width, height], [x, y]] = [measureSides(xyxy), xyxy].map((values) =>
      values.map(Math.round),
    );
    const kind = author === "interpolation" ? "filled in" : "checked";
    const state = checked ? kind : `score ${score.toFixed(2)}`;
    return `${names[object]}, ${state}: ${width} × ${height} at ${x}, ${y}. Drag or arrows move it, Shift+drag draws, and Esc lets go.`;
  }
  const count = formatCount(image.boxes.filter((box) => box.present).length, "box");
  const how = isPressed("click-tool")
    ? `Click an object to box it as “${className}”.`
    : `Drag to draw as “${className}”. Click a box to move it.`;
  return `${count}. ${how} Press D when every object has its box.`;
}
