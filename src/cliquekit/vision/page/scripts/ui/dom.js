/** Find and build elements. Strings always become text, never markup. */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Return the button, input or select with this id.
 * @param {string} id
 */
export const controlById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {string} id */
export const dialogById = (id) => /** @type {HTMLDialogElement} */ (byId(id));

/**
 * Whether the toggle button with this id is on. It is false if a report lacks that button.
 * @param {string} id
 */
export const isPressed = (id) => byId(id)?.ariaPressed === "true";

/**
 * Turn the toggle button with this id on or off, if the page has it.
 * @type {(id: string, isOn: boolean) => void}
 */
export function setPressed(id, isOn) {
  if (byId(id)) byId(id).ariaPressed = `${isOn}`;
}

/**
 * Wrap a click handler so that it ignores the later clicks of a double click. The first click
 * changes what is shown, so those would act on something that nobody has seen.
 * @type {(action: (event: MouseEvent) => unknown) => (event: MouseEvent) => void}
 */
export const onFirstClick = (action) => (event) => void (event.detail > 1 || action(event));

/**
 * Create an HTML element with these properties and children.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function makeHtml(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * Create an SVG element with these attributes and children.
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function makeSvg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/**
 * Replace an element's children. If one of its links or buttons had the focus, give that to the one
 * now in the same position.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 */
export function replaceKeepingFocus(parent, children) {
  const isSame = children.every((child, n) => child === parent.childNodes[n]);
  if (isSame && children.length === parent.childNodes.length) return;
  const listFocusable = () => [...parent.querySelectorAll("a, button")];
  const place = listFocusable().findIndex((element) => element === document.activeElement);
  parent.replaceChildren(...children);
  if (place >= 0) {
    const successor = /** @type {HTMLElement | undefined} */ (
      listFocusable()[place] ?? listFocusable().at(-1)
    );
    successor?.focus({ preventScroll: true });
  }
}

/**
 * Set a select's options to these values, and keep the chosen one if it is among them. `blank` is
 * the text of an extra first option, whose value is empty.
 * @param {HTMLInputElement} select
 * @param {string[]} values
 * @param {string} [blank]
 */
export function setOptions(select, values, blank) {
  const signature = JSON.stringify(values);
  if (select.dataset.values === signature) return; // rebuilding would close an open list
  const chosen = select.value;
  select.dataset.values = signature;
  const options = values.map((value) => new Option(value, value, false, value === chosen));
  select.replaceChildren(...(blank ? [new Option(blank, "")] : []), ...options);
}

/**
 * Return a count with its noun, in the singular or the plural: "1 box", "2,000 boxes".
 * @param {number} count
 * @param {string} one
 */
export const formatCount = (count, one, many = one + (one.endsWith("x") ? "es" : "s")) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

/**
 * Have the browser download `content` as a file with this name.
 * @param {Blob} content
 * @param {string} name
 */
export function download(content, name) {
  makeHtml("a", { href: URL.createObjectURL(content), download: name }).click();
}
