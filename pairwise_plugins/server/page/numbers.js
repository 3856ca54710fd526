// Figures, in words that do not overstate them.

const ROUND_NUMBER = new Intl.NumberFormat("en", { notation: "compact", compactDisplay: "long", maximumSignificantDigits: 2 });

export function percent(probability) {
  if (probability > 0.995 && probability < 1) return ">99%";
  return probability < 0.005 ? "<1%" : `${Math.round(100 * probability)}%`;
}

// Every order of a long text is below 1%, and a move should still show its effect.
export function chance(probability) {
  if (probability >= 0.005) return percent(probability);
  if (probability < 1e-300) return "Almost no";
  if (probability > 2e-15) return `1 in ${ROUND_NUMBER.format(1 / probability)}`;
  return `1 in 10${String(Math.round(-Math.log10(probability))).replace(/\d/g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit])}`;
}

export const size = (megabytes) => (megabytes < 1000 ? `${Math.round(megabytes)} MB` : `${(megabytes / 1000).toFixed(1)} GB`);
