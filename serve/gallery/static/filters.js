// The search box, the order and the filters. Each only changes the address.

import { $, SCORES, h, histogram, number, title } from "./dom.js";
import { go, route } from "./route.js";

const SHOWN = 6;
const syncs = []; // each brings one control in line with the address

export function buildFilters(archive) {
  const labels = Object.entries(archive.labels).filter(([, counts]) => Object.keys(counts).length);
  $("filter-list").replaceChildren(
    ...Object.keys(SCORES).map((name) => scoreFilter(name, archive.histograms[name])),
    ...labels.map(([column, counts]) => labelFilter(column, Object.entries(counts).sort((a, b) => b[1] - a[1]))),
  );
  const wide = matchMedia("(min-width: 860px)");
  (wide.onchange = () => ($("filters").open = wide.matches))();
  $("order").onchange = () => go({ order: $("order").value });
  $("varied").onchange = () => go({ varied: $("varied").checked });
  $("search").onsubmit = (event) => {
    event.preventDefault();
    go({ q: $("search").q.value.trim(), like: "", view: "" });
    $("search").q.blur();
  };
}

export function syncFilters(parameters) {
  const grouped = parameters.get("view") === "duplicates";
  $("search").q.value = parameters.get("q") ?? "";
  $("order").value = parameters.get("order") ?? "best";
  $("varied").checked = parameters.has("varied");
  $("ordering").hidden = grouped || parameters.has("q") || parameters.has("like");
  $("filters").hidden = grouped;
  $("look-again").hidden = !grouped;
  $("to-photos").ariaCurrent = grouped ? null : "page";
  $("to-duplicates").ariaCurrent = grouped ? "page" : null;
  $("active").replaceChildren(...[...parameters].flatMap(activeFilter));
  for (const sync of syncs) sync(parameters);
}

function activeFilter([name, value]) {
  const texts = { q: "search", like: "likeness", label: value.replace(":", ": ").replaceAll("_", " ") };
  const text = name in SCORES ? `${SCORES[name].toLowerCase()} ≥ ${value}` : texts[name];
  const remove = () => go({ [name]: route().getAll(name).filter((other) => other !== value) });
  return text ? [h("button", { class: "chip", "aria-label": `Remove ${text}`, onclick: remove }, text, " ✕")] : [];
}

function scoreFilter(name, counts) {
  const slider = h("input", { type: "range", min: 1, max: 10, step: 0.5, "aria-label": `Least ${SCORES[name]}` });
  const [value, bars] = [h("span"), h("div")];
  const draw = () => {
    value.textContent = slider.value > 1 ? `${slider.value} or more` : "any";
    bars.replaceChildren(histogram(counts, (edge) => edge >= slider.value));
  };
  slider.oninput = draw;
  slider.onchange = () => go({ [name]: slider.value > 1 && slider.value }, { replace: true });
  syncs.push((parameters) => {
    slider.value = parameters.get(name) ?? 1;
    draw();
  });
  return h("section", {}, h("h3", {}, SCORES[name], value), bars, slider);
}

function labelFilter(column, counts) {
  const buttons = counts.map(([label, count], index) => {
    const entry = `${column}:${label}`;
    const toggle = () => {
      const chosen = route().getAll("label");
      const others = chosen.filter((other) => !other.startsWith(`${column}:`));
      go({ label: chosen.includes(entry) ? others : [...others, entry] });
    };
    const button = h("button", { class: "facet", onclick: toggle }, label, h("span", {}, number(count)));
    button.hidden = index >= SHOWN;
    syncs.push((parameters) => (button.ariaPressed = parameters.getAll("label").includes(entry)));
    return button;
  });
  const showAll = ({ target }) => {
    for (const button of buttons) button.hidden = false;
    buttons[SHOWN].focus();
    target.remove();
  };
  const rest = counts.length > SHOWN && h("button", { class: "facet rest", onclick: showAll }, `${counts.length - SHOWN} more`);
  return h("section", {}, h("h3", {}, title(column)), buttons, rest);
}
