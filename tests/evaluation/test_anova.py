"""The ANOVA and Tukey's test against statsmodels."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.sandbox.stats.multicomp import tukeyhsd
from statsmodels.stats.anova import AnovaRM

from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation.anova import repeated_measures_anova, tukey


def made_up(conditions, texts):
    """Scores in which the texts differ far more than the conditions, and the same as a long table."""
    rng = np.random.default_rng(conditions)
    table = (
        rng.normal(size=(conditions, texts)) + rng.normal(size=(conditions, 1)) + 9 * rng.normal(size=texts)
    )
    rows = [(f"c{condition}", text, score) for (condition, text), score in np.ndenumerate(table)]
    scores = {f"c{condition}": row.tolist() for condition, row in enumerate(table)}
    return scores, pd.DataFrame(rows, columns=["condition", "text", "score"])


@pytest.mark.parametrize(("conditions", "texts"), [(10, 20), (4, 10), (2, 2), (3, 50)])
def test_the_anova_is_statsmodels(conditions, texts):
    scores, frame = made_up(conditions, texts)
    found = repeated_measures_anova(scores)
    expected = AnovaRM(frame, "score", "text", within=["condition"]).fit().anova_table.iloc[0].tolist()
    assert [found.f, found.condition_df, found.error_df, found.p] == pytest.approx(expected)


def test_the_papers_design_has_its_degrees_of_freedom_and_is_not_the_independent_test():
    scores, _ = made_up(10, 20)
    found = repeated_measures_anova(scores)
    assert (found.condition_df, found.error_df) == (9, 171)
    assert found.p < 0.001 < 0.5 < stats.f_oneway(*scores.values()).pvalue


def test_tukey_is_statsmodels_on_the_error_left_by_conditions_and_texts():
    scores, frame = made_up(4, 8)
    fit = ols("score ~ C(condition) + C(text)", frame).fit()
    means = frame.groupby("condition").score.mean().to_numpy()
    expected = tukeyhsd(means, 8, fit.mse_resid, df=fit.df_resid / 4)  # it takes them a condition
    found = tukey(repeated_measures_anova(scores))
    assert [-contrast.difference for contrast in found] == pytest.approx(expected[2])
    assert [contrast.p for contrast in found] == pytest.approx(expected[8], abs=1e-6)
    assert {contrast.p < 0.05 for contrast in found} == {True, False}


def test_with_two_conditions_tukey_is_the_paired_t_test():
    scores, _ = made_up(2, 12)
    (contrast,) = tukey(repeated_measures_anova(scores))
    assert contrast.p == pytest.approx(stats.ttest_rel(*scores.values()).pvalue, abs=1e-6)


def test_scores_without_error():
    same = repeated_measures_anova(dict.fromkeys("abc", (0.1, 0.7, 0.3)))
    assert (same.f, same.p, {contrast.p for contrast in tukey(same)}) == (0, 1, {1})
    apart = repeated_measures_anova({"a": [0, 1], "b": [1, 2]})
    assert (apart.p, tukey(apart)[0].p) == (0, 0)


@pytest.mark.parametrize(
    "scores",
    [{}, {"a": [1, 2]}, {"a": [1], "b": [2]}, {"a": [1, 2], "b": [1]}, {"a": [1, 2], "b": [1, np.nan]}],
)
def test_unusable_scores_are_refused(scores):
    with pytest.raises(InputError, match="an ANOVA needs"):
        repeated_measures_anova(scores)
