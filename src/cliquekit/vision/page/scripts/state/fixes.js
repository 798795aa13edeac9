/** List and describe an audit's findings, and build the edits that accept or dismiss them. */

import { changeBoxes, deleteBoxes, drawBox } from "page/state/actions.js";
import { makeBoxStep, toNamedBox } from "page/state/edits.js";
import { SAME_IOU, iou } from "page/state/geometry.js";

const KINDS_ABOUT_A_BOX = ["spurious_box", "wrong_class", "loose_box", "duplicate_box"];

/** @type {(result: Result, id?: number) => string | undefined} */
const findClassName = ({ classes }, id) => classes.find((category) => category.id === id)?.name;

/**
 * List the present boxes that have the finding's corners and class: its box, and any exact copies.
 * @type {(result: Result, place: number, finding: Finding) => Box[]}
 */
function findFlaggedBoxes(result, place, { xyxy, class_id }) {
  return result.images[place].boxes.filter(
    (box) =>
      box.present && `${box.xyxy}` === `${xyxy}` && result.classes[box.object].id === class_id,
  );
}

/**
 * List the findings that nobody has judged and no edit has made needless, the likeliest first.
 * @type {(result: Result) => OpenFinding[]}
 */
export function listOpenFindings(result) {
  const all = result.images.flatMap(({ findings = [] }, place) =>
    findings.map((finding, index) => ({ place, index, finding })),
  );
  return all
    .filter((entry) => isOpen(result, entry))
    .sort((a, b) => b.finding.score - a.finding.score);
}

/**
 * Whether a finding still needs a decision: it is not judged, and its fault is still there.
 * @type {(result: Result, entry: OpenFinding) => boolean}
 */
function isOpen(result, { place, finding }) {
  const { kind, state, xyxy = [], new_class_id } = finding;
  const { boxes, left_out } = result.images[place];
  if (state || left_out) return false;
  if (new_class_id !== undefined && findClassName(result, new_class_id) === undefined) return false;
  const countOnIt = () => boxes.filter((b) => b.present && iou(b.xyxy, xyxy) > SAME_IOU).length;
  if (kind === "missing_box") return countOnIt() === 0;
  if (kind === "duplicate_box" && countOnIt() < 2) return false;
  return !KINDS_ABOUT_A_BOX.includes(kind) || findFlaggedBoxes(result, place, finding).length > 0;
}

/**
 * Return a finding's title, and a sentence that says what accepting it would do.
 * @type {(result: Result, finding: Finding) => { title: string, fix: string }}
 */
export function describeFinding(result, finding) {
  const [name, newName] = [
    findClassName(result, finding.class_id),
    findClassName(result, finding.new_class_id),
  ];
  const { other, reason, new_split } = finding;
  const [title, fix] = {
    missing_box: ["Missing box", `Add the dashed box, as “${newName}”.`],
    spurious_box: ["Box on nothing", `Delete this “${name}”.`],
    wrong_class: ["Wrong class", `Change “${name}” to “${newName}”.`],
    loose_box: ["Loose box", `Replace this “${name}” by the dashed box.`],
    duplicate_box: ["Box drawn twice", `Delete the second one, a “${name}”.`],
    duplicate_image: ["Duplicate image", `It repeats ${other}. Leave this one out of exports.`],
    leak: [
      "Leak between splits",
      other ? `It repeats ${other}. Move this one to ${new_split}.` : `${reason}. Keep it in one.`,
    ],
    broken: ["Broken entry", `${reason}. Draw the box if it is needed.`],
  }[finding.kind];
  return { title, fix };
}

/**
 * Return the box as the finding's fix would leave it, to draw dashed, if the fix has one.
 * @type {(result: Result, entry: OpenFinding) => Box | undefined}
 */
export function makeSuggestedBox(result, { finding }) {
  const { xyxy, new_xyxy, class_id, new_class_id, score } = finding;
  if (!xyxy || (!new_xyxy && new_class_id === undefined)) return undefined;
  const object = result.classes.findIndex(({ id }) => id === (new_class_id ?? class_id));
  return { object, xyxy: new_xyxy ?? xyxy, score, present: false };
}

/**
 * Return the edit that marks a finding as dismissed, or that makes its fix and marks it accepted.
 * @type {(result: Result, entry: OpenFinding, state: "accepted" | "dismissed") => Edit}
 */
export function judgeFinding(result, { place, index, finding }, state) {
  const step = {
    ...makeBoxStep(result, place, [], []),
    finding: { index, kind: finding.kind, state },
  };
  if (state === "dismissed") return [step];
  const { kind, xyxy = [], new_xyxy, new_split } = finding;
  const name = findClassName(result, finding.new_class_id) ?? "";
  const labels = findFlaggedBoxes(result, place, finding);
  const placed = labels.map((box) => ({ place, box }));
  if (kind === "missing_box") return [...drawBox(result, place, xyxy, name), step];
  if (kind === "wrong_class") return [...changeBoxes(result, placed, { name }), step];
  if (kind === "loose_box") return [...changeBoxes(result, placed, { xyxy: new_xyxy }), step];
  // An edit cannot tell exact copies apart, so it removes them all and brings one back.
  if (kind === "duplicate_box" && labels.length > 1)
    return [makeBoxStep(result, place, labels, [toNamedBox(labels[0], result)]), step];
  if (KINDS_ABOUT_A_BOX.includes(kind)) return [...deleteBoxes(result, placed), step];
  if (kind === "duplicate_image") return [{ ...step, set: { left_out: true } }];
  return [new_split ? { ...step, set: { split: new_split } } : step];
}
