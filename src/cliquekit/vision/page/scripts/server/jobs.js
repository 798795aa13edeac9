/** Start the server's jobs (discovery, Learn, training and export), and show their progress. */

import { RequestError } from "page/server/server.js";
import { countExported } from "page/state/exporting.js";
import { byId, controlById, dialogById, download, formatCount } from "page/ui/dom.js";
import { getErrorMessage, notify, withdrawNotice } from "page/ui/notices.js";
import { normaliseName } from "page/views/classes.js";
import { findDiscoveredClass } from "page/views/runners-up.js";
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
  /** The start time of the last job whose end has been announced. */
  #announcedJob;
  /** The values that the Discover form was last filled with. */
  #discoverFormState = "";
  /** The count and the time at which the current step was first seen, to estimate the time left. */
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
    this.#announcedJob = sync.job?.state === "running" ? 0 : sync.job?.started;
    byId("learn").onclick = () => this.#sendCommand("learn");
    byId("cancel").onclick = () => this.#sendCommand("cancel");
    byId("save-model").onclick = () => this.#downloadModel("model");
    byId("show-compact").onclick = () => dialogById("compact-dialog").showModal();
    byId("compact-form").onsubmit = ({ submitter }) => {
      if (submitter?.getAttribute("value") === "cancel") return;
      this.#sendCommand("train", { seconds: 60 * Number(controlById("compact-minutes").value) });
    };
    byId("begin-drawing").onclick = () => (location.hash = "editor");
    byId("begin-form").onsubmit = (event) => {
      event.preventDefault();
      const [name, hint] = ["begin-name", "begin-hint"].map((id) =>
        normaliseName(controlById(id).value),
      );
      this.#sendCommand("discover", {
        name,
        hint,
        all_instances: controlById("begin-all").checked,
      });
    };
    byId("show-export").onclick = () => {
      this.#drawExport();
      dialogById("export-dialog").showModal();
    };
    byId("export-form").oninput = () => this.#drawExport();
    byId("export-form").onsubmit = ({ submitter }) => {
      if (submitter?.getAttribute("value") === "cancel") return;
      const { formats, val, onlyDone, backgrounds } = readExportForm();
      this.#sendCommand("export", { formats, val, only_done: onlyDone, backgrounds });
    };
    // A reload empties the undo stack, but the server can still undo its last job.
    if (this.#announcedJob && sync.job) this.#offerUndo(sync.job);
    sync.addEventListener("job", () => this.#drawJob());
  }

  draw() {
    this.#drawDiscover();
    if (dialogById("export-dialog").open) this.#drawExport();
    this.#drawJob();
  }

  /**
   * Run discovery again with the same options, and box the runner-up with this number.
   * @param {number} number
   */
  switchToRunnerUp(number) {
    const { result } = this.#sync.store;
    const { hint, all_instances } = result.settings;
    const name = findDiscoveredClass(result)?.name ?? "";
    this.#sendCommand("discover", { name, hint: hint ?? "", all_instances, runner_up: number });
  }

  /**
   * Fill the Discover form with the last discovery's options, and open it while there is no box.
   */
  #drawDiscover() {
    const { result } = this.#sync.store;
    const isEmpty = !result.images.some((image) => image.boxes.length || image.done);
    const { hint, all_instances, discovered_id } = result.settings;
    const wasRun = discovered_id !== undefined || result.labelled_by === "discover";
    const name = (wasRun && findDiscoveredClass(result)?.name) || "";
    const discovered = JSON.stringify([isEmpty, name, hint, all_instances]);
    if (discovered === this.#discoverFormState) return;
    this.#discoverFormState = discovered;
    Object.assign(byId("begin"), { open: isEmpty });
    byId("begin-title").textContent = isEmpty ? "No boxes yet" : `Discover${name && " again"}…`;
    byId("begin-drawing").hidden = !isEmpty;
    byId("begin-again").hidden = isEmpty;
    [controlById("begin-name").value, controlById("begin-hint").value] = [name, hint ?? ""];
    controlById("begin-all").checked = all_instances ?? true;
  }

  /** Update the export dialog's counts and notes for the options that are chosen in it. */
  #drawExport() {
    const { result } = this.#sync.store;
    const choices = readExportForm();
    const { nImages, nBoxes } = countExported(result, choices);
    const hasMask = result.images.some(({ boxes }) => boxes.some((box) => box.present && box.mask));
    byId("export-empty").hidden = !["counts", "geojson"].some((f) => choices.formats.includes(f));
    byId("export-polygons").hidden = !(hasMask && choices.formats.includes("yolo"));
    byId("export-size").textContent =
      `It has ${nImages.toLocaleString("en")} of ${formatCount(result.images.length, "image")}, with ${formatCount(nBoxes, "box")}: those that are drawn solid. The filters do not change that.`;
  }

  /**
   * Download the detector's file, or the compact detector's.
   * @param {"model" | "compact"} route
   */
  async #downloadModel(route) {
    try {
      download(await (await this.#server.get(route)).blob(), `${route}.npz`);
      withdrawNotice("model");
    } catch (error) {
      notify(`Cannot save the model: ${getErrorMessage(error)}.`, { stays: true, topic: "model" });
    }
  }

  /**
   * Start or cancel a job by posting to its route. Show a notice if that fails.
   * @type {(route: string, params?: object) => Promise<void>}
   */
  async #sendCommand(route, params) {
    try {
      withdrawNotice(TOPIC);
      if (route !== "cancel") await this.#sync.waitUntilSynced(); // a job works on what is saved
      await this.#server.post(route, params);
      await this.#sync.waitUntilSynced();
    } catch (error) {
      notify(`Cannot ${route}: ${getErrorMessage(error)}.`, { stays: true, topic: TOPIC });
    }
  }

  /**
   * Show the job's progress and scores, disable the controls that it blocks, and announce its end.
   */
  #drawJob() {
    const { job } = this.#sync;
    const isRunning = job?.state === "running";
    const isBusy = (this.#classes.areLocked = isRunning && !job.is_automatic);
    byId("job").hidden = !isRunning;
    controlById("learn").disabled = isBusy || !this.#sync.store.result.names.length;
    controlById("show-compact").disabled = controlById("learn").disabled;
    controlById("discover").disabled = controlById("show-export").disabled = isBusy;
    controlById("runners-up").disabled = isBusy;
    controlById("save-model").disabled = !this.#sync.hasModel;
    drawScores(this.#sync.store.result, job?.warnings ?? [], this.#sync.hasModel);
    if (job && isRunning) this.#drawProgress(job.progress);
    if (job && !isRunning && job.started !== this.#announcedJob) {
      this.#announcedJob = job.started;
      if (job.is_automatic && job.state !== "failed") return;
      this.#offerUndo(job);
      if (job.title === "Learning" && job.has_results) withdrawNotice("model");
      if (job.title === "Training" && job.state === "finished") this.#downloadModel("compact");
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

  /**
   * Put a job that has changed boxes on the undo stack, unless it was a background refit.
   * @param {Job} job
   */
  #offerUndo({ started, title, has_results, is_automatic }) {
    if (!has_results || is_automatic) return;
    const button = title === "Learning" ? "Learn" : "Discover";
    let isUndone = false;
    this.#sync.store.addRemoteUndo(async () => {
      try {
        await this.#sync.waitUntilSynced();
        await this.#server.post("undo", { started });
      } catch (error) {
        notify(`Cannot take back ${button}: ${getErrorMessage(error)}.`, {
          stays: true,
          topic: TOPIC,
        });
        // After a restart this undo can never work, so it must not block the undos below it.
        if (!(error instanceof RequestError && error.status === GONE)) throw error;
        return;
      }
      await this.#sync.waitUntilSynced().catch(() => {});
      isUndone = !isUndone;
      notify(isUndone ? `The boxes are as before ${button}.` : `${button}'s boxes are back.`, {
        topic: TOPIC,
      });
    });
  }

  /**
   * Show the job's step and progress bar, with an estimate of the time left.
   * @param {Job["progress"]} progress
   */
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
