// The box that says what the page is waiting for. The style sheet holds it back while a request is quick.

import { element, setText } from "./dom.js";
import { size } from "./numbers.js";

let since = 0;
let clock = null;

export function showWaiting(isWaiting) {
  element("answer").ariaBusy = isWaiting;
  element("waiting").hidden = !isWaiting;
  clearInterval(clock);
  since = Date.now();
  setText("elapsed", "");
  showProgress(null);
  if (isWaiting) clock = setInterval(() => setText("elapsed", `${Math.round((Date.now() - since) / 1000)} s`), 1000);
}

// `model` is the menu's entry for one that is being loaded, or null.
export function showProgress(model) {
  const { step, megabytes } = model?.progress ?? {};
  const bar = element("progress");
  const isCounted = step === "downloading" && model.download_megabytes > 0;
  if (isCounted) bar.value = megabytes / model.download_megabytes;
  else bar.removeAttribute("value");
  setText("amount", isCounted ? `${size(megabytes)} of ${size(model.download_megabytes)}` : "");
  if (!model) setText("task", "The model is reading the text…");
  else if (step === "downloading") setText("task", `Downloading “${model.title}”, once…`);
  else if (step === "converting") setText("task", `Converting “${model.title}”, once. This takes a minute or more…`);
  else setText("task", `Loading “${model.title}”…`);
}
