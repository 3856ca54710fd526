// Drawing the document: its fixed parts, its groups and the rows that move. Only the marks need the server.

import { copyOf, element, inLanguage, make, quoted } from "./dom.js";
import { same } from "./moves.js";
import { percent } from "./numbers.js";

// {draft, order, rows, above, answers}: a row for each unit, what stands above each place, each group's answer.
let drawn = null;

export const rowOf = (index) => drawn.rows[index];

export function showRows({ draft, order, pinned }) {
  const list = element("rows");
  if (draft !== drawn?.draft) drawn = build(draft);
  if (!drawn.order || !same(order, drawn.order)) {
    const focused = document.activeElement;
    list.replaceChildren(...order.flatMap((index, position) => [...drawn.above[position], rowOf(index)]), ...drawn.above.at(-1));
    if (list.contains(focused)) focused.focus();
    drawn.order = order;
  }
  list.dir = draft.direction === "rtl" ? "rtl" : "ltr";
  list.dataset.unit = draft.unit;
  order.forEach((index, position) => {
    const row = rowOf(index);
    const name = `${position + 1} of ${order.length}: ${draft.units[index].name}`;
    row.classList.toggle("pinned", pinned.includes(index));
    row.querySelector(".place").textContent = draft.places[position].number;
    row.querySelector(".grip").ariaLabel = `Move ${name}`;
    row.querySelector(".pin").ariaLabel = `Pin ${name}`;
    row.querySelector(".pin").ariaPressed = pinned.includes(index);
  });
  drawn.answers.forEach((answer, part) => {
    const labels = order.filter((index) => draft.parts[index] === part).map((index) => draft.units[index].label);
    if (answer) answer.querySelector("b").textContent = labels.join(draft.groups[part].label_gap);
  });
}

function build(draft) {
  const { parts, places, groups } = draft;
  const rows = draft.units.map(({ words }, index) => {
    const row = copyOf("row");
    row.dataset.index = index;
    row.classList.toggle("alone", parts[index - 1] !== parts[index] && parts[index + 1] !== parts[index]);
    inLanguage(row.querySelector(".words"), draft).textContent = words;
    return row;
  });
  const answers = groups.map(({ answer_title }) => {
    if (!answer_title) return null;
    const answer = copyOf("answer-line");
    answer.querySelector("span").textContent = answer_title;
    return answer;
  });
  const above = [...places.map(({ fixed }) => fixed), draft.fixed_end].map((fixed, position) => {
    const [previous, part] = [parts[position - 1], parts[position]];
    const items = [];
    if (previous !== part && answers[previous]) items.push(answers[previous]);
    if (fixed) {
      items.push(copyOf("fixed"));
      inLanguage(items.at(-1).querySelector("p"), draft).textContent = fixed;
    }
    if (previous !== part && groups[part] && groups.length > 1) items.push(make("li", "group", groups[part].title));
    return items;
  });
  return { draft, order: null, rows, above, answers };
}

export function showFits({ order }, fits) {
  order.forEach((index, position) => {
    rowOf(index).querySelector(".fit").textContent = (fits?.[position] ?? null) === null ? "" : `fit ${percent(fits[position])}`;
  });
}

// Where the choices of each group go; null for a group that has no answer line.
export const choiceLists = () => drawn.answers.map((answer) => answer?.querySelector("ul"));

export function showMarks({ draft, order }, marks) {
  for (const row of drawn.rows) {
    row.classList.remove("marked", "before", "after");
    for (const advice of row.querySelectorAll(".advice")) advice.remove();
  }
  marks.forEach(({ position, note, fix, neighbour, side }, number) => {
    const advice = make("p", "advice", note);
    advice.dir = "ltr";
    if (neighbour !== null) {
      advice.append(" ", quoted(draft, order[neighbour]));
      rowOf(order[neighbour]).classList.add(side);
    }
    if (fix) {
      const button = make("button", "link", fix.label);
      button.dataset.action = "fix";
      button.value = number;
      advice.append(" ", button);
    }
    rowOf(order[position]).classList.add("marked");
    rowOf(order[position]).append(advice);
  });
}
