// Dragging by pointer events, since the browsers' own drag and drop does not work by touch.

const SLACK = 4;
const SCROLL_MARGIN = 70;

// `preview(item, position)` gives the order that a drop would make, or null; `drop(order, item)` takes it.
export function enableDragging(list, preview, drop) {
  list.addEventListener("pointerdown", (start) => {
    const row = start.target.closest(".row:not(.alone)");
    const button = start.target.closest("button");
    // A finger anywhere but on the grip scrolls the page.
    const isHandle = button ? button.matches(".grip") : start.pointerType === "mouse";
    if (row && isHandle && start.isPrimary && start.button === 0) drag(list, row, start, preview, drop);
  });
}

function drag(list, row, start, preview, drop) {
  const places = [...list.querySelectorAll(".row")];
  const rows = new Map(places.map((one) => [Number(one.dataset.index), one]));
  const item = Number(row.dataset.index);
  // The space after each place, which may hold fixed text.
  const gaps = places.map((one, at) => places[at + 1]?.offsetTop - one.offsetTop - one.offsetHeight);
  const top = places[0].offsetTop;
  const listening = new AbortController();
  const grabbed = start.clientY - list.getBoundingClientRect().top;
  let pointer = start.clientY;
  let order = null;

  function follow() {
    const shift = pointer - list.getBoundingClientRect().top - grabbed;
    const distance = (one) => Math.abs(one.offsetTop + one.offsetHeight / 2 - grabbed - shift);
    const distances = places.map(distance);
    order = preview(item, distances.indexOf(Math.min(...distances))) ?? order;
    let next = top;
    for (const [position, index] of (order ?? [...rows.keys()]).entries()) {
      const one = rows.get(index);
      one.style.translate = `0 ${one === row ? shift : next - one.offsetTop}px`;
      next += one.offsetHeight + gaps[position];
    }
  }

  function scroll() {
    if (listening.signal.aborted) return;
    const step = pointer > innerHeight - SCROLL_MARGIN ? 10 : pointer < 2 * SCROLL_MARGIN ? -10 : 0;
    const box = list.getBoundingClientRect();
    if (step > 0 ? box.bottom > pointer : step < 0 && box.top < pointer) {
      scrollBy(0, step);
      follow();
    }
    requestAnimationFrame(scroll);
  }

  function move(event) {
    if (event.pointerId !== start.pointerId) return;
    pointer = event.clientY;
    if (!row.matches(".lifted")) {
      if (Math.abs(pointer - start.clientY) < SLACK) return;
      row.classList.add("lifted");
      list.classList.add("dragging");
      requestAnimationFrame(scroll);
    }
    follow();
  }

  function end(result) {
    listening.abort();
    list.classList.remove("dragging");
    row.classList.remove("lifted");
    for (const one of rows.values()) one.style.translate = "";
    // An answer from the server may have replaced the rows meanwhile.
    if (result && row.isConnected) drop(result, item);
  }

  const on = (type, listener) => addEventListener(type, listener, { signal: listening.signal, capture: true });
  on("pointermove", move);
  on("pointerup", (event) => event.pointerId === start.pointerId && end(order));
  on("pointercancel", () => end(null));
  on("keydown", (event) => event.key === "Escape" && (event.preventDefault(), end(null)));
}
