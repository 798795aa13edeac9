/** Send requests to the server's networks, and keep track of what each is waiting for. */

import { RequestError } from "page/server/server.js";

/** @import { Server } from "page/server/server.js" */

export const NOT_READY = 202;

export class NetworkClient {
  /**
   * The open requests, each with a text that says what it is waiting for.
   * @type {Map<AbortController, string>}
   */
  #waits = new Map();
  #server;
  /** Called whenever `activity` may have changed. */
  #onChange;

  /**
   * @param {Server} server
   * @param {() => void} onChange
   */
  constructor(server, onChange) {
    this.#server = server;
    this.#onChange = onChange;
  }

  /** What the newest open request is waiting for, as a text for the user, or "" if none is open. */
  get activity() {
    return [...this.#waits.values()].at(-1) ?? "";
  }

  /**
   * Post a request, and repeat it for as long as the network is being downloaded or loaded.
   *
   * Resolve to the answer, or to null after `cancel`. `activity` is the text to show meanwhile.
   * @type {(route: string, params: object, activity: string) => Promise<any>}
   */
  async request(route, params, activity) {
    const wait = new AbortController();
    try {
      for (let step = activity; ;) {
        this.#waits.set(wait, step);
        this.#onChange();
        try {
          const answer = await this.#server.post(route, params, wait.signal);
          return wait.signal.aborted ? null : answer;
        } catch (error) {
          if (wait.signal.aborted) return null;
          if (!(error instanceof RequestError && error.status === NOT_READY)) throw error;
          step = error.message;
        }
      }
    } finally {
      this.#waits.delete(wait);
      this.#onChange();
    }
  }

  /** Abort all open requests. */
  cancel() {
    for (const wait of this.#waits.keys()) wait.abort();
  }
}
