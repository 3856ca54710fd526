// A state's `order` lists indices into its draft's sentences, and `pinned` those that keep their places.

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
