// Drawing what the model makes of the current order. Nothing here outlives the order that it is about.

import { element, make, quoted, setText } from "./dom.js";
import { same } from "./moves.js";
import { chance, percent } from "./numbers.js";
import { choiceLists, showFits, showMarks } from "./rows.js";

const MOST_NAMED = 4;
let drawnMarks = null;

// Each of these returns its summary in words, for screen readers.

export function showRating(state, { probability, calibrated, fits, alternatives, choices, marks, follows_dates }) {
  const { draft, order, pinned } = state;
  const exercises = choices.filter((offered) => offered.length);
  const isBest = probability !== null && same(order, alternatives[0].indices);
  let summary;
  if (probability === null) {
    summary = { headline: "Only one order is possible", detail: "Add more text, or change “What to move”." };
  } else if (!exercises.every((offered) => offered.some(({ indices }) => same(order, indices)))) {
    summary = { headline: "Your order", detail: "It is not one of the exercise's choices." };
  } else if (follows_dates === false) {
    summary = { headline: "Your order", detail: "It does not follow the dates." };
  } else if (follows_dates && alternatives.length === 1 && !pinned.length && !exercises.length) {
    summary = { headline: "In order of date", detail: "The dates or times decide, so the model has no say." };
  } else {
    const given = [follows_dates && "the dates", pinned.length && "the pins", exercises.length && "the choices"].filter(Boolean);
    const claim = `${calibrated ? "chance" : "uncalibrated chance"} that this whole order is right`;
    summary = {
      headline: !isBest ? "Your order" : probability < 0.5 ? "The best guess" : "The likeliest order",
      figure: chance(probability),
      detail: given.length ? `${claim}, given ${given.join(" and ")}` : claim,
    };
  }
  const likely = exercises.length ? [] : alternatives.filter((one, rank) => rank < 2 || one.probability >= 0.005);
  showOptions(element("alternatives"), likely, order, ({ indices }) => difference(draft, indices, likely[0].indices));
  element("others").hidden = likely.length < 2;
  choiceLists().forEach((list, part) => list && showOptions(list, choices[part], order, ({ label }) => [label]));
  showFits(state, probability === null ? null : fits);
  const words = showSummary(state, { ...summary, marks });
  return marks.length ? `${words} ${marks[0].headline}.` : words;
}

export function showVerdict(state, verdict) {
  removeFigures(state);
  return showSummary(state, verdict);
}

export function showUnrated(state, headline, detail) {
  removeFigures(state);
  return showSummary(state, { tone: "none", headline, detail });
}

// The style sheet hides the old figures, unless the new ones come at once.
export function showPending(state) {
  element("answer").classList.add("pending");
  updateMarks(state, null);
}

function removeFigures(state) {
  showFits(state, null);
  element("others").hidden = true;
  for (const list of [element("alternatives"), ...choiceLists()]) list?.replaceChildren();
}

function showSummary(state, { tone = "", headline, figure = "", detail, marks = null }) {
  element("answer").classList.remove("pending");
  element("summary").dataset.tone = tone;
  element("verdict").textContent = headline;
  setText("chance", figure);
  setText("caption", detail);
  updateMarks(state, marks);
  return [`${headline}.`, figure, detail].filter(Boolean).join(" ");
}

// Marks that are the same are kept, as a button in one may have the focus.
function updateMarks(state, marks) {
  if (marks !== drawnMarks) showMarks(state, marks ?? []);
  drawnMarks = marks;
}

// For the same reason, the buttons are reused.
function showOptions(list, options, order, describe) {
  while (list.children.length > options.length) list.lastChild.remove();
  while (list.children.length < options.length) list.append(make("li", "", make("button", "option")));
  options.forEach((option, rank) => {
    const button = list.children[rank].firstChild;
    button.replaceChildren(make("b", "figure", percent(option.probability)), " ", make("span", "figure", ...describe(option)));
    button.value = JSON.stringify(option.indices);
    button.ariaCurrent = same(order, option.indices);
  });
}

// How an order differs from the best one: by a swap, by one move, or else by the stretch that has changed.
function difference(draft, indices, best) {
  const places = [...indices.keys()].filter((position) => indices[position] !== best[position]);
  const at = (position) => quoted(draft, indices[position]);
  const isOnlyMove = (item) => same(...[indices, best].map((order) => order.filter((index) => index !== item)));
  const [first, last] = [places[0], places.at(-1)];
  if (!places.length) return ["The likeliest order"];
  if (places.length === 2) return ["Swap ", at(last), " and ", at(first)];
  if (isOnlyMove(indices[first])) return ["Move ", at(first), " before ", at(first + 1)];
  if (isOnlyMove(indices[last])) return ["Move ", at(last), " after ", at(last - 1)];
  const named = places.slice(0, MOST_NAMED).flatMap((position, count) => [count ? ", then " : "Put ", at(position)]);
  return places.length > MOST_NAMED ? [...named, `, and ${places.length - MOST_NAMED} more`] : named;
}
