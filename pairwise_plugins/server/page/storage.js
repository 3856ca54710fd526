// Keeping the work in the browser. Each tab has its own copy, and a new tab starts from the latest.

const KEY = "pairwise-page-1";
const MOST_STEPS = 100;
// Even naming a store throws, where the user has blocked them.
const STORES = ["sessionStorage", "localStorage"];

// `work` is {text, unit, dates, model, mode, steps}. Returns whether it was kept.
export function keep(work) {
  const attempts = work.text ? [work.steps.slice(-MOST_STEPS), work.steps.slice(-1), []] : [null];
  const kept = STORES.map((store) => attempts.some((steps) => write(store, steps && packed(work, steps))));
  return kept.includes(true);
}

export function restore() {
  for (const store of STORES) {
    try {
      const { drafts, steps, ...rest } = JSON.parse(window[store].getItem(KEY));
      return { ...rest, steps: steps.map((step) => ({ ...step, draft: drafts[step.draft] })) };
    } catch {
      // There is nothing in this one.
    }
  }
  return null;
}

// Most steps share one draft.
function packed(work, steps) {
  const drafts = [...new Set(steps.map(({ draft }) => draft))];
  const slim = steps.map(({ draft, order, pinned }) => ({ draft: drafts.indexOf(draft), order, pinned }));
  return JSON.stringify({ ...work, drafts, steps: slim });
}

function write(store, value) {
  try {
    window[store].removeItem(KEY);
    if (value) window[store].setItem(KEY, value);
    return true;
  } catch {
    return false;
  }
}
