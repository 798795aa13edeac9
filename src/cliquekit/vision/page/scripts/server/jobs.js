/** The server's jobs: discovery, Learn, training and export, with their progress and figures. */

import { Refusal } from "page/server/server.js";
import { countExported } from "page/state/exporting.js";
import { byId, control, counted, dialog, download } from "page/ui/dom.js";
import { messageOf, notify, withdrawNotice } from "page/ui/notices.js";
import { tidy } from "page/views/classes.js";
import { findDiscovered } from "page/views/runners-up.js";
import { drawScores } from "page/views/scores.js";

/** @import { Classes } from "page/views/classes.js" */
/** @import { Server } from "page/server/server.js" */
/** @import { Sync } from "page/server/sync.js" */

const TOPIC = "job";
const GONE = 410;

export class Jobs {
  #server;
  #sync;
  #classes;
  /** The job whose end has been told. */
  #told;
  /** What the form of Discover was last filled from. */
  #discovered = "";
  /** When the current step was first seen to count, for the time left. */
  #pace = { step: "", done: 0, time: 0 };

  /**
   * @param {Server} server
   * @param {Sync} sync
   * @param {Classes} classes
   */
  constructor(server, sync, classes) {
    this.#server = server;
    this.#sync = sync;
    this.#classes = classes;
    this.#told = sync.job?.state === "running" ? 0 : sync.job?.started;
    byId("learn").onclick = () => this.#ask("learn");
    byId("cancel").onclick = () => this.#ask("cancel");
    byId("save-model").onclick = () => this.#saveModel("model");
    byId("show-compact").onclick = () => dialog("compact-dialog").showModal();
    byId("compact-form").onsubmit = ({ submitter }) => {
      if (submitter?.getAttribute("value") === "cancel") return;
      this.#ask("train", { seconds: 60 * Number(control("compact-minutes").value) });
    };
    byId("begin-drawing").onclick = () => (location.hash = "editor");
    byId("begin-form").onsubmit = (event) => {
      event.preventDefault();
      const [name, hint] = ["begin-name", "begin-hint"].map((id) => tidy(control(id).value));
      this.#ask("discover", { name, hint, all_instances: control("begin-all").checked });
    };
    byId("show-export").onclick = () => {
      this.#drawExport();
      dialog("export-dialog").showModal();
    };
    byId("export-form").oninput = () => this.#drawExport();
    byId("export-form").onsubmit = ({ submitter }) => {
      if (submitter?.getAttribute("value") === "cancel") return;
      const { formats, val, onlyDone, backgrounds } = readExportForm();
      this.#ask("export", { formats, val, only_done: onlyDone, backgrounds });
    };
    // A reload forgets the edits, but the server still knows the boxes before its last job.
    if (this.#told && sync.job) this.#offerUndo(sync.job);
    sync.addEventListener("job", () => this.#drawJob());
  }

  draw() {
    this.#drawDiscover();
    if (dialog("export-dialog").open) this.#drawExport();
    this.#drawJob();
  }

  /** @param {number} number Of a runner-up. */
  switchTo(number) {
    const { result } = this.#sync.store;
    const { hint, all_instances } = result.settings;
    const name = findDiscovered(result)?.name ?? "";
    this.#ask("discover", { name, hint: hint ?? "", all_instances, runner_up: number });
  }

  /** Open the form while there is no box, and fill it with what the last discovery was asked. */
  #drawDiscover() {
    const { result } = this.#sync.store;
    const isEmpty = !result.images.some((image) => image.boxes.length || image.done);
    const { hint, all_instances, discovered_id } = result.settings;
    const wasRun = discovered_id !== undefined || result.labelled_by === "discover";
    const name = (wasRun && findDiscovered(result)?.name) || "";
    const discovered = JSON.stringify([isEmpty, name, hint, all_instances]);
    if (discovered === this.#discovered) return;
    this.#discovered = discovered;
    Object.assign(byId("begin"), { open: isEmpty });
    byId("begin-title").textContent = isEmpty ? "No boxes yet" : `Discover${name && " again"}…`;
    byId("begin-drawing").hidden = !isEmpty;
    byId("begin-again").hidden = isEmpty;
    [control("begin-name").value, control("begin-hint").value] = [name, hint ?? ""];
    control("begin-all").checked = all_instances ?? true;
  }

  #drawExport() {
    const { result } = this.#sync.store;
    const choices = readExportForm();
    const { nImages, nBoxes } = countExported(result, choices);
    const hasMask = result.images.some(({ boxes }) => boxes.some((box) => box.present && box.mask));
    byId("export-empty").hidden = !["counts", "geojson"].some((f) => choices.formats.includes(f));
    byId("export-polygons").hidden = !(hasMask && choices.formats.includes("yolo"));
    byId("export-size").textContent =
      `It has ${nImages.toLocaleString("en")} of ${counted(result.images.length, "image")}, with ${counted(nBoxes, "box")}: those that are drawn solid. The filters do not change that.`;
  }

  /** @param {"model" | "compact"} route */
  async #saveModel(route) {
    try {
      download(await (await this.#server.get(route)).blob(), `${route}.npz`);
      withdrawNotice("model");
    } catch (error) {
      notify(`Cannot save the model: ${messageOf(error)}.`, { stays: true, topic: "model" });
    }
  }

  /** @type {(route: string, asked?: object) => Promise<void>} */
  async #ask(route, asked) {
    try {
      withdrawNotice(TOPIC);
      if (route !== "cancel") await this.#sync.settled(); // a job works on what is saved
      await this.#server.post(route, asked);
      await this.#sync.settled();
    } catch (error) {
      notify(`Cannot ${route}: ${messageOf(error)}.`, { stays: true, topic: TOPIC });
    }
  }

  #drawJob() {
    const { job } = this.#sync;
    const isRunning = job?.state === "running";
    const isBusy = (this.#classes.areLocked = isRunning && !job.is_automatic);
    byId("job").hidden = !isRunning;
    control("learn").disabled = isBusy || !this.#sync.store.result.names.length;
    control("show-compact").disabled = control("learn").disabled;
    control("discover").disabled = control("show-export").disabled = isBusy;
    control("runners-up").disabled = isBusy;
    control("save-model").disabled = !this.#sync.hasModel;
    drawScores(this.#sync.store.result, job?.warnings ?? [], this.#sync.hasModel);
    if (job && isRunning) this.#drawProgress(job.progress);
    if (job && !isRunning && job.started !== this.#told) {
      this.#told = job.started;
      if (job.is_automatic && job.state !== "failed") return;
      this.#offerUndo(job);
      if (job.title === "Learning" && job.has_results) withdrawNotice("model");
      if (job.title === "Training" && job.state === "finished") this.#saveModel("compact");
      const text = {
        cancelled: `${job.title} was cancelled. ${job.kept}`,
        failed: `${job.title} failed: ${job.message}. ${job.kept}`,
      };
      notify(text[/** @type {"cancelled" | "failed"} */ (job.state)] ?? job.message, {
        stays: job.state !== "finished" || ["Export", "Training"].includes(job.title),
        topic: TOPIC,
      });
    }
  }

  /** @param {Job} job */
  #offerUndo({ started, title, has_results, is_automatic }) {
    if (!has_results || is_automatic) return;
    const button = title === "Learning" ? "Learn" : "Discover";
    let isUndone = false;
    this.#sync.store.remember(async () => {
      try {
        await this.#sync.settled();
        await this.#server.post("undo", { started });
      } catch (error) {
        notify(`Cannot take back ${button}: ${messageOf(error)}.`, { stays: true, topic: TOPIC });
        // After a restart it never can, and it must not bar the way to the edits before it.
        if (!(error instanceof Refusal && error.status === GONE)) throw error;
        return;
      }
      await this.#sync.settled().catch(() => {});
      isUndone = !isUndone;
      notify(isUndone ? `The boxes are as before ${button}.` : `${button}'s boxes are back.`, {
        topic: TOPIC,
      });
    });
  }

  /** @param {Job["progress"]} progress */
  #drawProgress({ step, done, total }) {
    const bar = /** @type {HTMLProgressElement} */ (byId("job-bar"));
    if (total) bar.value = done / total;
    else bar.removeAttribute("value");
    if (step !== this.#pace.step || !this.#pace.done || done < this.#pace.done) {
      this.#pace = { step, done, time: Date.now() };
    }
    const seconds =
      ((Date.now() - this.#pace.time) / 1000 / (done - this.#pace.done)) * (total - done);
    const left = seconds > 90 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds)} s`;
    const count = `: ${done} of ${total}` + (Number.isFinite(seconds) ? `, ${left} left` : "");
    byId("job-step").textContent = step + (total ? count : "");
  }
}

function readExportForm() {
  const form = new FormData(/** @type {HTMLFormElement} */ (byId("export-form")));
  const [formats, val] = [form.getAll("format"), Number(form.get("val"))];
  return { formats, val, onlyDone: form.has("only-done"), backgrounds: form.has("backgrounds") };
}
