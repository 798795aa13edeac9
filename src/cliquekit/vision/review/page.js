"use strict";

const PAGE_SIZE = 200;

const result = JSON.parse(document.getElementById("result").textContent);
const thumbnails = JSON.parse(document.getElementById("thumbnails").textContent);
const nPages = Math.max(1, Math.ceil(result.images.length / PAGE_SIZE));
const pageInput = document.getElementById("page");
const tabs = [...document.querySelectorAll("[role=tab]")];
const slider = document.getElementById("threshold");
const thresholds = result.names.map(() => 0);
// The threshold does not overrule a box that the reviewer has decided on.
const decided = new Set(result.images.flatMap((image) => (image.reviewed || image.done ? image.boxes : [])));
const touched = new Set();
let object = 0;
let order = []; // of all images, by index
let cards = []; // of this page
let hasUnsavedWork = false;

const ofObject = (boxes) => boxes.filter((box) => box.object === object);
const isKept = (box) => box.present && (decided.has(box) || box.score >= thresholds[box.object]);

function rectangle(box, style) {
  const [left, top, right, bottom] = box.xyxy;
  const rect = document.createElementNS("http://www.w3.org/2000/svg", "rect");
  const attributes = { x: left, y: top, width: right - left, height: bottom - top, class: style };
  for (const [name, value] of Object.entries(attributes)) rect.setAttribute(name, value);
  return rect;
}

function decide(card, box, present) {
  box.present = present;
  decided.add(box);
  touched.add(box);
  card.image.reviewed = hasUnsavedWork = true;
  drawCard(card);
  drawHeader();
}

function drawCard(card) {
  const boxes = ofObject(card.image.boxes);
  const area = ({ xyxy }) => (xyxy[2] - xyxy[0]) * (xyxy[3] - xyxy[1]);
  // Small boxes go on top, where they can be clicked.
  // A detector also lists boxes that it all but rules out.
  const least = (result.settings.cuts?.[object] ?? 0) / 2;
  const rects = boxes.filter((box) => box.present || touched.has(box) || box.score >= least).sort((a, b) => area(b) - area(a)).map((box) => {
    const rect = rectangle(box, isKept(box) ? "kept" : "dropped");
    rect.tabIndex = 0;
    rect.onclick = () => decide(card, box, !isKept(box));
    rect.onkeydown = (event) => event.key === "Enter" && rect.onclick();
    return rect;
  });
  card.figure.querySelector("svg").replaceChildren(...rects);
  const verdict = boxes.some(isKept) ? "" : "absent, ";
  card.figure.querySelector(".score").textContent = boxes.length ? verdict + boxes[0].score.toFixed(2) : "";
  const isOpen = card.figure.querySelector(".more").ariaExpanded === "true";
  const offers = isOpen ? ofObject(card.image.alternatives).map((box) => offer(card, box)) : [];
  card.figure.querySelector(".alternatives").replaceChildren(...offers);
}

function offer(card, box) {
  const button = document.createElement("button");
  const outline = rectangle(box, "offered");
  button.title = "Use this box";
  button.append(crop(card, box));
  button.onmouseenter = button.onfocus = () => card.figure.querySelector("svg").append(outline);
  button.onmouseleave = button.onblur = () => outline.remove();
  button.onclick = () => {
    const { boxes, alternatives } = card.image;
    // Where an image has many instances, the box joins them.
    const first = result.settings.cuts ? -1 : boxes.findIndex((each) => each.object === object);
    const replaced = first < 0 ? (boxes.push(box), []) : boxes.splice(first, 1, box);
    if (first < 0) boxes.sort((a, b) => a.object - b.object || b.score - a.score);
    alternatives.splice(alternatives.indexOf(box), 1, ...replaced);
    decide(card, box, true);
  };
  return button;
}

function crop(card, box) {
  const photo = card.figure.querySelector("img");
  const canvas = document.createElement("canvas");
  if (photo.naturalWidth) {
    const [left, top, right, bottom] = box.xyxy.map((x) => (x * photo.naturalWidth) / card.image.width);
    canvas.width = Math.ceil(right - left);
    canvas.height = Math.ceil(bottom - top);
    canvas.getContext("2d").drawImage(photo, -left, -top);
  }
  return canvas;
}

function drawHeader() {
  const nKept = result.images.filter((image) => ofObject(image.boxes).some(isKept)).length;
  document.getElementById("count").textContent = `Boxed in ${nKept} of ${result.images.length} images`;
  document.querySelector("output").textContent = thresholds[object].toFixed(2);
}

function showObject(number) {
  object = number;
  slider.value = thresholds[object];
  tabs.forEach((tab, index) => (tab.ariaSelected = index === object));
  const certainty = result.images.map((image) => (ofObject(image.boxes)[0]?.score ?? 0) + (image.reviewed || image.done));
  result.suggested.forEach((index, turn) => (certainty[index] = turn - result.suggested.length));
  order = [...certainty.keys()].sort((a, b) => certainty[a] - certainty[b]);
  showPage(1);
  drawHeader();
}

function showPage(wanted) {
  const page = Math.min(Math.max(Math.round(wanted) || 1, 1), nPages);
  pageInput.value = page;
  document.getElementById("previous").disabled = page === 1;
  document.getElementById("next").disabled = page === nPages;
  cards = order.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map(newCard);
  document.querySelector("main").replaceChildren(...cards.map((card) => card.figure));
  cards.forEach(drawCard);
  scrollTo(0, 0);
}

function newCard(index) {
  const image = result.images[index];
  const figure = document.importNode(document.querySelector("template").content.firstElementChild, true);
  const card = { figure, image };
  if (thumbnails[index]) figure.querySelector("img").src = thumbnails[index];
  figure.querySelector("svg").setAttribute("viewBox", `0 0 ${image.width} ${image.height}`);
  const frame = image.frame === null ? "" : `, frame ${image.frame}`;
  figure.querySelector(".path").textContent = (image.path ?? `image ${index + 1}`) + frame;
  const button = figure.querySelector(".more");
  button.onclick = () => {
    button.ariaExpanded = button.ariaExpanded !== "true";
    drawCard(card);
  };
  return card;
}

function download() {
  const images = result.images.map((image) => ({
    ...image,
    boxes: image.boxes.map((box) => ({ ...box, present: isKept(box) })),
  }));
  const text = JSON.stringify({ ...result, images }, null, nPages > 1 ? 0 : 1);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  link.download = "result.json";
  link.click();
  hasUnsavedWork = false;
}

tabs.forEach((tab, number) => (tab.onclick = () => showObject(number)));
document.getElementById("pages").hidden = nPages === 1;
document.getElementById("n-pages").textContent = pageInput.max = nPages;
document.getElementById("previous").onclick = () => showPage(pageInput.valueAsNumber - 1);
document.getElementById("next").onclick = () => showPage(pageInput.valueAsNumber + 1);
pageInput.onchange = () => showPage(pageInput.valueAsNumber);
slider.oninput = () => {
  thresholds[object] = slider.valueAsNumber;
  hasUnsavedWork = true;
  cards.forEach(drawCard);
  drawHeader();
};
document.getElementById("download").onclick = download;
addEventListener("beforeunload", (event) => hasUnsavedWork && event.preventDefault());
showObject(0);
