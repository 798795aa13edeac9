/** Show what Learn has measured, its warnings, and advice on what to do next. */

import { countDone } from "page/state/regions.js";
import { byId, formatCount, makeHtml } from "page/ui/dom.js";

const ENOUGH_DONE = 5;

let lastDrawnState = "";

/**
 * Return "region" if an unfinished image has done regions, or else "image": the word for what is
 * done.
 * @param {Result} result
 */
const nameUnit = ({ images }) =>
  images.some(({ done, done_regions }) => done_regions && !done) ? "region" : "image";

/**
 * Show the latest round's scores, the warnings and the advice in the side panel.
 * @type {(result: Result, jobWarnings: string[], hasModel: boolean) => void}
 */
export function drawScores(result, jobWarnings, hasModel) {
  const { rounds = [] } = result.settings;
  const last = rounds.at(-1);
  const advice = chooseAdvice(result, hasModel);
  // A round's stored warnings are about its scores, so they are shown as long as those are.
  const all = new Set([...(last?.warnings ?? []), ...jobWarnings]);
  const warnings = [...all].filter((text) => !result.warnings.includes(text));
  const state = JSON.stringify([rounds, advice, warnings]);
  if (state === lastDrawnState) return; // redrawing at each poll would clear any selected text
  lastDrawnState = state;
  Object.assign(byId("advice"), { textContent: advice, hidden: !advice });
  byId("scores").replaceChildren(...(last ? makeTables(last, rounds, nameUnit(result)) : []));
  byId("job-warnings").replaceChildren(
    ...warnings.map((text) => makeHtml("p", { className: "warning" }, text)),
  );
}

/**
 * Return a sentence on what to do next about Learn, or "" if there is nothing to say.
 * @type {(result: Result, hasModel: boolean) => string}
 */
function chooseAdvice(result, hasModel) {
  const [{ names, settings }, nDone] = [result, countDone(result)];
  const last = settings.rounds?.at(-1);
  if (last?.report.some(({ name }) => !names.includes(name)))
    return "The classes have changed: learn again.";
  if (last && !hasModel) return "The model's file is not beside this result. Learn makes it again.";
  if (last && nDone > last.n_done)
    return `${formatCount(nDone - last.n_done, `more ${nameUnit(result)}`)} done since it learnt.`;
  return nDone < ENOUGH_DONE
    ? `Mark ${ENOUGH_DONE} ${nameUnit(result)}s done, and then learn from them.`
    : "";
}

/**
 * Create two tables of scores: the last round's by class, and every round's over all classes.
 * @type {(last: Round, rounds: Round[], unit: string) => HTMLElement[]}
 */
function makeTables(last, rounds, unit) {
  const basis = last.n_done ? formatCount(last.n_done, `done ${unit}`) : "partly labelled images";
  const classes = makeTable(
    `Cross-validated on ${basis}`,
    "Class",
    last.report.map((row) => [row.name, row]),
  );
  const caption = "All classes, by round. Stop when these level off.";
  return [
    classes,
    makeTable(
      caption,
      "Done",
      rounds.map((round) => [`${round.n_done}`, round]),
    ),
  ];
}

/**
 * Create a table of precision, recall and count error. `title` heads the column of row names.
 * @type {(caption: string, title: string, rows: [string, Scores][]) => HTMLElement}
 */
function makeTable(caption, title, rows) {
  /** @type {(tag: "th" | "td", texts: string[]) => HTMLElement} */
  const line = (tag, texts) => makeHtml("tr", {}, ...texts.map((text) => makeHtml(tag, {}, text)));
  const percent = (/** @type {number | null} */ share = null) =>
    share === null ? "–" : `${Math.round(share)}%`;
  const lines = rows.map(([name, { precision, recall, count_error }]) =>
    line("td", [name, percent(precision), percent(recall), percent(count_error)]),
  );
  return makeHtml(
    "table",
    {},
    makeHtml("caption", {}, caption),
    line("th", [title, "Precision", "Recall", "Count error"]),
    ...lines,
  );
}
