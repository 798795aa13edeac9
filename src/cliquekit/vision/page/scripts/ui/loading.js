/**
 * Load small pictures as they scroll into view, a few at a time.
 *
 * A browser opens only six connections to a server, and slow pictures must leave some for saving.
 */

const MAX_AT_ONCE = 3;

/** @type {WeakMap<Element, string>} */
const urls = new WeakMap();
/** @type {Set<Element>} */
const inView = new Set();
let nLoading = 0;

const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) inView.add(target);
    else inView.delete(target);
  }
  startLoads();
});

/**
 * Load `url` into an HTML or SVG image once that has scrolled into view.
 * @type {(image: Element, url: string) => void}
 */
export function loadWhenSeen(image, url) {
  urls.set(image, url);
  watcher.observe(image);
}

/** Start loading the images that are in view, up to the limit. Each that ends starts the next. */
function startLoads() {
  for (const image of inView) {
    if (nLoading === MAX_AT_ONCE) return;
    inView.delete(image);
    watcher.unobserve(image);
    nLoading++;
    new Promise((resolve) =>
      ["load", "error"].forEach((end) => image.addEventListener(end, resolve)),
    ).then(() => {
      nLoading--;
      startLoads();
    });
    image.setAttribute(image instanceof SVGElement ? "href" : "src", `${urls.get(image)}`);
  }
}
