/** How boxes and images look, in every view. */

import { findBestCandidate, listUnderCut } from "page/state/cuts.js";
import { openClassesOf } from "page/state/edits.js";
import { clamp, sidesOf } from "page/state/geometry.js";
import { control, counted, html, svg } from "page/ui/dom.js";
import { loadWhenSeen } from "page/ui/loading.js";

const FIRST_HUES = [135, 52, 190, 315, 25, 220, 85, 0, 275];
const GOLDEN_ANGLE = 137.5;
const CROP_MARGIN = 1.3;
const MAX_FAINT = 100;
export const MAX_OUTLINES = 1500; // a browser takes too long over more elements

/** @param {number} number */
export const colourOf = (number) =>
  `hsl(${FIRST_HUES[number] ?? (number * GOLDEN_ANGLE) % 360} 100% ${number < FIRST_HUES.length ? 62 : 78}%)`;

/** @type {(result: Result, place: number) => string} */
export function titleOf({ images }, place) {
  const { path, frame } = images[place];
  return (path ?? `image ${place + 1}`) + (frame === null ? "" : `, frame ${frame}`);
}

/** @type {(result: Result, place: number) => HTMLElement} */
export function stateOf(result, place) {
  const image = result.images[place];
  const badge = (state = "", text = state) => html("span", { className: `state ${state}` }, text);
  const open = openClassesOf(result, image);
  if (image.left_out) return badge("check", "left out");
  if (image.needs_check && !image.done) return badge("check", "photo changed: check it");
  if (open.length)
    return badge("check", `check for ${open.length > 1 ? "new classes" : `“${open[0]}”`}`);
  if (image.done) return badge("done");
  if (image.done_regions)
    return badge("done", `${counted(image.done_regions.length, "region")} done`);
  const isDrawnIn = image.boxes.some((box) => box.checked && box.author !== "interpolation");
  if (image.boxes.some((box) => box.checked) && !isDrawnIn) return badge("suggested", "filled in");
  return badge(image.reviewed ? "corrected" : result.suggested.includes(place) ? "suggested" : "");
}

/** @type {(xyxy: number[], attributes: Record<string, string | number>) => SVGElement} */
export function rectangle(xyxy, attributes) {
  const [width, height] = sidesOf(xyxy);
  return svg("rect", { x: xyxy[0], y: xyxy[1], width, height, ...attributes });
}

/** @param {Box} box With a dark halo, so that it shows on any colour. Only kept boxes are solid. */
export function outline({ xyxy, object, present }) {
  const halo = rectangle(xyxy, { class: present ? "halo" : "halo dashed" });
  const line = rectangle(xyxy, { stroke: colourOf(object), class: present ? "present" : "dashed" });
  return svg("g", {}, halo, line);
}

/** @param {Box[]} boxes Outline them. A crowd becomes one thin path for each class. */
export function outlineAll(boxes) {
  if (boxes.length <= MAX_OUTLINES) return boxes.map(outline);
  /** @type {string[]} */
  const paths = [];
  for (const { object, xyxy, present } of boxes)
    if (present) paths[object] = (paths[object] ?? "") + traceCorners(xyxy);
  return paths.flatMap((d, object) => svg("path", { class: "crowd", d, stroke: colourOf(object) }));
}

/** @param {number[]} xyxy Return the commands of a path around a rectangle. */
export const traceCorners = ([left, top, right, bottom]) =>
  `M${left} ${top}H${right}V${bottom}H${left}z`;

/** @param {LabelledImage} image */
export const outlineRegions = ({ done, done_regions = [] }) =>
  done
    ? []
    : done_regions.flatMap(({ xyxy }) =>
        ["region halo", "region"].map((kind) => rectangle(xyxy, { class: kind })),
      );

/** @param {LabelledImage} image List the boxes to show dashed: under the cut, or the best guess. */
export function listFaintBoxes(image) {
  const boxes = control("show-under").checked ? listUnderCut(image).slice(0, MAX_FAINT) : [];
  const best = findBestCandidate(image);
  return best && !boxes.length ? [best] : boxes;
}

/** @param {Box} box */
export const scoreOf = (box) => (box.checked && box.present ? "✓" : box.score.toFixed(2));

/**
 * A square around a box, `margin` times its size.
 * @type {(result: Result, placed: Placed, pictures: Pictures, margin: number) => SVGElement}
 */
export function cropOf(result, { place, box }, pictures, margin) {
  const size = [result.images[place].width, result.images[place].height];
  const side = Math.max(...sidesOf(box.xyxy), 12) * margin;
  const [x, y] = [0, 1].map((axis) => (box.xyxy[axis] + box.xyxy[axis + 2] - side) / 2);
  const region = [x, y, x + side, y + side].map((value, n) =>
    clamp(Math.round(value), 0, size[n % 2]),
  );
  const { url, xyxy } = pictures.part(place, region);
  const [width, height] = sidesOf(xyxy);
  const picture = svg("image", {
    x: xyxy[0],
    y: xyxy[1],
    width,
    height,
    preserveAspectRatio: "none",
  });
  loadWhenSeen(picture, url);
  return svg("svg", { viewBox: `${x} ${y} ${side} ${side}` }, picture, outline(box));
}

/** @type {(result: Result, placed: Placed, pictures: Pictures) => HTMLButtonElement} */
export function tile(result, { place, box }, pictures) {
  const crop = cropOf(result, { place, box }, pictures, CROP_MARGIN);
  const checked = box.checked ? "checked" : `score ${box.score.toFixed(2)}`;
  const title = `${result.names[box.object]} in ${titleOf(result, place)}, ${checked}`;
  const badge = html("span", {}, scoreOf(box));
  return html("button", { className: "tile", title, ariaLabel: title }, crop, badge);
}
