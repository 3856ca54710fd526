// The models. Until the user picks one, the server's choice for the text's language is selected.

import * as api from "./api.js";
import { copyOf, element } from "./dom.js";
import { size } from "./numbers.js";

export const POLL_MILLISECONDS = 500;
let menu = null;
let timer = null;
let language = null;
// The name that the user picked, if any.
export let picked = null;

export const named = (name) => menu?.models.find((model) => model.name === name);

export const selected = () => named(picked) ?? named(menu?.start);

// A model to offer instead, if the selected one cannot read the text.
export const better = () => (selected()?.suits === false ? named(menu.best) : undefined);

export function pick(name) {
  picked = name;
  draw();
}

export async function refresh(signal) {
  const asked = language;
  const answer = await api.menu(asked, signal);
  if (asked !== language) return;
  menu = { ...answer, language };
  draw();
  // A download may go on for a while after Cancel, or be another tab's.
  clearTimeout(timer);
  if (menu.models.some(({ progress }) => progress)) timer = setTimeout(() => refresh().catch(() => {}), 2 * POLL_MILLISECONDS);
}

export const isFor = (code) => menu?.language === code;

export async function follow(code, signal) {
  language = code;
  if (!isFor(code)) await refresh(signal);
}

function status({ download_megabytes, needs_conversion, progress }) {
  if (progress) return progress.step === "downloading" ? "Downloading…" : "Preparing…";
  if (download_megabytes) return `${size(download_megabytes)} download`;
  return needs_conversion ? "Downloaded" : "Ready";
}

// The rows are kept, as one of them may have the focus.
function draw() {
  if (!menu) return;
  const list = element("models");
  if (list.children.length !== menu.models.length) list.replaceChildren(...menu.models.map(() => copyOf("model")));
  menu.models.forEach((model, at) => {
    const row = list.children[at];
    row.querySelector("input").value = model.name;
    row.querySelector("input").checked = model === selected();
    row.querySelector("b").textContent = model.title;
    row.querySelector(".good-at").textContent = model.good_at;
    row.querySelector(".status").textContent = status(model);
    row.querySelector(".status").classList.toggle("ready", !model.download_megabytes);
  });
}
