// One photo's page.

import { get, post, showPicture } from "./api.js";
import { $, fileName, h, inset, notify, number, percent, title } from "./dom.js";
import { drawCrops, drawFlaws, drawScores, setUpCrops } from "./explanation.js";
import { more } from "./listing.js";
import { go, link, route } from "./route.js";
import { clear, describe, makeTabStop, tile, tilesIn } from "./tiles.js";

const WITHDRAW = "model";
let archive, controller, place; // place: the tile of the main list that was last open
let saving = Promise.resolve();

export function setUpPhoto(described) {
  archive = described;
  $("close").onclick = () => $("photo").close();
  $("photo").onclose = () => {
    if (route().has("photo")) go({ photo: "" });
    if (!place?.isConnected) return;
    makeTabStop($("results"), place);
    place.focus();
  };
  $("previous").onclick = () => step(-1);
  $("next").onclick = () => step(1);
  for (const layer of ["gaze", "boxes"]) {
    $(`toggle-${layer}`).onclick = ({ currentTarget }) => {
      $(layer).hidden = !$(layer).hidden;
      currentTarget.ariaPressed = !$(layer).hidden;
    };
  }
  const ratings = Array.from({ length: 10 }, (_, index) => index + 1);
  const button = (rating) =>
    h("button", { onclick: ({ target }) => rate(route().get("photo"), target.ariaPressed === "true" ? null : rating) }, rating);
  $("rating").append(...ratings.map(button));
  $("ask").question.disabled = !archive.can_ask;
  $("ask").question.placeholder = archive.can_ask ? "How is the lighting?" : "Needs a server started with --ask";
  $("ask").onsubmit = ask;
  setUpCrops();
}

export async function showPhoto(uri) {
  controller?.abort();
  if (!uri) return $("photo").close();
  const { signal } = (controller = new AbortController());
  place = tilesIn($("results")).find((element) => element.photo.uri === uri) ?? place;
  const photo = await get("photo", { uri }, signal);
  if (!$("photo").open) $("photo").showModal();
  drawFrame(photo);
  drawPanel(photo);
  $("answer").textContent = "";
  $("more-similar").href = link({ like: uri, q: "", photo: "", view: "" });
  if ($("similar").contains(document.activeElement)) focusStage();
  clear($("similar"));
  await Promise.all([drawCrops(photo), drawPicture(photo, signal), drawSimilar(photo, signal)]);
}

export const focusStage = () => $("photo").querySelector(".stage").focus();

export async function step(direction) {
  const neighbour = () => {
    const tiles = tilesIn($("results"));
    return tiles[tiles.indexOf(place) + direction];
  };
  if (!neighbour() && direction > 0) await more();
  place = neighbour() ?? place;
  if (place) go({ photo: place.photo.uri }, { replace: true });
}

export const rate = (uri, rating) => change(uri, "aesthetic", rating ?? WITHDRAW);

/** Changes are sent one after another, so the last key pressed is the one that counts. */
function change(uri, column, value) {
  if (column === "aesthetic" && uri === route().get("photo")) drawRating(value);
  saving = saving
    .then(() => post("correct", { uri, column, value }))
    .catch((error) => {
      notify(`Not saved: ${error.message}`);
      return get("photo", { uri });
    })
    .then((photo) => {
      for (const element of tilesIn(document)) if (element.photo.uri === uri) describe(element, photo);
      if (uri === route().get("photo")) drawPanel(photo);
    })
    .catch(() => {}); // the notice above has said so
}

async function ask(event) {
  event.preventDefault();
  const uri = route().get("photo");
  $("answer").textContent = "Looking…";
  const text = await post("ask", { uri, question: $("ask").question.value }).then(
    ({ answer, confidence, reason }) => (answer ? `${answer} (${percent(confidence)} sure)` : `No answer: ${reason}`),
    (error) => error.message,
  );
  if (uri === route().get("photo")) $("answer").textContent = text;
}

async function drawPicture(photo, signal) {
  for (const size of ["thumbnail", "preview"]) await showPicture($("picture"), photo, size, signal);
}

async function drawSimilar({ uri }, signal) {
  const { photos } = await get("photos", { like: uri, count: 12 }, signal);
  $("similar").append(...photos.map((photo) => tile(photo)));
  makeTabStop($("similar"));
}

function drawFrame(photo) {
  const { width, height, saliency } = photo;
  $("frame").style.setProperty("--ratio", width / height);
  URL.revokeObjectURL($("picture").src);
  $("picture").removeAttribute("src");
  $("gaze").src = saliency;
  const box = ({ name, confidence, box }) =>
    h("div", { style: { inset: inset(box, photo) } }, h("span", {}, `${name} ${percent(confidence)}`));
  $("boxes").replaceChildren(...(photo.objects ?? []).map(box));
  $("toggle-boxes").hidden = !photo.objects?.length;
}

function drawPanel(photo) {
  const facts = [`${photo.width} × ${photo.height}`, photo.camera, photo.taken_at?.slice(0, 16).replace("T", " ")];
  $("photo-name").textContent = $("picture").alt = fileName(photo.uri);
  $("facts").textContent = facts.filter(Boolean).join(" · ");
  $("location").textContent = photo.uri;
  drawScores(photo, archive.histograms);
  drawFlaws(photo);
  drawRating(photo.aesthetic_rating);
  const focused = $("labels").contains(document.activeElement) && document.activeElement.id;
  const columns = new Set([...Object.keys(archive.labels), ...Object.keys(archive.choices), ...archive.own]);
  const isConfidence = (column) => columns.has(column.match(/(.*)_confidence$/)?.[1]);
  const rows = [...columns].filter((column) => !isConfidence(column));
  $("labels").replaceChildren(...rows.flatMap((column) => label(column, photo)));
  if (focused) $(focused)?.focus();
}

function drawRating(rating) {
  for (const button of $("rating").children) button.ariaPressed = Number(button.textContent) === Math.round(rating);
}

function shown(value) {
  if (Array.isArray(value)) return value.map(shown).join(", ");
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "number") return Number.isInteger(value) ? number(value) : String(Number(value.toPrecision(4)));
  return typeof value === "string" ? value : JSON.stringify(value);
}

function label(column, photo) {
  const [value, classes, id] = [photo[column], archive.choices[column], `label-${column}`];
  if (!classes) return value == null ? [] : [h("span", {}, title(column)), h("span", { class: "fixed" }, shown(value)), h("span")];
  const isCorrected = photo[`${column}_corrected_at`] != null;
  const isFlag = classes.includes("true");
  const options = [
    ...(isFlag && value != null ? [] : [new Option("—", "none")]),
    ...classes.map((name) => new Option(isFlag ? { true: "yes", false: "no" }[name] : name, name)),
    ...(isCorrected ? [new Option(`back to the model's: ${photo[`${column}_predicted`] ?? "none"}`, WITHDRAW)] : []),
  ];
  const select = h("select", { id, onchange: () => change(photo.uri, column, select.value) }, options);
  select.value = value ?? "none";
  const confidence = photo[`${column}_confidence`];
  const source = isCorrected ? h("span", { class: "own" }, "yours") : h("span", {}, confidence && percent(confidence));
  return [h("label", { for: id }, title(column)), select, source];
}
