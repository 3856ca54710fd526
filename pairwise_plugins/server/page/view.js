// Drawing a state. Users' text reaches the page only through `textContent` and attributes.

import { same } from "./moves.js";

export const element = (id) => document.getElementById(id);

const MODEL_NAMES = { default: "English", large: "English, more accurate (1.6 GB download)", multilingual: "Many languages" };
const WARNINGS = {
  "other-language": "This text does not look like English. Choose the model “Many languages”, and try again.",
  "unknown-text": "This model cannot read most of this text, so its answer is a guess. Try another model.",
  truncated: "Some parts are so long that the model read only a piece of each.",
};
const ROUND_NUMBER = new Intl.NumberFormat("en", { notation: "compact", compactDisplay: "long", maximumSignificantDigits: 2 });
const MOST_CHANGES = 4;
const SNIPPET_LENGTH = 28;
let drawnDraft = null;
let drawnAlternatives = null;

function make(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function percent(probability) {
  if (probability > 0.995 && probability < 1) return ">99%";
  return probability < 0.005 ? "<1%" : `${Math.round(100 * probability)}%`;
}

// Every order of a long text is below 1%, and a move should still show its effect.
function chance(probability) {
  if (probability >= 0.005) return percent(probability);
  if (probability < 1e-300) return "Almost no";
  if (probability > 2e-15) return `1 in ${ROUND_NUMBER.format(1 / probability)}`;
  return `1 in 10${String(Math.round(-Math.log10(probability))).replace(/\d/g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit])}`;
}

function snippet(text) {
  const letters = [...text.replace(/\s+/g, " ")];
  if (letters.length <= SNIPPET_LENGTH) return letters.join("");
  return `${letters.slice(0, SNIPPET_LENGTH).join("").replace(/ \S{0,12}$/, "")}…`;
}

export function announce(message) {
  element("announcer").textContent = message;
}

export function showError(message) {
  element("error").hidden = !message;
  element("error").textContent = message;
  if (message) element("error").scrollIntoView({ block: "nearest" });
}

export function showModels(names) {
  element("model").replaceChildren(...names.map((name) => new Option(MODEL_NAMES[name] ?? name, name)));
}

// What is known without the server: the rows, their pins and the buttons.
export function showOrder({ draft, order, pinned }, canUndo) {
  const list = element("rows");
  if (draft !== drawnDraft) drawDraft(draft);
  const rows = new Map([...list.children].map((row) => [Number(row.dataset.index), row]));
  if (!same(order, [...rows.keys()])) {
    const focused = document.activeElement;
    list.append(...order.map((index) => rows.get(index)));
    if (list.contains(focused)) focused.focus();
  }
  order.forEach((index, position) => {
    const row = rows.get(index);
    const name = `${position + 1} of ${order.length}: ${snippet(draft.sentences[index])}`;
    row.className = pinned.includes(index) ? "pinned" : "";
    row.classList.toggle("opening", position > 0 && draft.parts[position] !== draft.parts[position - 1]);
    row.querySelector(".place").textContent = position + 1;
    row.querySelector(".advice").hidden = true;
    row.querySelector(".grip").ariaLabel = `Move ${name}`;
    row.querySelector(".pin").ariaLabel = `Pin ${name}`;
    row.querySelector(".pin").ariaPressed = pinned.includes(index);
  });
  element("reorder").textContent = pinned.length ? "Reorder the rest" : "Reorder";
  element("undo").ariaDisabled = !canUndo;
  element("copy").textContent = "Copy";
  element("result").classList.add("stale");
}

function drawDraft(draft) {
  const list = element("rows");
  list.replaceChildren(
    ...draft.sentences.map((sentence, index) => {
      const row = element("row").content.firstElementChild.cloneNode(true);
      row.dataset.index = index;
      row.querySelector(".words").textContent = sentence;
      return row;
    }),
  );
  // The first that applies is the one to act on.
  const warning = Object.keys(WARNINGS).find((name) => draft.warnings.includes(name));
  element("warning").textContent = WARNINGS[warning] ?? "";
  element("warning").hidden = !warning;
  list.dataset.unit = draft.unit;
  element("empty").hidden = true;
  element("result").hidden = false;
  // The rows' controls follow the direction of most of the text.
  const reversed = list.querySelectorAll(".words:dir(rtl)").length;
  list.dir = 2 * reversed > draft.sentences.length ? "rtl" : "ltr";
  drawnDraft = draft;
}

// What the model makes of the order. Returns that in words, for screen readers.
export function showRating({ draft, order, pinned, isCheck }, { rating, alternatives, probability, advice }) {
  const rows = [...element("rows").children];
  rows.forEach((row, position) => {
    row.querySelector(".fit").textContent = `fit ${percent(rating.sentence_fit[position])}`;
  });
  const isBest = same(order, alternatives[0].indices);
  let verdict = isBest ? "The likeliest order" : "Your order";
  if (isBest && probability < 0.5) verdict = "The best guess";
  if (isCheck) verdict = rating.score < 0.5 ? "Several parts may be out of order" : "Nothing is clearly out of place";
  if (advice) {
    const row = rows[order.indexOf(advice.item)];
    const place = advice.order.indexOf(advice.item) + 1;
    row.classList.add("misplaced");
    row.querySelector(".advice").hidden = false;
    row.querySelector(".advice span").textContent =
      `This probably belongs at place ${place} (${percent(rating.move_probability)} likely).`;
    verdict = `Number ${order.indexOf(advice.item) + 1} looks out of place`;
  } else if (rating.better_paragraph !== null) {
    rows[rating.most_out_of_place].classList.add("misplaced");
    verdict = `Number ${rating.most_out_of_place + 1} probably belongs at place ${rating.better_position + 1}, in another paragraph`;
  }
  const kind = rating.calibrated ? "chance" : "uncalibrated chance";
  const caption = `${kind} that this whole order is right${pinned.length ? ", given the pins" : ""}`;
  element("chance").textContent = chance(probability);
  element("verdict").textContent = verdict;
  element("caption").textContent = caption;
  showAlternatives(draft, order, alternatives);
  element("result").classList.remove("stale");
  return `${verdict}. ${chance(probability)} ${caption}.`;
}

function showAlternatives(draft, order, alternatives) {
  const list = element("alternatives");
  if (alternatives !== drawnAlternatives) {
    const best = alternatives[0].indices;
    const shown = alternatives.filter((one, rank) => rank < 2 || one.probability >= 0.005);
    list.replaceChildren(
      ...shown.map(({ indices, probability }, rank) => {
        const changes = make("span", ...changed(draft, indices, best));
        const button = make("button", make("b", percent(probability)), changes);
        button.value = rank;
        return make("li", button);
      }),
    );
    element("others").hidden = shown.length < 2;
    drawnAlternatives = alternatives;
  }
  for (const button of list.querySelectorAll("button")) {
    button.ariaCurrent = same(order, alternatives[button.value].indices);
  }
}

// How an order differs from the best one: by a swap, by one move, or else place by place.
function changed(draft, indices, best) {
  const places = [...indices.keys()].filter((position) => indices[position] !== best[position]);
  const quoted = (position) => make("q", make("bdi", snippet(draft.sentences[indices[position]])));
  const without = (order, item) => order.filter((index) => index !== item);
  if (!places.length) return ["The likeliest order"];
  if (places.length === 2) return ["Swap ", quoted(places[1]), " and ", quoted(places[0])];
  const mover = [places[0], places.at(-1)].find((at) => same(without(indices, indices[at]), without(best, indices[at])));
  if (mover !== undefined) return ["Move ", quoted(mover), ` to place ${mover + 1}`];
  const listed = places.slice(0, MOST_CHANGES).flatMap((at, count) => [count ? ", " : "Put ", quoted(at), ` at ${at + 1}`]);
  return places.length > MOST_CHANGES ? [...listed, `, and ${places.length - MOST_CHANGES} more`] : listed;
}
