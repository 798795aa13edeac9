/** Showing a long list a page at a time. */

import { clamp } from "page/state/geometry.js";
import { html } from "page/ui/dom.js";

export class Pager {
  page = 0;
  #nav;
  #size;
  #previous = html("button", {}, "Previous page");
  #next = html("button", {}, "Next page");
  #number = html("input", { type: "number", min: "1", ariaLabel: "Page" });
  #total = html("span");

  /**
   * @param {HTMLElement} nav
   * @param {number} size
   * @param {() => void} draw
   */
  constructor(nav, size, draw) {
    this.#nav = nav;
    this.#size = size;
    const turnTo = (/** @type {number} */ page) => {
      this.page = Math.round(page) || 0;
      draw();
      nav.closest("main")?.scrollTo(0, 0);
    };
    this.#previous.onclick = () => turnTo(this.page - 1);
    this.#next.onclick = () => turnTo(this.page + 1);
    this.#number.onchange = () => turnTo(this.#number.valueAsNumber - 1);
    nav.append(this.#previous, html("span", {}, this.#number, this.#total), this.#next);
  }

  /** @type {<Item>(items: Item[]) => Item[]} */
  shown(items) {
    const nPages = Math.max(Math.ceil(items.length / this.#size), 1);
    this.page = clamp(this.page, 0, nPages - 1);
    this.#nav.hidden = nPages === 1;
    this.#previous.disabled = this.page === 0;
    this.#next.disabled = this.page === nPages - 1;
    this.#number.value = `${this.page + 1}`;
    this.#total.textContent = ` of ${nPages}`;
    return items.slice(this.page * this.#size, (this.page + 1) * this.#size);
  }
}
