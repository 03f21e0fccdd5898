// Building the page. Text always goes in as text, never as markup.

export const $ = (id) => document.getElementById(id);

export function h(tag, { style = {}, ...attributes } = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

export const number = (value) => value.toLocaleString("en");
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const fileName = (uri) => uri.split("/").pop();
export const SCORES = { aesthetic: "Appeal", quality: "Quality" };

export function title(column) {
  return column[0].toUpperCase() + column.slice(1).replaceAll("_", " ");
}

/** The CSS `inset` that lays a box in pixels over its photo. */
export function inset([left, top, right, bottom], { width, height }) {
  return [top / height, 1 - right / width, 1 - bottom / height, left / width].map((share) => `${100 * share}%`).join(" ");
}

/** Bars for the half points from 1 to 10. `isLit` gets each bar's lower edge. */
export function histogram(counts, isLit) {
  const most = Math.max(1, ...counts);
  const bar = (count, index) =>
    h("i", { class: isLit(1 + index / 2) ? "lit" : null, style: { height: `${(100 * count) / most}%` } });
  return h("div", { class: "histogram", "aria-hidden": true }, counts.map(bar));
}

let noticeTimer;

export function notify(text) {
  const notice = $("notice");
  notice.textContent = text;
  notice.hidePopover(); // so that it comes back above any dialog opened since
  notice.showPopover();
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.hidePopover(), 6000);
}
