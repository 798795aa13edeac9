/**
 * Loading small pictures as they come into view, a few at a time.
 *
 * A browser opens six connections to a server. Slow pictures must leave some for saving.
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
  loadSome();
});

/** @type {(image: Element, url: string) => void} For an image of HTML or of SVG. */
export function loadWhenSeen(image, url) {
  urls.set(image, url);
  watcher.observe(image);
}

function loadSome() {
  for (const image of inView) {
    if (nLoading === MAX_AT_ONCE) return;
    inView.delete(image);
    watcher.unobserve(image);
    nLoading++;
    new Promise((resolve) =>
      ["load", "error"].forEach((end) => image.addEventListener(end, resolve)),
    ).then(() => {
      nLoading--;
      loadSome();
    });
    image.setAttribute(image instanceof SVGElement ? "href" : "src", `${urls.get(image)}`);
  }
}
