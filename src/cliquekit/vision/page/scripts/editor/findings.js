/** Stepping through an audit's findings in the editor: accept the suggested fix, or dismiss it. */

import { boxStep } from "page/state/edits.js";
import { describeFinding, judgeFinding, listOpenFindings, suggestedBox } from "page/state/fixes.js";
import { byId, control, counted, html, onFirstClick } from "page/ui/dom.js";
import { notify } from "page/ui/notices.js";

/** @import { Editor } from "page/editor/editor.js" */
/** @import { Store } from "page/state/store.js" */

export class Findings {
  #store;
  #pictures;
  #editor;
  /** The place of the chosen finding's image, and its place among that one's findings. */
  #chosen = { place: -1, index: -1 };
  /** @type {WeakMap<Result, OpenFinding[]>} */
  #lists = new WeakMap();

  /** @type {Shortcuts} */
  shortcuts = {
    a: (event) => event.repeat || this.#judge("accepted"),
    x: (event) => event.repeat || this.#judge("dismissed"),
    "]": () => this.#step(1),
    "[": () => this.#step(-1),
    f: () => (location.hash = "findings"),
  };

  /**
   * @param {Store} store
   * @param {Pictures} pictures
   * @param {Editor} editor
   */
  constructor(store, pictures, editor) {
    this.#store = store;
    this.#pictures = pictures;
    this.#editor = editor;
    byId("accept").onclick = onFirstClick(() => this.#judge("accepted"));
    byId("dismiss").onclick = onFirstClick(() => this.#judge("dismissed"));
    byId("previous-finding").onclick = () => this.#step(-1);
    byId("next-finding").onclick = () => this.#step(1);
    byId("include").onclick = () =>
      store.edit([{ ...boxStep(store.result, editor.place, [], []), set: { left_out: false } }]);
    editor.addEventListener("draw", () => this.draw());
  }

  /** The likeliest first. */
  get open() {
    const { result } = this.#store;
    if (!this.#lists.has(result)) this.#lists.set(result, listOpenFindings(result));
    return this.#lists.get(result) ?? [];
  }

  /** The chosen finding while it is open, or else the likeliest in the editor's image. */
  get #current() {
    const here = this.open.filter(({ place }) => place === this.#editor.place);
    const { place, index } = this.#chosen;
    const current = here.find((each) => each.place === place && each.index === index) ?? here[0];
    return byId("editor").hidden ? undefined : current;
  }

  /** @param {OpenFinding | undefined} entry */
  show(entry) {
    if (!entry) return;
    this.#chosen = entry;
    this.#editor.open(entry.place);
    if (entry.finding.xyxy) this.#editor.viewport.frame(entry.finding.xyxy);
  }

  draw() {
    const [{ result }, current] = [this.#store, this.#current];
    const hasAny = result.images.some((image) => image.findings);
    Object.assign(byId("to-findings"), {
      hidden: !hasAny,
      textContent: `Findings: ${this.open.length.toLocaleString("en")}`,
    });
    byId("left-out").hidden = Boolean(byId("editor").hidden || !this.#editor.image?.left_out);
    byId("finding").hidden = !current;
    this.#editor.mark(current?.finding.xyxy, current && suggestedBox(result, current));
    if (!current) return;
    const { finding } = current;
    const { title, fix } = describeFinding(result, finding);
    const turn = this.open.indexOf(current);
    byId("finding-title").textContent = title;
    byId("finding-place").textContent =
      `${turn + 1} of ${counted(this.open.length, "finding")}, score ${finding.score.toFixed(2)}`;
    byId("finding-fix").textContent = fix;
    control("previous-finding").disabled = turn === 0;
    control("next-finding").disabled = turn === this.open.length - 1;
    const other = result.images.findIndex(({ path }) => path === finding.other);
    const pictures =
      other < 0 ? [] : [{ src: this.#pictures.thumbnail(other), alt: finding.other }];
    byId("finding-other").replaceChildren(...pictures.map((each) => html("img", each)));
  }

  /** @param {number} steps */
  #step(steps) {
    if (this.#current) this.show(this.open[this.open.indexOf(this.#current) + steps]);
  }

  /** @param {"accepted" | "dismissed"} state */
  #judge(state) {
    const current = this.#current;
    if (!current) return;
    const later = this.open.slice(this.open.indexOf(current) + 1);
    this.#store.edit(judgeFinding(this.#store.result, current, state));
    const stillOpen = new Set(this.open.map(({ place, index }) => `${place} ${index}`));
    const next = later.find(({ place, index }) => stillOpen.has(`${place} ${index}`));
    if (this.open.length) this.show(next ?? this.open[0]);
    else notify("No finding is left. An export now has the fixes.");
  }
}
