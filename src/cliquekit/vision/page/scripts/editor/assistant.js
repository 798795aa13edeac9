/** Asking the server's networks, and saying meanwhile what they are doing. */

import { Refusal } from "page/server/server.js";

/** @import { Server } from "page/server/server.js" */

export const NOT_READY = 202;

export class Assistant {
  /** @type {Map<AbortController, string>} What each open question is waiting for. */
  #waits = new Map();
  #server;
  #onChange;

  /**
   * @param {Server} server
   * @param {() => void} onChange
   */
  constructor(server, onChange) {
    this.#server = server;
    this.#onChange = onChange;
  }

  /** What it is doing, or "" if nothing. */
  get activity() {
    return [...this.#waits.values()].at(-1) ?? "";
  }

  /**
   * Ask until the network has been downloaded and loaded. Resolves to null after `cancel`.
   * @type {(route: string, asked: object, activity: string) => Promise<any>}
   */
  async ask(route, asked, activity) {
    const wait = new AbortController();
    try {
      for (let step = activity; ;) {
        this.#waits.set(wait, step);
        this.#onChange();
        try {
          const answer = await this.#server.post(route, asked, wait.signal);
          return wait.signal.aborted ? null : answer;
        } catch (error) {
          if (wait.signal.aborted) return null;
          if (!(error instanceof Refusal && error.status === NOT_READY)) throw error;
          step = error.message;
        }
      }
    } finally {
      this.#waits.delete(wait);
      this.#onChange();
    }
  }

  cancel() {
    for (const wait of this.#waits.keys()) wait.abort();
  }
}
