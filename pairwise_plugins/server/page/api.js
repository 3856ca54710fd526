// The server's routes, as the page uses them. A draft is the layout of server/layout.py, with its `unit`.

const REFUSALS = {
  413: "This text is too long. Try a part of it.",
  503: "The server is busy. Try again in a moment.",
};

async function ask(route, options, record, signal) {
  const query = new URLSearchParams(Object.entries(options).filter(([, value]) => value));
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(record) };
  let response, body;
  try {
    response = await fetch(`${route}?${query}`, { signal, ...(record && post) });
    body = await response.text();
  } catch {
    throw new Error("The server does not answer. Check that it is still running, and try again.");
  }
  const answer = body && response.headers.get("Content-Type")?.includes("json") ? JSON.parse(body) : {};
  if (response.ok) return answer;
  const detail = REFUSALS[response.status] ?? answer.detail ?? "Something went wrong in the server.";
  throw new Error(detail[0].toUpperCase() + detail.slice(1));
}

export const menu = (language, signal) => ask("page/models", { language }, null, signal);

export const load = (model, signal) => ask("page/load", { model }, {}, signal);

export const cancelLoading = (model) => ask("page/cancel", { model }, {});

export const read = async (text, unit, signal) => ({ ...(await ask("page/units", { unit }, { text }, signal)), unit });

export function findings({ draft, order, pinned }, mode, { model, dates }, signal) {
  const route = mode === "check" ? "page/check" : "page/rating";
  return ask(route, { unit: draft.unit, model, dates }, { text: draft.text, order, pinned }, signal);
}

export async function bestOrder({ draft, order, pinned }, { model, dates }, signal) {
  const constraints = { pins: pinned.map((index) => [index, order.indexOf(index)]) };
  return (await ask("order", { unit: draft.unit, model, dates }, { text: draft.text, constraints }, signal)).indices;
}
