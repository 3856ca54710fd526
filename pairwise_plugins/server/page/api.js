// The server's routes, as the page uses them. A draft is {text, unit, model, sentences, parts}.

const REFUSALS = {
  413: "This text is too long. Try a part of it.",
  503: "The server is busy. Try again in a moment.",
};

async function ask(route, options = {}, record = null) {
  const request = record && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(record),
  };
  const response = await fetch(`${route}?${new URLSearchParams(Object.entries(options).filter(([, value]) => value !== ""))}`, request).catch(() => {
    throw new Error("The server does not answer. Check that it is still running, and try again.");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) {
    const detail = REFUSALS[response.status] ?? answer.detail ?? "Something went wrong in the server.";
    throw new Error(detail[0].toUpperCase() + detail.slice(1));
  }
  return { ...answer, warnings: response.headers.get("Pairwise-Warnings")?.split(", ") ?? [] };
}

export const models = async () => (await ask("health")).models;

export const split = (text, unit) => ask("page/units", { unit }, { text });

export const rate = ({ text, unit, model }, order) => ask("page/rating", { unit, model }, { text, order });

// `pins` is a list of [index, position].
export const arrange = ({ text, unit, model }, pins, count) =>
  ask("order", { unit, model, top_k: count }, { text, constraints: { pins } });

// With everything pinned, the library only puts the text together again, with its headings and spacing.
export const assemble = async (draft, order) =>
  (await arrange(draft, order.map((index, position) => [index, position]), 1)).text;
