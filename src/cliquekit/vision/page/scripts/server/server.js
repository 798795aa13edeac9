/** Requests to `cliquekit review`. */

import { withStorage } from "page/state/outbox.js";

const CROP_SIDE = 256;
const MAX_KEEPALIVE_BYTES = 20_000;

export class Refusal extends Error {
  /**
   * @param {number} status 0 if no answer came.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export class Server {
  #token = new URLSearchParams(location.search).get("token") ?? "";

  /** @param {string} key */
  constructor(key) {
    // After a restart, the tab that opens at the new address lets the older ones in again.
    const name = `cliquekit ${key} token`;
    withStorage((storage) => storage.setItem(name, this.#token), undefined);
    addEventListener("storage", (event) => {
      if (event.key !== name || !event.newValue) return;
      this.#token = event.newValue;
      history.replaceState(null, "", this.url("") + location.hash);
    });
  }

  /** @type {(route: string, query?: Record<string, string>) => string} */
  url(route, query = {}) {
    return `/${route}?${new URLSearchParams({ ...query, token: this.#token })}`;
  }

  /** @type {(route: string, asked?: object, signal?: AbortSignal) => Promise<any>} */
  async post(route, asked = {}, signal) {
    const body = JSON.stringify(asked);
    // With keepalive, a request goes out even if the tab closes.
    const keepalive = !signal && body.length < MAX_KEEPALIVE_BYTES;
    return (await answerTo(this.url(route), { method: "POST", body, keepalive, signal })).json();
  }

  /** @type {(route: string, query?: Record<string, string>) => Promise<Response>} */
  get(route, query) {
    return answerTo(this.url(route, query));
  }

  /** @type {(imageAt: (place: number) => LabelledImage) => Pictures} */
  pictures(imageAt) {
    // With the content in its address, a cached picture is never taken for another image's.
    const naming = (/** @type {number} */ place) => {
      const { content, frame } = imageAt(place);
      return { place: `${place}`, content: `${content}@${frame}` };
    };
    /** @type {(place: number, xyxy: number[], side: number) => string} */
    const detail = (place, xyxy, side) =>
      this.url("crop", { ...naming(place), region: `${xyxy}`, side: `${side}` });
    return {
      thumbnail: (place) => this.url("thumbnail", naming(place)),
      whole: (place) => [this.url("picture", naming(place))],
      part: (place, xyxy) => ({ url: detail(place, xyxy, CROP_SIDE), xyxy }),
      detail,
      faultOf: (place) =>
        this.get("picture", naming(place)).then(
          () => "it is damaged",
          (error) => error.message,
        ),
    };
  }
}

/** @type {(url: string, options?: RequestInit) => Promise<Response>} */
async function answerTo(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Refusal(0, "the server does not answer. Start cliquekit review again");
  });
  if (response.status === 403) {
    throw new Refusal(403, "the server has restarted. Open the address that it printed");
  }
  if (response.status !== 200) throw new Refusal(response.status, await response.text());
  return response;
}
