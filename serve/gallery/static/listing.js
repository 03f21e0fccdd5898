// The main list: photos or groups of duplicates, a page at a time as one scrolls.

import { get, post } from "./api.js";
import { $, fileName, h, number, plural } from "./dom.js";
import { route } from "./route.js";
import { clear, makeTabStop, tile } from "./tiles.js";

const PAGE = 60;
const nearEnd = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && more(), { rootMargin: "200%" });
let controller, pages, pending;

export function showListing(parameters) {
  controller?.abort();
  controller = new AbortController();
  pages = (parameters.get("view") === "duplicates" ? groupPages : photoPages)(parameters, controller.signal);
  pending = null;
  $("results").ariaBusy = true;
  more();
}

/** Adds the next page, if there is one. */
export function more() {
  const own = pages;
  pending ??= own.next().then(
    ({ done }) => {
      if (own !== pages || done) return;
      pending = null;
      if (!$("results").querySelector(".tile[tabindex='0']")) makeTabStop($("results"));
      nearEnd.disconnect();
      nearEnd.observe($("end"));
    },
    (error) => own === pages && begin("That did not work", error.message),
  );
  return pending;
}

function begin(heading, remark = "", layout = "grid") {
  clear($("results"));
  Object.assign($("results"), { className: layout, ariaBusy: false });
  $("heading").textContent = heading;
  $("end").textContent = remark;
  scrollTo(0, 0);
}

function photosHeading(parameters, total) {
  if (parameters.has("like")) return `Like ${fileName(parameters.get("like"))}`;
  return parameters.has("q") ? `Closest to “${parameters.get("q")}”` : plural(total, "photo");
}

async function* photoPages(parameters, signal) {
  const seen = new Set(); // a job may add photos meanwhile, which moves others onto a later page
  for (let skip = 0; ; skip += PAGE) {
    const { photos, total } = await get("photos", [...parameters, ["skip", skip], ["count", PAGE]], signal);
    if (!skip) begin(photosHeading(parameters, total), photos.length ? "" : "No photo matches.");
    $("results").append(...photos.filter(({ uri }) => !seen.has(uri) && seen.add(uri)).map((photo) => tile(photo)));
    yield;
    if (photos.length < PAGE) return;
  }
}

async function* groupPages(_, signal) {
  for (let skip = 0; skip !== null; ) {
    const page = await get("duplicates", { skip }, signal);
    if (page.progress) {
      const [done, total] = page.progress;
      begin("Looking for duplicates", total ? `${number(done)} of ${plural(total, "candidate")} examined…` : "Comparing…");
      await new Promise((resolve) => setTimeout(resolve, 500));
      skip = 0;
      continue;
    }
    if (page.error) throw new Error(page.error);
    if (!skip) begin(plural(page.total, "group"), "photoray never deletes or moves a photo.", "groups");
    $("results").append(...page.groups.map(group));
    yield;
    skip = page.next;
  }
}

function group({ kind, reason, size, photos }) {
  const note = (photo, index) =>
    h("span", { class: index ? "badge" : "badge keep" }, index ? "" : "Keep · ", `${photo.width} × ${photo.height}`);
  return h(
    "section",
    {},
    h("h2", {}, kind === "burst" ? `Burst of ${size}` : `${size} copies`, h("span", {}, `Keeper: ${reason}`)),
    h("div", { class: "grid" }, photos.map((photo, index) => tile(photo, note(photo, index)))),
  );
}

$("look-again").onclick = async () => {
  await post("duplicates");
  showListing(route());
};
