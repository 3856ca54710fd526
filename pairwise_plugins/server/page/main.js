// The page's state, and what each control does to it.
//
// There is one current text. A move writes it into the box, and the result is shown only while the box holds it.

import * as api from "./api.js";
import { announce, element, inLanguage, setText } from "./dom.js";
import { enableDragging } from "./dragging.js";
import { showPending, showRating, showUnrated, showVerdict } from "./findings.js";
import * as menu from "./menu.js";
import { asGiven, moved, same, stepped, textOf } from "./moves.js";
import { size } from "./numbers.js";
import { rowOf, showRows } from "./rows.js";
import { keep, restore } from "./storage.js";
import { showProgress, showWaiting } from "./waiting.js";

const EXAMPLE = [
  "She bought seeds and planted them along the fence.",
  "In the end she had so many that she gave a basket to every neighbour.",
  "Nora had always wanted to grow her own tomatoes.",
  "By August the plants were heavy with fruit.",
  "After two weeks of watering, the first shoots came up.",
].join(" ");
const NO_LANGUAGE = { language: null, direction: "auto" };
const TYPING_MILLISECONDS = 400;
const [box, unit, dates] = [element("text"), element("unit"), element("dates")];

// The states that Undo goes back through. Each gains `findings`, by mode and options, as the server answers.
let steps = [];
// "order" or "check"
let mode = "order";
// The running task's AbortController, and the name of any model that it is `loading`.
let task = null;
// What Clear removed, until something else is typed.
let cleared = null;
let news = "";
let typing = null;

const current = () => steps.at(-1);
const isCurrent = () => steps.length > 0 && box.value === textOf(current()) && unit.value === current().draft.unit;
const options = () => ({ model: menu.selected()?.name, dates: dates.value });
const findingsKey = () => JSON.stringify([mode, options()]);
const findings = () => current().findings?.[findingsKey()];
const work = () => ({ text: box.value, unit: unit.value, dates: dates.value, model: menu.picked, mode, steps });
// Only the press of a button starts a download or a conversion.
const awaitsFirstUse = () => menu.selected()?.download_megabytes > 0 || menu.selected()?.needs_conversion;

function draw() {
  const isShown = isCurrent();
  element("result").hidden = !isShown;
  element("summary").hidden = !isShown;
  element("empty").hidden = isShown;
  element("changed").hidden = !steps.length || !box.value;
  element("example").hidden = box.value !== "";
  element("clear").hidden = box.value === "";
  element("unclear").hidden = !cleared;
  element("not-kept").hidden = keep(work());
  if (!isShown) return "";
  element("result").dataset.mode = mode;
  element("reorder").textContent = current().pinned.length ? "Reorder the rest" : "Reorder";
  element("undo").ariaDisabled = steps.length < 2;
  element("copy").textContent = "Copy";
  inLanguage(box, current().draft);
  showRows(current());
  return drawFindings();
}

// Returns them in words, for screen readers.
function drawFindings() {
  const found = findings();
  const better = menu.better();
  element("retry").hidden = Boolean(found || task);
  if (!found && task) {
    showPending(current());
    return "";
  }
  setText("date-note", found?.date_note);
  element("dating").hidden = (found?.date_note ?? null) === null && dates.value === "auto" && document.activeElement !== dates;
  setText("warning-text", found?.warning);
  element("warning").hidden = !found?.warning;
  setText("switch", better && `Use “${better.title}”${downloadNote(better)}`);
  if (found) return mode === "check" ? showVerdict(current(), found.verdict) : showRating(current(), found);
  element("retry").textContent = awaitsFirstUse() ? `Use this model${downloadNote(menu.selected())}` : "Try again";
  return showUnrated(current(), mode === "check" ? "Not checked" : "Not rated", "You can still move the rows and copy the text.");
}

const downloadNote = (model) => (model.download_megabytes ? ` (${size(model.download_megabytes)} download)` : "");

// Does `first`, and then rates whatever is current. One request runs at a time, so a held key fills no queue.
async function run(first) {
  task?.abort();
  const own = (task = new AbortController());
  if (first) setText("error", "");
  showWaiting(true);
  draw();
  let failure = "";
  try {
    await first?.(own.signal);
    await rate(own.signal);
  } catch (error) {
    failure = error.message;
  }
  if (own !== task) return;
  finish();
  setText("error", failure);
  if (failure && first) element("error").scrollIntoView({ block: "nearest" });
}

function finish() {
  task = null;
  showWaiting(false);
  announce(`${news} ${draw()}`.trim());
  news = "";
}

async function rate(signal) {
  while (isCurrent()) {
    const [state, key, model] = [current(), findingsKey(), menu.selected()];
    if (!menu.isFor(state.draft.language)) await menu.follow(state.draft.language, signal);
    else if (findings() || awaitsFirstUse()) return;
    else if (!model.is_loaded) await loadModel(signal);
    else state.findings = { ...state.findings, [key]: await api.findings(state, mode, options(), signal) };
  }
}

async function loadModel(signal) {
  const { name, is_loaded } = menu.selected();
  if (is_loaded) return;
  const own = task;
  own.loading = name;
  const show = () => own.loading && own === task && showProgress(menu.named(name));
  const poll = setInterval(() => menu.refresh(signal).then(show, () => {}), menu.POLL_MILLISECONDS);
  show();
  try {
    await api.load(name, signal);
  } finally {
    clearInterval(poll);
    own.loading = null;
    await menu.refresh(signal);
  }
  showProgress(null);
}

function cancel() {
  if (!task) return;
  const { loading } = task;
  task.abort();
  news = "Cancelled.";
  finish();
  if (loading) api.cancelLoading(loading).then(() => menu.refresh()).catch(() => {});
}

function update(message = "") {
  news = message;
  announce(message);
  if (task) draw();
  else run();
}

function showCurrent(message) {
  box.value = textOf(current());
  unit.value = current().draft.unit;
  update(message);
}

function change(changes, message) {
  const { draft, order, pinned } = current();
  steps.push({ draft, order, pinned, ...changes });
  showCurrent(message);
}

function move(order, item) {
  if (!order) announce("It cannot move further.");
  else if (!same(order, current().order)) change({ order }, `Moved to place ${order.indexOf(item) + 1} of ${order.length}.`);
}

function undo() {
  if (steps.length < 2 || !isCurrent()) return;
  steps.pop();
  showCurrent("Undone.");
}

async function readBox(signal) {
  if (!box.value.trim()) throw new Error("Paste or type some text first, or try the example.");
  const draft = await api.read(box.value, unit.value, signal);
  if (draft.text !== box.value || draft.unit !== unit.value) return;
  const state = asGiven(draft, current());
  // Going back past an edit would lose it.
  const isEdited = !steps.length || textOf(current()) !== draft.text;
  steps = isEdited ? [state] : [...steps, state];
}

function start(newMode) {
  mode = newMode;
  const isFromForm = !element("answer").contains(document.activeElement);
  run(async (signal) => {
    if (!isCurrent()) await readBox(signal);
    if (!isCurrent()) return;
    draw();
    if (isFromForm) goToResult();
    await menu.follow(current().draft.language, signal);
    await loadModel(signal);
    if (mode !== "order" || !isCurrent()) return;
    const state = current();
    const order = await api.bestOrder(state, options(), signal);
    // What the user has done in the meantime wins.
    if (state === current() && isCurrent() && !same(order, state.order)) change({ order }, "Reordered.");
  });
}

function goToResult() {
  element("heading").focus({ preventScroll: true });
  const { top } = element("answer").getBoundingClientRect();
  if (top > innerHeight / 2 || top < 0) element("answer").scrollIntoView();
}

async function copy() {
  const text = textOf(current());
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
  const { draft, order, pinned } = current();
  const item = Number(target.closest(".row").dataset.index);
  if (action === "up" || action === "down") move(stepped(current(), item, action === "up" ? -1 : 1), item);
  if (action === "pin" && pinned.includes(item)) change({ pinned: pinned.filter((one) => one !== item) }, "Unpinned.");
  else if (action === "pin") change({ pinned: [...pinned, item] }, `Pinned to place ${order.indexOf(item) + 1}.`);
  if (action === "fix") {
    const { layout, position } = findings().verdict.marks[target.value].fix;
    change(asGiven({ ...layout, unit: draft.unit }, current()), "Done.");
    const row = rowOf(position);
    (row && !row.matches(".alone") ? row.querySelector(".grip") : element("heading")).focus();
  }
}

function edited() {
  cleared = null;
  setText("error", "");
  if (isCurrent()) update();
  else draw();
  clearTimeout(typing);
  typing = setTimeout(() => followLanguage().catch(() => {}), TYPING_MILLISECONDS);
}

// Selects the model, and the direction of the box, before any button is pressed.
async function followLanguage(signal) {
  if (isCurrent()) return;
  const text = box.value;
  const found = text ? await api.read(text, unit.value, signal).catch(() => NO_LANGUAGE) : NO_LANGUAGE;
  if (text !== box.value || isCurrent()) return;
  inLanguage(box, found);
  await menu.follow(found.language, signal);
}

function setWork(saved) {
  ({ steps, mode } = saved);
  box.value = saved.text;
  unit.value = saved.unit;
  dates.value = saved.dates ?? "auto";
  menu.pick(saved.model);
}

function clear() {
  const before = work();
  cancel();
  setWork({ text: "", unit: "", model: null, mode: "order", steps: [] });
  edited();
  cleared = before;
  draw();
  announce("Cleared.");
  box.focus();
}

// Another release of the server may cut the kept text into other units.
async function resume(signal) {
  await menu.follow(current()?.draft.language ?? null, signal);
  const drafts = steps.map(({ draft }) => draft);
  for (const draft of new Set(drafts)) {
    if (JSON.stringify(await api.read(draft.text, draft.unit, signal)) !== JSON.stringify(draft)) steps = [];
  }
  await followLanguage(signal);
  if (menu.selected().progress) await loadModel(signal);
}

const on = (id, type, listener) => element(id).addEventListener(type, listener);
on("form", "submit", (event) => (event.preventDefault(), start("order")));
on("check", "click", () => start("check"));
on("reorder", "click", () => start("order"));
on("undo", "click", undo);
on("copy", "click", () => copy().catch((error) => setText("error", error.message)));
on("text", "input", edited);
on("unit", "change", edited);
on("dates", "change", () => start(mode));
on("clear", "click", clear);
on("unclear", "click", () => (setWork(cleared), edited(), box.focus()));
on("example", "click", () => {
  box.value ||= EXAMPLE;
  unit.value = "";
  edited();
  start("order");
});
on("models", "change", ({ target }) => {
  cancel();
  menu.pick(target.value);
  update();
});
on("switch", "click", () => {
  menu.pick(menu.better().name);
  element("heading").focus();
  start(mode);
});
on("retry", "click", () => {
  element("heading").focus();
  run(async (signal) => (await menu.refresh(signal), loadModel(signal)));
});
on("cancel", "click", () => (cancel(), element(isCurrent() ? "heading" : "text").focus()));
on("result", "click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.action) act(button.dataset.action, button);
  else if (button?.matches(".option") && !same(JSON.parse(button.value), current().order)) {
    if (findings()) change({ order: JSON.parse(button.value) }, "Reordered.");
  }
});
on("rows", "keydown", (event) => {
  const action = { ArrowUp: "up", ArrowDown: "down" }[event.key];
  if (!action || !event.target.closest(".row")) return;
  event.preventDefault();
  act(action, event.target);
});
addEventListener("keydown", (event) => {
  const isCommand = (event.ctrlKey || event.metaKey) && !event.shiftKey;
  if (isCommand && event.key === "z" && event.target !== box) {
    event.preventDefault();
    undo();
  }
  if (isCommand && event.key === "Enter") start("order");
  if (event.key === "Escape" && !event.defaultPrevented && task) element("cancel").click();
});
enableDragging(element("rows"), (item, position) => moved(current(), item, position), move);

const saved = restore();
if (saved) setWork(saved);
run(resume);
