/** Putting the page together, and what its views share: the header, undo, and the address. */

import { changing, deleting } from "page/actions.js";
import { Classes } from "page/classes.js";
import { Clicks } from "page/clicks.js";
import { Crops } from "page/crops.js";
import { byId, control, dialog, download } from "page/dom.js";
import { Editor } from "page/editor.js";
import { placeOf } from "page/edits.js";
import { Findings } from "page/findings.js";
import { Grid } from "page/grid.js";
import { listenToKeys } from "page/keys.js";
import { messageOf, showSaving } from "page/notices.js";
import { Queue } from "page/queue.js";
import { openReport } from "page/report.js";
import { RunnersUp } from "page/runners-up.js";
import { Server } from "page/server.js";
import { Sync } from "page/sync.js";
import { Jobs } from "page/jobs.js";

/** @import { Store } from "page/store.js" */

class Page {
  /** @type {{ draw(): void }[]} */
  panels;
  /** @type {Record<string, View>} */
  #views;
  #name = "grid";
  #store;

  /**
   * @param {Store} store
   * @param {Pictures} pictures
   * @param {() => Result} toDownload
   */
  constructor(store, pictures, toDownload = () => store.result) {
    const queue = new Queue(store);
    this.#store = store;
    this.classes = new Classes(store);
    this.editor = new Editor(store, pictures, queue, this.classes);
    this.runnersUp = new RunnersUp(store, pictures);
    this.findings = new Findings(store, pictures, this.editor);
    this.panels = [this.classes, this.runnersUp, this.findings];
    const [grid, crops] = [new Grid(store, pictures, queue), new Crops(store, pictures)];
    this.#views = { grid, editor: this.editor, crops };
    this.classes.onChoice = (name) => {
      const others = this.#view
        .selection()
        .filter(({ box }) => store.result.names[box.object] !== name);
      store.edit(changing(store.result, others, { name }));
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

  start() {
    const store = this.#store;
    const remove = () => store.edit(deleting(store.result, this.#view.selection()));
    /** @type {Shortcuts} */
    const shortcuts = {
      "Ctrl+z": (event) => byId(event.shiftKey ? "redo" : "undo").click(),
      "Ctrl+y": () => byId("redo").click(),
      Delete: remove,
      Backspace: remove,
      v: () => store.edit(changing(store.result, this.#view.selection())),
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
    const isAudited = this.findings.open.some(({ finding }) => finding.kind !== "broken");
    this.#follow(location.hash || (isAudited ? "#findings" : ""));
  }

  get #view() {
    return this.#views[this.#name];
  }

  /** Show the view that the address names. */
  #follow(address = location.hash) {
    const [name] = address.replace("findings", "editor").slice(1).split("/");
    this.#name =
      Object.hasOwn(this.#views, name) && this.#store.result.images.length ? name : "grid";
    for (const each of Object.keys(this.#views)) {
      byId(each).hidden = each !== this.#name;
      byId(`to-${each}`).ariaCurrent = each === this.#name ? "page" : null;
    }
    if (this.#view === this.editor) this.editor.enter();
    if (address === "#findings") this.findings.show(this.findings.open[0]);
    this.#draw();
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
    const isElsewhere = places.size === 1 && place >= 0 && place !== this.editor.place;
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
  page.editor.clicks = new Clicks(store, server, page.editor, page.classes);
  const jobs = new Jobs(server, sync, page.classes);
  page.runnersUp.onChoice = (number) => jobs.switchTo(number);
  page.panels.push(jobs);
  return page;
}

pageFor(JSON.parse(byId("start").textContent ?? "")).then(
  (page) => page.start(),
  (error) => showSaving("", `Cannot open the result: ${messageOf(error)}.`),
);
