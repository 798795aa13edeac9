/** What Learn has measured, with its warnings, and what to do next. */

import { countDone } from "page/state/regions.js";
import { byId, counted, html } from "page/ui/dom.js";

const ENOUGH_DONE = 5;

let drawn = "";

/** @param {Result} result Return the word for what has been marked done. */
const nameUnit = ({ images }) =>
  images.some(({ done, done_regions }) => done_regions && !done) ? "region" : "image";

/** @type {(result: Result, jobWarnings: string[], hasModel: boolean) => void} */
export function drawScores(result, jobWarnings, hasModel) {
  const { rounds = [] } = result.settings;
  const last = rounds.at(-1);
  const advice = chooseAdvice(result, hasModel);
  // The stored warnings qualify the table, so they last as long as it does.
  const all = new Set([...(last?.warnings ?? []), ...jobWarnings]);
  const warnings = [...all].filter((text) => !result.warnings.includes(text));
  const state = JSON.stringify([rounds, advice, warnings]);
  if (state === drawn) return; // or no text could be selected
  drawn = state;
  Object.assign(byId("advice"), { textContent: advice, hidden: !advice });
  byId("scores").replaceChildren(...(last ? makeTables(last, rounds, nameUnit(result)) : []));
  byId("job-warnings").replaceChildren(
    ...warnings.map((text) => html("p", { className: "warning" }, text)),
  );
}

/** @type {(result: Result, hasModel: boolean) => string} */
function chooseAdvice(result, hasModel) {
  const [{ names, settings }, nDone] = [result, countDone(result)];
  const last = settings.rounds?.at(-1);
  if (last?.report.some(({ name }) => !names.includes(name)))
    return "The classes have changed: learn again.";
  if (last && !hasModel) return "The model's file is not beside this result. Learn makes it again.";
  if (last && nDone > last.n_done)
    return `${counted(nDone - last.n_done, `more ${nameUnit(result)}`)} done since it learnt.`;
  return nDone < ENOUGH_DONE
    ? `Mark ${ENOUGH_DONE} ${nameUnit(result)}s done, and then learn from them.`
    : "";
}

/** @type {(last: Round, rounds: Round[], unit: string) => HTMLElement[]} */
function makeTables(last, rounds, unit) {
  const basis = last.n_done ? counted(last.n_done, `done ${unit}`) : "partly labelled images";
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

/** @type {(caption: string, title: string, rows: [string, Scores][]) => HTMLElement} */
function makeTable(caption, title, rows) {
  /** @type {(tag: "th" | "td", texts: string[]) => HTMLElement} */
  const line = (tag, texts) => html("tr", {}, ...texts.map((text) => html(tag, {}, text)));
  const percent = (/** @type {number | null} */ share = null) =>
    share === null ? "–" : `${Math.round(share)}%`;
  const lines = rows.map(([name, { precision, recall, count_error }]) =>
    line("td", [name, percent(precision), percent(recall), percent(count_error)]),
  );
  return html(
    "table",
    {},
    html("caption", {}, caption),
    line("th", [title, "Precision", "Recall", "Count error"]),
    ...lines,
  );
}
