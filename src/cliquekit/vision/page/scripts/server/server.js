/** Send requests to `cliquekit review`. */

import { withStorage } from "page/state/outbox.js";

const CROP_SIDE = 256;
const MAX_KEEPALIVE_BYTES = 20_000;

/** A request that did not succeed, with its HTTP status. */
export class RequestError extends Error {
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
    // A restarted server has a new token. The tab that opens with it passes it on to older tabs.
    const name = `cliquekit ${key} token`;
    withStorage((storage) => storage.setItem(name, this.#token), undefined);
    addEventListener("storage", (event) => {
      if (event.key !== name || !event.newValue) return;
      this.#token = event.newValue;
      history.replaceState(null, "", this.makeUrl("") + location.hash);
    });
  }

  /**
   * Return a route's URL, with this query and the secret token.
   * @type {(route: string, query?: Record<string, string>) => string}
   */
  makeUrl(route, query = {}) {
    return `/${route}?${new URLSearchParams({ ...query, token: this.#token })}`;
  }

  /**
   * Post `params` as JSON, and return the parsed answer. Throw a RequestError on failure.
   * @type {(route: string, params?: object, signal?: AbortSignal) => Promise<any>}
   */
  async post(route, params = {}, signal) {
    const body = JSON.stringify(params);
    // With keepalive, a request goes out even if the tab closes.
    const keepalive = !signal && body.length < MAX_KEEPALIVE_BYTES;
    return (
      await fetchOrThrow(this.makeUrl(route), { method: "POST", body, keepalive, signal })
    ).json();
  }

  /** @type {(route: string, query?: Record<string, string>) => Promise<Response>} */
  get(route, query) {
    return fetchOrThrow(this.makeUrl(route, query));
  }

  /**
   * Return the `Pictures` whose URLs lead to this server. `getImage` looks an image up by index.
   * @type {(getImage: (place: number) => LabelledImage) => Pictures}
   */
  makePictures(getImage) {
    // The content's hash is in the URL, so that the browser's cache never gives another image.
    const makeQuery = (/** @type {number} */ place) => {
      const { content, frame } = getImage(place);
      return { place: `${place}`, content: `${content}@${frame}` };
    };
    /** @type {(place: number, xyxy: number[], side: number) => string} */
    const getDetailUrl = (place, xyxy, side) =>
      this.makeUrl("crop", { ...makeQuery(place), region: `${xyxy}`, side: `${side}` });
    return {
      getThumbnailUrl: (place) => this.makeUrl("thumbnail", makeQuery(place)),
      listWholeUrls: (place) => [this.makeUrl("picture", makeQuery(place))],
      getPart: (place, xyxy) => ({ url: getDetailUrl(place, xyxy, CROP_SIDE), xyxy }),
      getDetailUrl,
      explainFault: (place) =>
        this.get("picture", makeQuery(place)).then(
          () => "it is damaged",
          (error) => error.message,
        ),
    };
  }
}

/**
 * Fetch a URL. Unless the status is 200, throw a RequestError with a message for the user.
 * @type {(url: string, options?: RequestInit) => Promise<Response>}
 */
async function fetchOrThrow(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new RequestError(0, "the server does not answer. Start cliquekit review again");
  });
  if (response.status === 403) {
    throw new RequestError(403, "the server has restarted. Open the address that it printed");
  }
  if (response.status !== 200) throw new RequestError(response.status, await response.text());
  return response;
}
