// A state is {draft, order, pinned}. `order` lists indices of the draft's units, and `pinned` those that stay.

// The state of a draft as it was read. Units that were pinned in `previous` still are, if their words are there.
export function asGiven(draft, previous) {
  const order = [...draft.units.keys()];
  const pinned = [];
  for (const old of previous?.pinned ?? []) {
    const matches = (index) => draft.units[index]?.words === previous.draft.units[old].words && !pinned.includes(index);
    const found = [previous.order.indexOf(old), ...order].find(matches);
    if (found !== undefined) pinned.push(found);
  }
  return { draft, order, pinned };
}

// What the library's `Document.write` gives, from the pieces that the server has cut. It needs no server.
export function textOf({ draft, order }) {
  const pieces = draft.places.map((place, position) => {
    const unit = draft.units[order[position]];
    return place.gap + unit.lines.join(place.margin) + (place.stop ? "" : unit.stop);
  });
  return pieces.join("") + draft.end;
}

// The order with `item` at `target`, where the others flow around the pins. It is null if a pin holds that
// place, or if that lies in another paragraph or list.
export function moved({ draft, order, pinned }, item, target) {
  const stays = (index) => index !== item && pinned.includes(index);
  if (draft.parts[target] !== draft.parts[item] || stays(order[target])) return null;
  const free = order.filter((index) => index !== item && !stays(index));
  return order.map((index, position) => (position === target ? item : stays(index) ? index : free.shift()));
}

// The order with `item` at the next free place in the direction `step`, or null if there is none.
export function stepped(state, item, step) {
  let target = state.order.indexOf(item) + step;
  while (state.pinned.includes(state.order[target])) target += step;
  return moved(state, item, target);
}

export const same = (one, other) => one.every((index, position) => index === other[position]);
