/** Draw boxes, crops and badges, in the same way for every view. */

import { findBestCandidate, listUnderCut } from "page/state/cuts.js";
import { listOpenClasses } from "page/state/edits.js";
import { clamp, measureSides } from "page/state/geometry.js";
import { controlById, formatCount, makeHtml, makeSvg } from "page/ui/dom.js";
import { loadWhenSeen } from "page/ui/loading.js";

const FIRST_HUES = [135, 52, 190, 315, 25, 220, 85, 0, 275];
const GOLDEN_ANGLE = 137.5;
const CROP_MARGIN = 1.3;
const MAX_FAINT = 100;
export const MAX_OUTLINES = 1500; // a browser takes too long over more elements

/**
 * Return the CSS colour of the class with this number.
 * @param {number} number
 */
export const getClassColour = (number) =>
  `hsl(${FIRST_HUES[number] ?? (number * GOLDEN_ANGLE) % 360} 100% ${number < FIRST_HUES.length ? 62 : 78}%)`;

/**
 * Return the title of the image at index `place`: its path, and its frame if it has one.
 * @type {(result: Result, place: number) => string}
 */
export function formatImageTitle({ images }, place) {
  const { path, frame } = images[place];
  return (path ?? `image ${place + 1}`) + (frame === null ? "" : `, frame ${frame}`);
}

/**
 * Create the badge that shows an image's state, such as "done", "corrected" or "left out".
 * @type {(result: Result, place: number) => HTMLElement}
 */
export function makeStateBadge(result, place) {
  const image = result.images[place];
  const makeBadge = (state = "", text = state) =>
    makeHtml("span", { className: `state ${state}` }, text);
  const openClasses = listOpenClasses(result, image);
  if (image.left_out) return makeBadge("check", "left out");
  if (image.needs_check && !image.done) return makeBadge("check", "photo changed: check it");
  if (openClasses.length)
    return makeBadge(
      "check",
      `check for ${openClasses.length > 1 ? "new classes" : `“${openClasses[0]}”`}`,
    );
  if (image.done) return makeBadge("done");
  if (image.done_regions)
    return makeBadge("done", `${formatCount(image.done_regions.length, "region")} done`);
  const isDrawnIn = image.boxes.some((box) => box.checked && box.author !== "interpolation");
  if (image.boxes.some((box) => box.checked) && !isDrawnIn)
    return makeBadge("suggested", "filled in");
  return makeBadge(
    image.reviewed ? "corrected" : result.suggested.includes(place) ? "suggested" : "",
  );
}

/** @type {(xyxy: number[], attributes: Record<string, string | number>) => SVGElement} */
export function makeRectangle(xyxy, attributes) {
  const [width, height] = measureSides(xyxy);
  return makeSvg("rect", { x: xyxy[0], y: xyxy[1], width, height, ...attributes });
}

/**
 * Create a box's SVG outline in its class's colour: solid if it is present, or else dashed. A dark
 * halo makes it show on any background.
 * @param {Box} box
 */
export function makeOutline({ xyxy, object, present }) {
  const halo = makeRectangle(xyxy, { class: present ? "halo" : "halo dashed" });
  const line = makeRectangle(xyxy, {
    stroke: getClassColour(object),
    class: present ? "present" : "dashed",
  });
  return makeSvg("g", {}, halo, line);
}

/**
 * Create the boxes' SVG outlines. If there are too many, create one thin path for each class's
 * present boxes instead.
 * @param {Box[]} boxes
 */
export function makeOutlines(boxes) {
  if (boxes.length <= MAX_OUTLINES) return boxes.map(makeOutline);
  /** @type {string[]} */
  const paths = [];
  for (const { object, xyxy, present } of boxes)
    if (present) paths[object] = (paths[object] ?? "") + traceCorners(xyxy);
  return paths.flatMap((d, object) =>
    makeSvg("path", { class: "crowd", d, stroke: getClassColour(object) }),
  );
}

/**
 * Return the commands of an SVG path around a rectangle.
 * @param {number[]} xyxy
 */
export const traceCorners = ([left, top, right, bottom]) =>
  `M${left} ${top}H${right}V${bottom}H${left}z`;

/**
 * Create the SVG outlines of an image's done regions, or none if the whole image is done.
 * @param {LabelledImage} image
 */
export const makeRegionOutlines = ({ done, done_regions = [] }) =>
  done
    ? []
    : done_regions.flatMap(({ xyxy }) =>
        ["region halo", "region"].map((kind) => makeRectangle(xyxy, { class: kind })),
      );

/**
 * List the absent boxes to show dashed: those under the cut if the user asked for them, or else the
 * best candidate of an image without a box.
 * @param {LabelledImage} image
 */
export function listFaintBoxes(image) {
  const boxes = controlById("show-under").checked ? listUnderCut(image).slice(0, MAX_FAINT) : [];
  const best = findBestCandidate(image);
  return best && !boxes.length ? [best] : boxes;
}

/**
 * Return a tick for a confirmed box, and otherwise its score.
 * @param {Box} box
 */
export const formatScore = (box) => (box.checked && box.present ? "✓" : box.score.toFixed(2));

/**
 * Create an SVG that shows a box, outlined, in a square of its image `margin` times its size.
 * @type {(result: Result, placed: PlacedBox, pictures: Pictures, margin: number) => SVGElement}
 */
export function makeCrop(result, { place, box }, pictures, margin) {
  const size = [result.images[place].width, result.images[place].height];
  const side = Math.max(...measureSides(box.xyxy), 12) * margin;
  const [x, y] = [0, 1].map((axis) => (box.xyxy[axis] + box.xyxy[axis + 2] - side) / 2);
  const region = [x, y, x + side, y + side].map((value, n) =>
    clamp(Math.round(value), 0, size[n % 2]),
  );
  const { url, xyxy } = pictures.getPart(place, region);
  const [width, height] = measureSides(xyxy);
  const picture = makeSvg("image", {
    x: xyxy[0],
    y: xyxy[1],
    width,
    height,
    preserveAspectRatio: "none",
  });
  loadWhenSeen(picture, url);
  return makeSvg("svg", { viewBox: `${x} ${y} ${side} ${side}` }, picture, makeOutline(box));
}

/**
 * Create a button that shows a box's crop and its score.
 * @type {(result: Result, placed: PlacedBox, pictures: Pictures) => HTMLButtonElement}
 */
export function makeTile(result, { place, box }, pictures) {
  const crop = makeCrop(result, { place, box }, pictures, CROP_MARGIN);
  const checked = box.checked ? "checked" : `score ${box.score.toFixed(2)}`;
  const title = `${result.names[box.object]} in ${formatImageTitle(result, place)}, ${checked}`;
  const badge = makeHtml("span", {}, formatScore(box));
  return makeHtml("button", { className: "tile", title, ariaLabel: title }, crop, badge);
}
