// What all the drawing shares. Users' text reaches the page only through `textContent` and attributes.

export const element = (id) => document.getElementById(id);

export const copyOf = (template) => element(template).content.firstElementChild.cloneNode(true);

export function make(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// The user's words, in their own language and direction.
export function inLanguage(node, { language, direction }) {
  node.lang = language ?? "";
  node.dir = direction;
  return node;
}

export const quoted = (draft, index) => make("q", "", inLanguage(make("bdi", "", draft.units[index].name), draft));

// Text that is the same is left alone, so that a screen reader does not repeat it.
export function setText(id, text) {
  if (element(id).textContent !== (text ?? "")) element(id).textContent = text;
  element(id).hidden = !text;
}

export function announce(message) {
  element("announcer").textContent = message;
}
