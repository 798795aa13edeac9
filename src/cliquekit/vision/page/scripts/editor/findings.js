/** Step through an audit's findings in the editor, to accept each suggested fix or dismiss it. */

import { makeBoxStep } from "page/state/edits.js";
import {
  describeFinding,
  judgeFinding,
  listOpenFindings,
  makeSuggestedBox,
} from "page/state/fixes.js";
import { byId, controlById, formatCount, makeHtml, onFirstClick } from "page/ui/dom.js";
import { notify } from "page/ui/notices.js";

/** @import { Editor } from "page/editor/editor.js" */
/** @import { Store } from "page/state/store.js" */

export class Findings {
  #store;
  #pictures;
  #editor;
  /** The chosen finding: its image's index, and its own index among that image's findings. */
  #chosen = { place: -1, index: -1 };
  /** @type {WeakMap<Result, OpenFinding[]>} */
  #lists = new WeakMap();

  /** @type {Shortcuts} */
  shortcuts = {
    a: (event) => event.repeat || this.#judge("accepted"),
    x: (event) => event.repeat || this.#judge("dismissed"),
    "]": () => this.#showNeighbour(1),
    "[": () => this.#showNeighbour(-1),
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
    byId("previous-finding").onclick = () => this.#showNeighbour(-1);
    byId("next-finding").onclick = () => this.#showNeighbour(1);
    byId("include").onclick = () =>
      store.edit([
        { ...makeBoxStep(store.result, editor.place, [], []), set: { left_out: false } },
      ]);
    editor.addEventListener("draw", () => this.draw());
  }

  /** The findings that still need a decision, the likeliest first. */
  get openFindings() {
    const { result } = this.#store;
    if (!this.#lists.has(result)) this.#lists.set(result, listOpenFindings(result));
    return this.#lists.get(result) ?? [];
  }

  /**
   * The finding to show: the chosen one while it is open, or else the likeliest in the open image.
   */
  get #current() {
    const here = this.openFindings.filter(({ place }) => place === this.#editor.place);
    const { place, index } = this.#chosen;
    const current = here.find((entry) => entry.place === place && entry.index === index) ?? here[0];
    return byId("editor").hidden ? undefined : current;
  }

  /**
   * Open a finding's image in the editor, and zoom in on its box.
   * @param {OpenFinding | undefined} entry
   */
  show(entry) {
    if (!entry) return;
    this.#chosen = entry;
    this.#editor.open(entry.place);
    if (entry.finding.xyxy) this.#editor.viewport.zoomToBox(entry.finding.xyxy);
  }

  /** Show the current finding in the side panel, and highlight it in the image. */
  draw() {
    const [{ result }, current] = [this.#store, this.#current];
    const hasAny = result.images.some((image) => image.findings);
    Object.assign(byId("to-findings"), {
      hidden: !hasAny,
      textContent: `Findings: ${this.openFindings.length.toLocaleString("en")}`,
    });
    byId("left-out").hidden = Boolean(byId("editor").hidden || !this.#editor.image?.left_out);
    byId("finding").hidden = !current;
    this.#editor.highlightFinding(
      current?.finding.xyxy,
      current && makeSuggestedBox(result, current),
    );
    if (!current) return;
    const { finding } = current;
    const { title, fix } = describeFinding(result, finding);
    const position = this.openFindings.indexOf(current);
    byId("finding-title").textContent = title;
    byId("finding-place").textContent =
      `${position + 1} of ${formatCount(this.openFindings.length, "finding")}, score ${finding.score.toFixed(2)}`;
    byId("finding-fix").textContent = fix;
    controlById("previous-finding").disabled = position === 0;
    controlById("next-finding").disabled = position === this.openFindings.length - 1;
    const other = result.images.findIndex(({ path }) => path === finding.other);
    const pictures =
      other < 0 ? [] : [{ src: this.#pictures.getThumbnailUrl(other), alt: finding.other }];
    byId("finding-other").replaceChildren(
      ...pictures.map((properties) => makeHtml("img", properties)),
    );
  }

  /**
   * Show the next finding if `steps` is 1, or the previous one if it is -1.
   * @param {number} steps
   */
  #showNeighbour(steps) {
    if (this.#current)
      this.show(this.openFindings[this.openFindings.indexOf(this.#current) + steps]);
  }

  /**
   * Accept or dismiss the current finding, and go on to the next one that is open.
   * @param {"accepted" | "dismissed"} state
   */
  #judge(state) {
    const current = this.#current;
    if (!current) return;
    const later = this.openFindings.slice(this.openFindings.indexOf(current) + 1);
    this.#store.edit(judgeFinding(this.#store.result, current, state));
    const stillOpen = new Set(this.openFindings.map(({ place, index }) => `${place} ${index}`));
    const next = later.find(({ place, index }) => stillOpen.has(`${place} ${index}`));
    if (this.openFindings.length) this.show(next ?? this.openFindings[0]);
    else notify("No finding is left. An export now has the fixes.");
  }
}
