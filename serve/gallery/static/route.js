// What the page shows is all in its address, so links, reloading and the back button work.

export const route = () => new URLSearchParams(location.hash.slice(1));

/** The present address with some changes. A list repeats its name; an empty value removes it. */
export function link(changes) {
  const parameters = route();
  for (const [name, value] of Object.entries(changes)) {
    parameters.delete(name);
    for (const one of [value].flat()) if (one) parameters.append(name, one);
  }
  return `#${parameters}`;
}

export function go(changes, { replace = false } = {}) {
  if (replace) location.replace(link(changes));
  else location.hash = link(changes);
}
