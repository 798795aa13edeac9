/** Put the page together, and run what its views share: the header, undo, and the URL's hash. */

import { ClickTools } from "page/editor/clicks.js";
import { showDetails } from "page/editor/detail.js";
import { Editor } from "page/editor/editor.js";
import { Findings } from "page/editor/findings.js";
import { Offers } from "page/editor/offers.js";
import { setUpRegionButtons } from "page/editor/regions.js";
import { openReport } from "page/report.js";
import { Jobs } from "page/server/jobs.js";
import { refitAfterDone } from "page/server/refits.js";
import { Server } from "page/server/server.js";
import { Sync } from "page/server/sync.js";
import { changeBoxes, deleteBoxes } from "page/state/actions.js";
import { findPlace } from "page/state/edits.js";
import { withStorage } from "page/state/outbox.js";
import { byId, controlById, dialogById, download } from "page/ui/dom.js";
import { listenToKeys } from "page/ui/keys.js";
import { getErrorMessage, showSaveState } from "page/ui/notices.js";
import { Classes, moveToClass } from "page/views/classes.js";
import { Crops } from "page/views/crops.js";
import { CutPanel } from "page/views/cut.js";
import { Grid } from "page/views/grid.js";
import { Queue } from "page/views/queue.js";
import { RunnersUp } from "page/views/runners-up.js";

/** @import { Store } from "page/state/store.js" */

/** The whole page: its three views, the side panels, and the switching between views. */
class Page {
  /** @type {{ draw(): void }[]} */
  panels;
  /** @type {Record<string, View>} */
  #views;
  #viewName = "";
  /** @type {Record<string, number>} How far each view was scrolled. */
  #scrolls = {};
  #store;
  #grid;

  /**
   * Build the views and the panels. `getDownload` returns the result that Download saves.
   * @param {Store} store
   * @param {Pictures} pictures
   * @param {() => Result} getDownload
   */
  constructor(store, pictures, getDownload = () => store.result) {
    const queue = (this.queue = new Queue(store));
    this.#store = store;
    this.classes = new Classes(store);
    this.editor = new Editor(store, pictures, queue, this.classes);
    showDetails(this.editor, pictures);
    setUpRegionButtons(this.editor, store);
    this.runnersUp = new RunnersUp(store, pictures);
    this.findings = new Findings(store, pictures, this.editor);
    const cut = new CutPanel(store, () => this.#view.draw());
    this.panels = [this.classes, cut, this.runnersUp, this.findings];
    this.#grid = new Grid(store, pictures, queue);
    this.#views = { grid: this.#grid, editor: this.editor, crops: new Crops(store, pictures) };
    this.classes.onChoice = (name, isClick) => {
      cut.showClass(name);
      if (isClick && this.#view.showClass) this.#view.showClass(name);
      else moveToClass(store, this.#view.listSelected(), name);
      this.#view.draw();
    };
    byId("undo").onclick = () => this.#openEditedImage(store.undo());
    byId("redo").onclick = () => this.#openEditedImage(store.redo());
    byId("show-keys").onclick = () => dialogById("keys-dialog").showModal();
    byId("download").onclick = () =>
      download(
        new Blob([JSON.stringify(getDownload())], { type: "application/json" }),
        "result.json",
      );
  }

  /**
   * Attach the shortcuts and listeners, and show the first view.
   *
   * `key` identifies the result in the browser's storage.
   * @param {string} key
   */
  start(key) {
    const store = this.#store;
    const remove = () => store.edit(deleteBoxes(store.result, this.#view.listSelected()));
    /** @type {Shortcuts} */
    const shortcuts = {
      "Ctrl+z": (event) => byId(event.shiftKey ? "redo" : "undo").click(),
      "Ctrl+y": () => byId("redo").click(),
      Delete: remove,
      Backspace: remove,
      v: () => store.edit(changeBoxes(store.result, this.#view.listSelected())),
      g: () => (location.hash = "grid"),
      e: () => (location.hash = "editor"),
      c: () => (location.hash = "crops"),
      l: () => byId("learn")?.click(),
      "?": () => byId("show-keys").click(),
      ...this.findings.shortcuts,
    };
    listenToKeys(() => ({ ...shortcuts, ...this.classes.shortcuts, ...this.#view.shortcuts }));
    store.addEventListener("change", () => this.#draw());
    addEventListener("hashchange", () => this.#showView());
    addEventListener("click", (event) => this.#returnFocus(event));
    this.#keepThroughReloads(`cliquekit ${key} view`);
    const isAudited = this.findings.openFindings.some(({ finding }) => finding.kind !== "broken");
    this.#showView(location.hash || (isAudited ? "#findings" : ""));
  }

  get #view() {
    return this.#views[this.#viewName];
  }

  /** Switch to the view that the URL's hash names, or else to the grid. */
  #showView(address = location.hash) {
    const [name] = address.replace("findings", "editor").slice(1).split("/");
    const [main] = document.getElementsByTagName("main");
    this.#scrolls[this.#viewName] = main.scrollTop;
    if (this.#view === this.editor) this.editor.leave();
    this.#viewName =
      Object.hasOwn(this.#views, name) && this.#store.result.images.length ? name : "grid";
    for (const viewName of Object.keys(this.#views)) {
      byId(viewName).hidden = viewName !== this.#viewName;
      byId(`to-${viewName}`).ariaCurrent = viewName === this.#viewName ? "page" : null;
    }
    if (this.#view === this.editor) this.editor.enter();
    if (address === "#findings") this.findings.show(this.findings.openFindings[0]);
    this.#draw();
    main.scrollTop = this.#scrolls[this.#viewName] ?? 0;
  }

  /**
   * Restore the filters, the order and the scroll positions that the tab has stored under `key`,
   * and store them again when the page unloads.
   * @param {string} key
   */
  #keepThroughReloads(key) {
    const stored = withStorage((storage) => JSON.parse(storage[key]), null, "sessionStorage");
    if (stored) {
      this.queue.snapshot = stored.queue;
      [this.#scrolls, this.#grid.pager.page] = [stored.scrolls, stored.page];
      controlById("show-under").checked = stored.showsUnder;
    }
    addEventListener("pagehide", () => {
      const scrolls = {
        ...this.#scrolls,
        [this.#viewName]: document.querySelector("main")?.scrollTop,
      };
      const [{ page }, showsUnder] = [this.#grid.pager, controlById("show-under").checked];
      const text = JSON.stringify({ queue: this.queue.snapshot, scrolls, page, showsUnder });
      withStorage((storage) => (storage[key] = text), "", "sessionStorage");
    });
  }

  /**
   * Move the focus to the editor's picture after a mouse click on a control. Otherwise Space and
   * Enter would press that control again.
   * @param {MouseEvent} event
   */
  #returnFocus({ detail }) {
    const isOnControl = document.activeElement?.matches("button, [type=checkbox], [type=range]");
    const isFree = this.#view === this.editor && !document.querySelector("dialog[open]");
    if (detail && isOnControl && isFree) byId("stage").focus({ preventScroll: true });
  }

  /** Redraw the header, the side panels and the current view. */
  #draw() {
    const { result, undos, redos } = this.#store;
    const [nDone, nImages] = [
      result.images.filter((image) => image.done).length,
      result.images.length,
    ];
    Object.assign(byId("done-bar"), { max: nImages, value: nDone });
    byId("done-count").textContent =
      `${nDone.toLocaleString("en")} of ${nImages.toLocaleString("en")} done`;
    controlById("undo").disabled = !undos.length;
    controlById("redo").disabled = !redos.length;
    for (const part of [...this.panels, this.#view]) part.draw();
  }

  /**
   * After an undo or a redo, open the image that it changed, if the editor shows another one.
   * @param {Edit} edit
   */
  #openEditedImage(edit) {
    const places = new Set(
      edit.map((step) => (step.kind === "boxes" ? findPlace(this.#store.result, step) : -1)),
    );
    const [place] = places;
    const isElsewhere = places.size && !places.has(-1) && !places.has(this.editor.place);
    if (this.#view === this.editor && isElsewhere) this.editor.open(place);
  }
}

/**
 * Build the page: as an offline report, or connected to the server, with its tools and jobs.
 * @param {Start} start
 */
async function buildPage({ key, report }) {
  if (report) return new Page(...openReport(key, report));
  const server = new Server(key);
  const sync = await Sync.open(server, key);
  const { store } = sync;
  const page = new Page(
    store,
    server.makePictures((place) => store.result.images[place]),
  );
  page.editor.clicks = new ClickTools(store, server, page.editor);
  page.editor.offers = new Offers(store, server, page.editor);
  const jobs = new Jobs(server, sync, page.classes);
  page.runnersUp.onChoice = (number) => jobs.switchToRunnerUp(number);
  page.panels.push(jobs);
  refitAfterDone(server, sync, page.editor, page.queue);
  return page;
}

/** @type {Start} */
const start = JSON.parse(byId("start").textContent ?? "");
buildPage(start).then(
  (page) => page.start(start.key),
  (error) => showSaveState("", `Cannot open the result: ${getErrorMessage(error)}.`),
);
