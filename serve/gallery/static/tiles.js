// Photos in a grid. Only those near the window hold a picture, however far one scrolls.

import { showPicture } from "./api.js";
import { fileName, h } from "./dom.js";
import { go, link } from "./route.js";

const AT_ONCE = 5; // of a browser's six connections, which leaves one for searching and rating
const waiting = new Set();
let loading = 0;

const nearby = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) waiting.add(target);
      else unload(target);
    }
    loadMore();
  },
  { rootMargin: "150%" },
);

function unload(element) {
  const image = element.firstChild;
  waiting.delete(element);
  URL.revokeObjectURL(image.src);
  image.removeAttribute("src");
}

function loadMore() {
  for (const element of waiting) {
    if (loading === AT_ONCE) return;
    waiting.delete(element);
    loading++;
    showPicture(element.firstChild, element.photo, "thumbnail")
      .catch((error) => (element.dataset.problem = error.message))
      .finally(() => {
        loading--;
        loadMore();
      });
  }
}

export function tile(photo, note) {
  const ratio = Math.min(Math.max(photo.width / photo.height, 0.5), 2.6);
  const element = h(
    "a",
    { class: "tile", href: link({ photo: photo.uri }), title: photo.uri, tabindex: -1, style: { "--ratio": ratio }, onclick: open },
    h("img", { alt: "" }),
    h("span", { class: "name" }, fileName(photo.uri)),
    h("span", { class: "score" }),
    note,
  );
  describe(element, photo);
  nearby.observe(element);
  return element;
}

function open(event) {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go({ photo: event.currentTarget.photo.uri });
}

export function describe(element, photo) {
  const score = element.querySelector(".score");
  const rated = photo.aesthetic_rating != null;
  element.photo = photo;
  score.textContent = rated ? `★ ${photo.aesthetic_rating}` : photo.aesthetic?.toFixed(1);
  score.classList.toggle("own", rated);
}

export const tilesIn = (container) => [...container.querySelectorAll(".tile")];

export function clear(container) {
  for (const element of tilesIn(container)) {
    nearby.unobserve(element);
    unload(element);
  }
  container.replaceChildren();
}

/** A grid is one stop for the Tab key; the arrows move within it. */
export function makeTabStop(container, element = container.querySelector(".tile")) {
  container.querySelector(".tile[tabindex='0']")?.setAttribute("tabindex", -1);
  element?.setAttribute("tabindex", 0);
}

export function moveFocus(container, from, key) {
  const tiles = tilesIn(container);
  const at = tiles.indexOf(from);
  const forwards = key === "ArrowRight" || key === "ArrowDown";
  let candidates = forwards ? tiles.slice(at + 1) : tiles.slice(0, Math.max(at, 0)).reverse();
  if (at >= 0 && (key === "ArrowUp" || key === "ArrowDown")) {
    const centre = (element) => element.offsetLeft + element.offsetWidth / 2;
    const distance = (element) => Math.abs(centre(element) - centre(from));
    const row = candidates.find((element) => element.offsetTop !== from.offsetTop)?.offsetTop;
    candidates = candidates.filter((element) => element.offsetTop === row).sort((a, b) => distance(a) - distance(b));
  }
  const target = candidates[0] ?? tiles[Math.max(at, 0)];
  makeTabStop(container, target);
  target?.focus();
}
