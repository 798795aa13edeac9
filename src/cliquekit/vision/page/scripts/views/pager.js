/** Show a long list a page at a time. */

import { clamp } from "page/state/geometry.js";
import { makeHtml } from "page/ui/dom.js";

export class Pager {
  page = 0;
  #nav;
  #size;
  #previous = makeHtml("button", {}, "Previous page");
  #next = makeHtml("button", {}, "Next page");
  #number = makeHtml("input", { type: "number", min: "1", ariaLabel: "Page" });
  #total = makeHtml("span");

  /**
   * Put the paging controls into `nav`. `size` is the items per page, and `draw` redraws the list.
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
    nav.append(this.#previous, makeHtml("span", {}, this.#number, this.#total), this.#next);
  }

  /**
   * Return the items of the current page, and update the controls for a list of this length.
   * @type {<Item>(items: Item[]) => Item[]}
   */
  slicePage(items) {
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
