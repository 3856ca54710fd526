"""The shipped experiment, on made-up parsed corpora."""

import json
from dataclasses import replace

import pytest

from pairwise_plugins.text.paragraph import Word


def with_articles(texts):
    the = Word("the", "the", "DET", "_", "_", 1, "det")
    return [replace(text, parses=tuple((*parse, the) for parse in text.parses)) for text in texts]


def test_the_feature_table(cli, tmp_path, days, write_conllu):
    train, test = (
        write_conllu(tmp_path / f"{seed}.conllu", with_articles(days(20, seed))) for seed in (0, 1)
    )
    (tmp_path / "mine.toml").write_text(f"""
extends = "lapata"
replace = ["corpora"]
corpora.days = {{ train = {json.dumps(train)}, test = {json.dumps(test)} }}
""")
    code, _, err = cli("reproduce", "--config", tmp_path / "mine.toml", "--output", tmp_path / "out")
    assert code == 0, err
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    taus = {cell["row"]: cell["metrics"]["tau"]["mean"] for cell in results["cells"]}
    assert len(taus) == 23 and taus["default/auto"] > 0.9 and taus["verbs-pmi/greedy"] == 1
    analysis = next(table for table in results["tables"] if table["key"] == "lapata-pmi")["analysis"]["days"]
    baseline = analysis["random"]["metrics"]["tau"]
    assert baseline["low"] < 0 < baseline["high"]
    assert analysis["anova"]["df"] == [10, 190] and len(analysis["tukey"]) == 55
    assert analysis["tukey"][0]["rows"] == ["random", "verbs-pmi/greedy"]
    assert analysis["tukey"][0]["difference"] == pytest.approx(baseline["mean"] - 1, abs=1e-5)
    page = (tmp_path / "out" / "results.md").read_text()
    row = next(line for line in page.splitlines() if line.startswith("| (2) Verbs (PMI)"))
    assert row.split(" | ")[-1].startswith("1, 4") and "F(10, 190)" in page and "(1) Random order" in page
