// Calls to the server. Pictures are fetched too, since an <img> cannot present the token.

import { $ } from "./dom.js";

let unlocking;

function askForToken() {
  const dialog = $("unlock");
  unlocking ??= new Promise((resolve) => {
    $("unlock-reason").textContent = sessionStorage.token
      ? "That token does not open it. Try again."
      : "Enter the PHOTORAY_TOKEN that the server was started with.";
    dialog.onclose = () => {
      sessionStorage.token = dialog.querySelector("input").value.replace(/[^!-~]/g, "");
      dialog.querySelector("form").reset();
      unlocking = null;
      resolve();
    };
    dialog.showModal();
  });
  return unlocking;
}

async function call(path, options) {
  for (let waits = 0; ; ) {
    const token = sessionStorage.token;
    const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
    const response = await fetch(`gallery/api/${path}`, { ...options, headers });
    if (response.ok) return response;
    if (response.status === 401 || (response.status === 403 && token)) await askForToken();
    else if (response.status === 429 && ++waits <= 5) await new Promise((resolve) => setTimeout(resolve, 1000));
    else throw new Error((await response.json()).error);
  }
}

export async function get(path, parameters, signal) {
  return (await call(`${path}?${new URLSearchParams(parameters)}`, { signal })).json();
}

export async function post(path, body) {
  return (await call(path, { method: "POST", body: JSON.stringify(body) })).json();
}

export async function showPicture(image, photo, size, signal) {
  const address = `image?${new URLSearchParams({ uri: photo.uri, size, hash: photo.content_hash })}`;
  const blob = await (await call(address, { signal })).blob();
  signal?.throwIfAborted();
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(blob);
}
