/** Putting the page together, and what its views share: the header, undo, and the address. */

import { Clicks } from "page/editor/clicks.js";
import { showDetails } from "page/editor/detail.js";
import { Editor } from "page/editor/editor.js";
import { Findings } from "page/editor/findings.js";
import { Offers } from "page/editor/offers.js";
import { offerRegions } from "page/editor/regions.js";
import { openReport } from "page/report.js";
import { Jobs } from "page/server/jobs.js";
import { refitAfterDone } from "page/server/refits.js";
import { Server } from "page/server/server.js";
import { Sync } from "page/server/sync.js";
import { changeBoxes, deleteBoxes } from "page/state/actions.js";
import { placeOf } from "page/state/edits.js";
import { withStorage } from "page/state/outbox.js";
import { byId, control, dialog, download } from "page/ui/dom.js";
import { listenToKeys } from "page/ui/keys.js";
import { messageOf, showSaving } from "page/ui/notices.js";
import { Classes, moveToClass } from "page/views/classes.js";
import { Crops } from "page/views/crops.js";
import { Cut } from "page/views/cut.js";
import { Grid } from "page/views/grid.js";
import { Queue } from "page/views/queue.js";
import { RunnersUp } from "page/views/runners-up.js";

/** @import { Store } from "page/state/store.js" */

class Page {
  /** @type {{ draw(): void }[]} */
  panels;
  /** @type {Record<string, View>} */
  #views;
  #name = "";
  /** @type {Record<string, number>} How far each view was scrolled. */
  #scrolls = {};
  #store;
  #grid;

  /**
   * @param {Store} store
   * @param {Pictures} pictures
   * @param {() => Result} toDownload
   */
  constructor(store, pictures, toDownload = () => store.result) {
    const queue = (this.queue = new Queue(store));
    this.#store = store;
    this.classes = new Classes(store);
    this.editor = new Editor(store, pictures, queue, this.classes);
    showDetails(this.editor, pictures);
    offerRegions(this.editor, store);
    this.runnersUp = new RunnersUp(store, pictures);
    this.findings = new Findings(store, pictures, this.editor);
    const cut = new Cut(store, () => this.#view.draw());
    this.panels = [this.classes, cut, this.runnersUp, this.findings];
    this.#grid = new Grid(store, pictures, queue);
    this.#views = { grid: this.#grid, editor: this.editor, crops: new Crops(store, pictures) };
    this.classes.onChoice = (name, isClick) => {
      cut.showClass(name);
      if (isClick && this.#view.showClass) this.#view.showClass(name);
      else moveToClass(store, this.#view.selection(), name);
      this.#view.draw();
    };
    byId("undo").onclick = () => this.#showPlaceOf(store.undo());
    byId("redo").onclick = () => this.#showPlaceOf(store.redo());
    byId("show-keys").onclick = () => dialog("keys-dialog").showModal();
    byId("download").onclick = () =>
      download(
        new Blob([JSON.stringify(toDownload())], { type: "application/json" }),
        "result.json",
      );
  }

  /** @param {string} key */
  start(key) {
    const store = this.#store;
    const remove = () => store.edit(deleteBoxes(store.result, this.#view.selection()));
    /** @type {Shortcuts} */
    const shortcuts = {
      "Ctrl+z": (event) => byId(event.shiftKey ? "redo" : "undo").click(),
      "Ctrl+y": () => byId("redo").click(),
      Delete: remove,
      Backspace: remove,
      v: () => store.edit(changeBoxes(store.result, this.#view.selection())),
      g: () => (location.hash = "grid"),
      e: () => (location.hash = "editor"),
      c: () => (location.hash = "crops"),
      l: () => byId("learn")?.click(),
      "?": () => byId("show-keys").click(),
      ...this.findings.shortcuts,
    };
    listenToKeys(() => ({ ...shortcuts, ...this.classes.shortcuts, ...this.#view.shortcuts }));
    store.addEventListener("change", () => this.#draw());
    addEventListener("hashchange", () => this.#follow());
    addEventListener("click", (event) => this.#returnFocus(event));
    this.#keepThroughReloads(`cliquekit ${key} view`);
    const isAudited = this.findings.open.some(({ finding }) => finding.kind !== "broken");
    this.#follow(location.hash || (isAudited ? "#findings" : ""));
  }

  get #view() {
    return this.#views[this.#name];
  }

  /** Show the view that the address names. */
  #follow(address = location.hash) {
    const [name] = address.replace("findings", "editor").slice(1).split("/");
    const [main] = document.getElementsByTagName("main");
    this.#scrolls[this.#name] = main.scrollTop;
    if (this.#view === this.editor) this.editor.leave();
    this.#name =
      Object.hasOwn(this.#views, name) && this.#store.result.images.length ? name : "grid";
    for (const each of Object.keys(this.#views)) {
      byId(each).hidden = each !== this.#name;
      byId(`to-${each}`).ariaCurrent = each === this.#name ? "page" : null;
    }
    if (this.#view === this.editor) this.editor.enter();
    if (address === "#findings") this.findings.show(this.findings.open[0]);
    this.#draw();
    main.scrollTop = this.#scrolls[this.#name] ?? 0;
  }

  /** @param {string} key Restore the filters, the order and the scrolling, and store them again. */
  #keepThroughReloads(key) {
    const kept = withStorage((storage) => JSON.parse(storage[key]), null, "sessionStorage");
    if (kept) {
      this.queue.memory = kept.queue;
      [this.#scrolls, this.#grid.pager.page] = [kept.scrolls, kept.page];
      control("show-under").checked = kept.showsUnder;
    }
    addEventListener("pagehide", () => {
      const scrolls = { ...this.#scrolls, [this.#name]: document.querySelector("main")?.scrollTop };
      const [{ page }, showsUnder] = [this.#grid.pager, control("show-under").checked];
      const text = JSON.stringify({ queue: this.queue.memory, scrolls, page, showsUnder });
      withStorage((storage) => (storage[key] = text), "", "sessionStorage");
    });
  }

  /**
   * After a click on a control, give the picture the focus. Space and Enter would press it again.
   * @param {MouseEvent} event
   */
  #returnFocus({ detail }) {
    const isOnControl = document.activeElement?.matches("button, [type=checkbox], [type=range]");
    const isFree = this.#view === this.editor && !document.querySelector("dialog[open]");
    if (detail && isOnControl && isFree) byId("stage").focus({ preventScroll: true });
  }

  #draw() {
    const { result, undos, redos } = this.#store;
    const [nDone, nImages] = [
      result.images.filter((image) => image.done).length,
      result.images.length,
    ];
    Object.assign(byId("done-bar"), { max: nImages, value: nDone });
    byId("done-count").textContent =
      `${nDone.toLocaleString("en")} of ${nImages.toLocaleString("en")} done`;
    control("undo").disabled = !undos.length;
    control("redo").disabled = !redos.length;
    for (const part of [...this.panels, this.#view]) part.draw();
  }

  /** @param {Edit} edit An undo must not change an image that is out of sight. */
  #showPlaceOf(edit) {
    const places = new Set(
      edit.map((step) => (step.kind === "boxes" ? placeOf(this.#store.result, step) : -1)),
    );
    const [place] = places;
    const isElsewhere = places.size && !places.has(-1) && !places.has(this.editor.place);
    if (this.#view === this.editor && isElsewhere) this.editor.open(place);
  }
}

/** @param {Start} start */
async function pageFor({ key, report }) {
  if (report) return new Page(...openReport(key, report));
  const server = new Server(key);
  const sync = await Sync.open(server, key);
  const { store } = sync;
  const page = new Page(
    store,
    server.pictures((place) => store.result.images[place]),
  );
  page.editor.clicks = new Clicks(store, server, page.editor);
  page.editor.offers = new Offers(store, server, page.editor);
  const jobs = new Jobs(server, sync, page.classes);
  page.runnersUp.onChoice = (number) => jobs.switchTo(number);
  page.panels.push(jobs);
  refitAfterDone(server, sync, page.editor, page.queue);
  return page;
}

/** @type {Start} */
const start = JSON.parse(byId("start").textContent ?? "");
pageFor(start).then(
  (page) => page.start(start.key),
  (error) => showSaving("", `Cannot open the result: ${messageOf(error)}.`),
);
