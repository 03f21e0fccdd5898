// The part of a photo's page that says why: ranks, flaws and crops.

import { get } from "./api.js";
import { $, SCORES, h, histogram, inset, number, percent, title } from "./dom.js";

let shown; // the open photo
let aspect = ""; // stays from one photo to the next, for cropping a series alike

export function drawScores({ explanation }, histograms) {
  $("scores").replaceChildren(...Object.entries(explanation.scores).map(([name, one]) => score(name, one, histograms[name])));
}

function score(name, { value, spread, rating, rank, of }, counts) {
  const along = (point) => `${(100 * (Math.min(Math.max(point, 1), 10) - 1)) / 9}%`;
  const standing = rank <= of / 2 ? `top ${Math.ceil((100 * rank) / of)}%` : `bottom ${Math.ceil((100 * (of - rank + 1)) / of)}%`;
  return h(
    "section",
    { class: "measure" },
    h("h3", {}, SCORES[name], h("span", {}, `${standing} · no. ${number(rank)} of ${number(of)}`)),
    h("p", {}, h("b", {}, value.toFixed(1)), spread != null && ` ± ${spread.toFixed(1)}`, rating != null && ` · you gave ${rating}`),
    h(
      "div",
      { class: "scale" },
      histogram(counts, () => false),
      spread != null && h("u", { style: { left: along(value - spread), right: `calc(100% - ${along(value + spread)})` } }),
      h("b", { style: { left: along(value) } }),
    ),
  );
}

export function drawFlaws({ explanation: { flaws, sharpness, noise } }) {
  if (!flaws) return $("flaws").replaceChildren(h("p", {}, "Not measured yet. The next photoray score will do it."));
  const flaw = ({ name, description, evidence, advice }) =>
    h("p", {}, h("b", {}, `${title(name)}. `), h("span", {}, description), ` ${evidence} ${advice}`);
  const measured = Object.entries({ sharpness, noise })
    .filter(([, value]) => value != null)
    .map(([name, value]) => `${title(name)} ${Number(value.toPrecision(3))}`);
  const summary = [...(flaws.length ? [] : ["None found"]), ...measured].join(" · ");
  $("flaws").replaceChildren(...flaws.map(flaw), h("p", {}, summary));
}

export function setUpCrops() {
  $("cropping").onsubmit = (event) => {
    event.preventDefault();
    choose($("cropping").aspect.value.trim());
  };
}

export function drawCrops(photo) {
  shown = photo;
  const button = (name) => h("button", { type: "button", onclick: () => choose(name === aspect ? "" : name) }, name);
  if (!$("aspects").children.length) $("aspects").append(...Object.keys(photo.explanation.crops).map(button));
  return choose(aspect);
}

/** After the last aspect ratio comes the whole photo. */
export function nextCrop() {
  const names = Object.keys(shown.explanation.crops);
  choose(names[names.indexOf(aspect) + 1] ?? "");
}

async function choose(chosen) {
  const photo = shown;
  const { crops } = photo.explanation;
  const isUsual = Object.hasOwn(crops, chosen);
  aspect = chosen;
  for (const button of $("aspects").children) button.ariaPressed = button.textContent === chosen;
  $("cropping").aspect.value = isUsual ? "" : chosen;
  $("crop").hidden = true;
  $("crop-facts").textContent = "";
  if (!chosen) return;
  const crop = isUsual ? crops[chosen] : await get("crop", { uri: photo.uri, aspect: chosen }).catch((error) => ({ error }));
  if (photo !== shown || chosen !== aspect) return;
  $("crop-facts").textContent = crop.error ? crop.error.message : factsOf(crop);
  if (crop.error) return;
  $("crop").firstChild.style.inset = inset(crop.box, photo);
  $("crop").hidden = false;
}

function factsOf({ box: [left, top, right, bottom], gaze_kept, subject, cuts_subject }) {
  const place = `${right - left} × ${bottom - top} from ${left}, ${top}. Keeps ${percent(gaze_kept)} of the gaze`;
  if (!subject) return `${place}.`;
  return cuts_subject ? `${place}; the ${subject} is too large to fit.` : `${place}, and the ${subject} whole.`;
}
