// Follows the address and the keyboard.

import { get } from "./api.js";
import { $, notify } from "./dom.js";
import { nextCrop } from "./explanation.js";
import { buildFilters, syncFilters } from "./filters.js";
import { showListing } from "./listing.js";
import { focusStage, rate, setUpPhoto, showPhoto, step } from "./photo.js";
import { route } from "./route.js";
import { moveFocus } from "./tiles.js";

const PAGE_KEYS = { "/": () => $("search").q.select(), "?": () => $("keys").showModal() };
const PHOTO_KEYS = {
  "?": PAGE_KEYS["?"],
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  g: () => $("toggle-gaze").click(),
  b: () => $("toggle-boxes").click(),
  c: nextCrop,
  l: () => $("labels").querySelector("select")?.focus(),
  a: () => $("ask").question.focus(),
  s: () => $("more-similar").click(),
};
let listed;

function follow() {
  const parameters = route();
  const photo = parameters.get("photo");
  parameters.delete("photo");
  if (`${parameters}` !== listed) {
    listed = `${parameters}`;
    syncFilters(parameters);
    showListing(parameters);
  }
  showPhoto(photo);
}

function actionFor({ key, target }) {
  const open = $("photo").open;
  if (target.closest(".card")) return null;
  if (target.matches("input, select")) return open && key === "Escape" ? focusStage : null;
  if (key.startsWith("Arrow") && (!open || target.matches(".tile"))) {
    return () => moveFocus(open ? $("similar") : $("results"), target, key);
  }
  const uri = open ? route().get("photo") : target.photo?.uri;
  if (uri && /^\d$/.test(key)) return () => rate(uri, Number(key) || 10);
  if (uri && (key === "Backspace" || key === "Delete")) return () => rate(uri, null);
  return (open ? PHOTO_KEYS : PAGE_KEYS)[key.length === 1 ? key.toLowerCase() : key];
}

addEventListener("unhandledrejection", (event) => {
  if (event.reason.name === "AbortError") event.preventDefault();
  else notify(event.reason.message);
});

const archive = await get("archive").catch((error) => {
  $("end").textContent = error.message;
  throw error;
});
if (archive.name !== "photoray") {
  $("archive-name").textContent = archive.name;
  document.title = `${archive.name} · photoray`;
}
$("show-keys").onclick = PAGE_KEYS["?"];
buildFilters(archive);
setUpPhoto(archive);
addEventListener("hashchange", follow);
addEventListener("keydown", (event) => {
  const action = !(event.ctrlKey || event.metaKey || event.altKey) && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});
follow();
