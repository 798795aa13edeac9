/** Building elements. Strings become text, never markup. */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id Of a button, an input or a select. */
export const control = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {string} id */
export const dialog = (id) => /** @type {HTMLDialogElement} */ (byId(id));

/** @param {string} id Of a button that stays pressed, which a report may lack. */
export const isPressed = (id) => byId(id)?.ariaPressed === "true";

/** @type {(id: string, isOn: boolean) => void} */
export function setPressed(id, isOn) {
  if (byId(id)) byId(id).ariaPressed = `${isOn}`;
}

/**
 * Let an action pass over the later clicks of a double click. The first click changes what is
 * shown, so these would act on something that nobody has seen.
 * @type {(action: (event: MouseEvent) => unknown) => (event: MouseEvent) => void}
 */
export const onFirstClick = (action) => (event) => void (event.detail > 1 || action(event));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function html(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/**
 * Replace the children, and leave the keyboard's focus at the same place among them.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 */
export function refill(parent, children) {
  const isSame = children.every((child, n) => child === parent.childNodes[n]);
  if (isSame && children.length === parent.childNodes.length) return;
  const focusable = () => [...parent.querySelectorAll("a, button")];
  const place = focusable().findIndex((each) => each === document.activeElement);
  parent.replaceChildren(...children);
  if (place >= 0) {
    const heir = /** @type {HTMLElement | undefined} */ (focusable()[place] ?? focusable().at(-1));
    heir?.focus({ preventScroll: true });
  }
}

/**
 * Offer these values, and keep the chosen one if it is among them.
 * @param {HTMLInputElement} select
 * @param {string[]} values
 * @param {string} [blank] The text of a first option, with an empty value.
 */
export function offer(select, values, blank) {
  const signature = JSON.stringify(values);
  if (select.dataset.values === signature) return; // or an open list would close
  const chosen = select.value;
  select.dataset.values = signature;
  const options = values.map((value) => new Option(value, value, false, value === chosen));
  select.replaceChildren(...(blank ? [new Option(blank, "")] : []), ...options);
}

/**
 * @param {number} count
 * @param {string} one
 */
export const counted = (count, one, many = one + (one.endsWith("x") ? "es" : "s")) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

/**
 * @param {Blob} content
 * @param {string} name
 */
export function download(content, name) {
  html("a", { href: URL.createObjectURL(content), download: name }).click();
}
