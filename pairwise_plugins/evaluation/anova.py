"""One-way repeated-measures ANOVA and Tukey's test on its error term, as in Lapata's experiments."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from pairwise_plugins.errors import InputError


@dataclass(frozen=True)
class Anova:
    """F(`condition_df`, `error_df`) = `f`, with each condition's mean and the error term's mean square."""

    f: float
    condition_df: int
    error_df: int
    p: float
    error_mean_square: float
    means: dict[str, float]
    texts: int


@dataclass(frozen=True)
class Contrast:
    """`one`'s mean minus `other`'s, its studentised range `q`, and a `p` adjusted for all pairs."""

    one: str
    other: str
    difference: float
    q: float
    p: float


def repeated_measures_anova(scores: Mapping[str, Sequence[float]]) -> Anova:
    """Whether conditions differ. Each has one score a text, for the same texts in the same order.

    Differences between texts are taken out of the error. There is no correction for sphericity.

    Raises:
        InputError: There are fewer than two conditions or texts, or a score is missing or not finite.
    """
    from scipy import stats

    lengths = {len(values) for values in scores.values()}
    if len(scores) < 2 or len(lengths) > 1 or min(lengths) < 2:
        raise InputError("an ANOVA needs two conditions or more, each scored on the same two texts or more")
    table = np.array(list(scores.values()), dtype=float)  # [conditions, texts]
    if not np.isfinite(table).all():
        raise InputError("an ANOVA needs finite scores")
    conditions, texts = table.shape
    # Taking the first condition from each leaves F as it is, and makes identical conditions exactly zero.
    within = table - table[0]
    within -= within.mean(axis=0)
    effects = within.mean(axis=1)
    condition_df, error_df = conditions - 1, (conditions - 1) * (texts - 1)
    error = float(((within - effects[:, None]) ** 2).sum() / error_df)
    f = _ratio(float(texts * (effects**2).sum() / condition_df), error)
    means = dict(zip(scores, table.mean(axis=1).tolist(), strict=True))
    return Anova(f, condition_df, error_df, float(stats.f.sf(f, condition_df, error_df)), error, means, texts)


def tukey(anova: Anova) -> list[Contrast]:
    """Tukey's honestly significant difference for every two conditions, on the ANOVA's error term."""
    from scipy import stats

    contrasts = []
    for one, other in combinations(anova.means, 2):
        difference = anova.means[one] - anova.means[other]
        q = _ratio(abs(difference), math.sqrt(anova.error_mean_square / anova.texts))
        p = float(stats.studentized_range.sf(q, len(anova.means), anova.error_df))
        contrasts.append(Contrast(one, other, difference, q, p))
    return contrasts


def _ratio(effect: float, error: float) -> float:
    """With zero error variance, a non-zero effect is certain and a zero effect is no evidence."""
    if error == 0:
        return math.inf if effect else 0.0
    return effect / error
