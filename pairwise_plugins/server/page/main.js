// The page's state, and what each control does to it.

import * as api from "./api.js";
import { enableDragging } from "./dragging.js";
import { moved, same, stepped } from "./moves.js";
import { announce, element, showError, showModels, showOrder, showRating } from "./view.js";

const EXAMPLE = [
  "She bought seeds and planted them along the fence.",
  "In the end she had so many that she gave a basket to every neighbour.",
  "Nora had always wanted to grow her own tomatoes.",
  "By August the plants were heavy with fruit.",
  "After two weeks of watering, the first shoots came up.",
].join(" ");
const ALTERNATIVES = 4;
const SLOW_MILLISECONDS = 4000;

// Each state is {draft, order, pinned, isCheck}, and gains its `findings` and `text` when the server answers.
const history = [];
const current = () => history.at(-1);
let isRating = false;
let news = "";

// The likeliest orders under the pins, and the log-probability of the pins.
async function suggestions({ draft, order, pinned }) {
  const pins = [...order.entries()].filter(([, index]) => pinned.includes(index)).map((pin) => pin.reverse());
  const key = JSON.stringify(pins);
  if (!draft.suggestions.has(key)) {
    const { indices, probability, alternatives, warnings } = await api.arrange(draft, pins, ALTERNATIVES);
    if (!alternatives.length) throw new Error("This model cannot rate orders. Choose another one.");
    const isBound = probability > 0 && pins.length > 0;
    const ofPins = isBound ? (await api.rate(draft, indices)).log_probability - Math.log(probability) : 0;
    draft.suggestions.set(key, { alternatives, ofPins, warnings });
  }
  return draft.suggestions.get(key);
}

async function findings(state) {
  const { draft, order, pinned } = state;
  const [rating, { alternatives, ofPins }] = await Promise.all([api.rate(draft, order), suggestions(state)]);
  // Past a dozen sentences the two are estimates, and the page should show one figure for one order.
  const listed = alternatives.find(({ indices }) => same(order, indices));
  const probability = listed?.probability ?? Math.exp(Math.min(rating.log_probability - ofPins, 0));
  const item = order[rating.most_out_of_place];
  const isWithinPart = rating.better_position !== null && rating.better_paragraph === null;
  const better = isWithinPart && !pinned.includes(item) && moved(state, item, rating.better_position);
  return { rating, alternatives, probability, advice: better ? { item, order: better } : null };
}

// One rating runs at a time, so that a held key does not fill the server's queue.
async function rateCurrent() {
  if (isRating) return;
  isRating = true;
  try {
    while (!current().findings) {
      const state = current();
      state.findings = await findings(state);
    }
    announce(`${news} ${showRating(current(), current().findings)}`.trim());
    // Fetched ahead, because some browsers allow copying only at the very moment of a click.
    textOf(current()).catch(() => {});
  } catch (error) {
    showError(error.message);
  } finally {
    isRating = false;
  }
}

const textOf = async (state) => (state.text ??= await api.assemble(state.draft, state.order));

function show(message) {
  news = message;
  announce(message);
  showError("");
  showOrder(current(), history.length > 1);
  rateCurrent();
}

function change(changes, message = "") {
  const { draft, order, pinned } = current();
  history.push({ draft, order, pinned, ...changes });
  show(message);
}

function move(order, item) {
  if (!order) announce("It cannot move further.");
  else if (!same(order, current().order)) change({ order }, `Moved to place ${order.indexOf(item) + 1} of ${order.length}.`);
}

function undo() {
  if (history.length < 2) return;
  history.pop();
  show("Undone.");
}

async function busy(work) {
  const answer = element("answer");
  if (answer.ariaBusy === "true") return;
  answer.ariaBusy = true;
  showError("");
  const timer = setTimeout(() => (element("slow").hidden = false), SLOW_MILLISECONDS);
  try {
    await work();
  } catch (error) {
    showError(error.message);
  } finally {
    clearTimeout(timer);
    element("slow").hidden = true;
    answer.ariaBusy = false;
  }
}

async function start(isCheck) {
  const [text, unit, model] = ["text", "unit", "model"].map((id) => element(id).value);
  if (!text.trim()) throw new Error("Paste or type some text first, or try the example.");
  const { sentences, parts } = await api.split(text, unit);
  if (new Set(parts).size === sentences.length) {
    throw new Error(`This text needs at least two ${unit || "sentence"}s that can change places. Add more, or change “What to move”.`);
  }
  const draft = { text, unit, model, sentences, parts, suggestions: new Map() };
  const given = { draft, order: [...sentences.keys()], pinned: [], isCheck: true };
  const { alternatives, warnings } = await suggestions(given);
  draft.warnings = warnings;
  history.push(given);
  if (isCheck) show("");
  else change({ order: alternatives[0].indices });
  element("verdict").focus({ preventScroll: true });
  if (element("answer").getBoundingClientRect().top > innerHeight / 2) element("answer").scrollIntoView();
}

async function reorder() {
  const state = current();
  const [{ indices }] = (await suggestions(state)).alternatives;
  if (state !== current()) return;
  if (same(indices, state.order)) show("Already in order.");
  else change({ order: indices }, "Reordered.");
}

async function copy() {
  const text = current().text ?? (await textOf(current()));
  if (navigator.clipboard) await navigator.clipboard.writeText(text);
  else {
    // A page that is served over plain HTTP from another machine has no clipboard object.
    const fill = (event) => (event.clipboardData.setData("text/plain", text), event.preventDefault());
    addEventListener("copy", fill, { once: true });
    if (!document.execCommand("copy")) throw new Error("The browser did not allow copying. Try again.");
  }
  element("copy").textContent = "Copied";
  announce("Copied.");
}

function act(action, target) {
  const { order, pinned, findings } = current();
  const row = target.closest("li");
  const item = Number(row.dataset.index);
  if (action === "up" || action === "down") move(stepped(current(), item, action === "up" ? -1 : 1), item);
  if (action === "accept") {
    row.querySelector(".grip").focus();
    move(findings.advice.order, item);
  }
  if (action === "pin" && pinned.includes(item)) change({ pinned: pinned.filter((one) => one !== item) }, "Unpinned.");
  else if (action === "pin") change({ pinned: [...pinned, item] }, `Pinned to place ${order.indexOf(item) + 1}.`);
}

const on = (id, type, listener) => element(id).addEventListener(type, listener);
on("form", "submit", (event) => (event.preventDefault(), busy(() => start(false))));
on("check", "click", () => busy(() => start(true)));
on("example", "click", () => {
  element("text").value = EXAMPLE;
  element("unit").value = "sentence";
  busy(() => start(false));
});
on("text", "input", () => (element("example").hidden = element("text").value !== ""));
on("reorder", "click", () => busy(reorder));
on("undo", "click", undo);
on("copy", "click", () => copy().catch((error) => showError(error.message)));
on("rows", "click", ({ target }) => target.closest("button") && act(target.closest("button").dataset.action, target));
on("rows", "keydown", (event) => {
  const action = { ArrowUp: "up", ArrowDown: "down" }[event.key];
  if (!action) return;
  event.preventDefault();
  act(action, event.target);
});
on("alternatives", "click", ({ target }) => {
  const chosen = current().findings?.alternatives[target.closest("button")?.value];
  if (chosen && !same(chosen.indices, current().order)) change({ order: chosen.indices }, "Reordered.");
});
addEventListener("keydown", (event) => {
  const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key === "z";
  if (isUndo && event.target !== element("text")) {
    event.preventDefault();
    undo();
  }
});
enableDragging(element("rows"), (item, position) => moved(current(), item, position), move);
// The example would replace what the user has written, which a browser may also restore on a reload.
element("example").hidden = element("text").value !== "";
busy(async () => showModels(await api.models()));
