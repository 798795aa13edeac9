/** The server's jobs: discovery, Learn and export, with their progress and what Learn measured. */

import { byId, control, counted, dialog, download, html } from "page/dom.js";
import { messageOf, notify } from "page/notices.js";
import { Refusal } from "page/server.js";

/** @import { Classes } from "page/classes.js" */
/** @import { Server } from "page/server.js" */
/** @import { Sync } from "page/sync.js" */

const ENOUGH_DONE = 5;
const GONE = 410;

export class Jobs {
  #server;
  #sync;
  #classes;
  /** The job whose end has been told. */
  #told;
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
    byId("save-model").onclick = () =>
      server
        .get("model")
        .then(async (response) => download(await response.blob(), "model.npz"))
        .catch((error) => notify(`Cannot save the model: ${messageOf(error)}.`, { stays: true }));
    byId("begin-drawing").onclick = () => (location.hash = "editor");
    byId("begin").onsubmit = (event) => {
      event.preventDefault();
      const [name, hint] = [control("begin-name").value, control("begin-hint").value];
      this.#ask("discover", { name, hint, all_instances: control("begin-all").checked });
    };
    byId("show-export").onclick = () => dialog("export-dialog").showModal();
    byId("export-form").onsubmit = ({ submitter, target }) => {
      if (submitter?.getAttribute("value") === "cancel") return;
      const form = new FormData(/** @type {HTMLFormElement} */ (target));
      const [formats, val] = [form.getAll("format"), Number(form.get("val"))];
      this.#ask("export", {
        formats,
        val,
        only_done: form.has("only-done"),
        backgrounds: form.has("backgrounds"),
      });
    };
    // A reload forgets the edits, but the server still knows the boxes before its last Learn.
    if (this.#told && sync.job?.title === "Learning" && sync.job.has_results)
      this.#offerUndo(sync.job);
    sync.addEventListener("job", () => this.#drawJob());
  }

  draw() {
    const { images, names, settings } = this.#sync.store.result;
    const nDone = images.filter((image) => image.done).length;
    const [rounds, last] = [settings.rounds ?? [], settings.rounds?.at(-1)];
    byId("begin").hidden = images.some((image) => image.boxes.length || image.done);
    control("save-model").disabled = !last;
    let advice =
      nDone < ENOUGH_DONE ? `Mark ${ENOUGH_DONE} images done, and then learn from them.` : "";
    if (last && nDone > last.n_done)
      advice = `${counted(nDone - last.n_done, "more image")} done since it learnt.`;
    if (last?.report.some(({ name }) => !names.includes(name)))
      advice = "The classes have changed: learn again.";
    Object.assign(byId("advice"), { textContent: advice, hidden: !advice });
    byId("scores").replaceChildren(...(last ? tablesOf(last, rounds) : []));
    this.#drawJob();
  }

  /** @param {number} number Of a runner-up. */
  switchTo(number) {
    const { names, settings } = this.#sync.store.result;
    const [name, hint, all_instances] = [
      names[0] ?? "",
      settings.hint ?? "",
      !!settings.all_instances,
    ];
    this.#ask("discover", { name, hint, all_instances, runner_up: number });
  }

  /** @type {(route: string, asked?: object) => Promise<void>} */
  async #ask(route, asked) {
    try {
      if (route !== "cancel") await this.#sync.settled(); // a job works on what is saved
      await this.#server.post(route, asked);
      await this.#sync.settled();
    } catch (error) {
      notify(`Cannot ${route}: ${messageOf(error)}.`, { stays: true });
    }
  }

  #drawJob() {
    const { job } = this.#sync;
    const isRunning = (this.#classes.areLocked = job?.state === "running");
    byId("job").hidden = !isRunning;
    control("learn").disabled = isRunning || !this.#sync.store.result.names.length;
    control("discover").disabled = control("show-export").disabled = isRunning;
    control("runners-up").disabled = isRunning;
    const warnings = job?.warnings ?? [];
    if (warnings.join("") !== byId("job-warnings").textContent) {
      byId("job-warnings").replaceChildren(
        ...warnings.map((text) => html("p", { className: "warning" }, text)),
      );
    }
    if (job && isRunning) this.#drawProgress(job.progress);
    if (job && !isRunning && job.started !== this.#told) {
      this.#told = job.started;
      if (job.title === "Learning" && job.has_results) this.#offerUndo(job);
      const text = {
        cancelled: `${job.title} was cancelled.`,
        failed: `${job.title} failed: ${job.message}.`,
      };
      notify(text[/** @type {"cancelled" | "failed"} */ (job.state)] ?? job.message, {
        stays: job.state === "failed" || job.title === "Export",
      });
    }
  }

  /** @param {Job} job */
  #offerUndo({ started }) {
    let isUndone = false;
    this.#sync.store.remember(async () => {
      try {
        await this.#sync.settled();
        await this.#server.post("undo", { started });
      } catch (error) {
        notify(`Cannot take back Learn: ${messageOf(error)}.`, { stays: true });
        // After a restart it never can, and it must not bar the way to the edits before it.
        if (!(error instanceof Refusal && error.status === GONE)) throw error;
        return;
      }
      await this.#sync.settled().catch(() => {});
      isUndone = !isUndone;
      notify(isUndone ? "The boxes are as before Learn." : "Learn's boxes are back.");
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

/** @type {(last: Round, rounds: Round[]) => HTMLElement[]} */
function tablesOf(last, rounds) {
  const basis = last.n_done ? counted(last.n_done, "done image") : "partly labelled images";
  const classes = table(
    `Cross-validated on ${basis}`,
    "Class",
    last.report.map((row) => [row.name, row]),
  );
  const caption = "All classes, by round. Stop when these level off.";
  return [
    classes,
    table(
      caption,
      "Done",
      rounds.map((round) => [`${round.n_done}`, round]),
    ),
  ];
}

/** @type {(caption: string, title: string, rows: [string, Pick<Round, "precision" | "recall">][]) => HTMLElement} */
function table(caption, title, rows) {
  /** @type {(tag: "th" | "td", texts: string[]) => HTMLElement} */
  const line = (tag, texts) => html("tr", {}, ...texts.map((text) => html(tag, {}, text)));
  const percent = (/** @type {number | null} */ share) =>
    share === null ? "–" : `${Math.round(share)}%`;
  const lines = rows.map(([name, { precision, recall }]) =>
    line("td", [name, percent(precision), percent(recall)]),
  );
  return html(
    "table",
    {},
    html("caption", {}, caption),
    line("th", [title, "Precision", "Recall"]),
    ...lines,
  );
}
