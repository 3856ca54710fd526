"""Several systems with several seeds, and their table."""

import csv
import json
import shutil
import subprocess
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from pairwise_plugins.evaluation.comparison import holm
from pairwise_plugins.evaluation.report import score_order
from pairwise_plugins.views.escaping import latex_text, markdown_text


@pytest.mark.parametrize("seed", range(5))
def test_holm_is_the_closed_bonferroni_test(seed):
    p = np.random.default_rng(seed).choice([0.001, 0.01, 0.02, 0.04, 0.3, 0.9], 5).tolist()
    subsets = [one for size in range(1, 6) for one in combinations(range(5), size)]
    closed = [max(min(1, len(one) * min(p[j] for j in one)) for one in subsets if i in one) for i in range(5)]
    assert holm(p) == pytest.approx(closed)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Each reverses that many of 60 paragraphs, which alternate between two corpora."""
    monkeypatch.chdir(tmp_path)
    for name, wrong in {"good0": 2, "good1": 4, "good2": 6, "fair": 30, "poor": 32}.items():
        with Path(f"{name}.jsonl").open("w") as stream:
            for number in range(60):
                gold = [f"{number} {place}" for place in range(3)]
                order = gold[::-1] if number < wrong else gold
                record = {"id": number, "sentences": order, "metrics": score_order(order, gold)}
                print(
                    json.dumps(record | {"corpus": f"{('news', 'tales')[number % 2]}/test.jsonl.gz"}),
                    file=stream,
                )


def pmr_test(cli, *systems):
    [group] = json.loads(cli("compare", *systems, "--json")[1])["groups"]
    return group["metrics"]["pmr"]["tests"][0]


def test_three_systems(cli):
    command = "compare", "ours=good*.jsonl", "fair.jsonl", "poor.jsonl", "--metrics", "pmr,pair_accuracy"
    [group] = json.loads(cli(*command, "--json")[1])["groups"]
    scores, tests = group["metrics"]["pmr"]["scores"], group["metrics"]["pmr"]["tests"]
    assert [scores["ours"][key] for key in ("mean", "seed_sd", "seeds")] == pytest.approx(
        [56 / 60, 2 / 60, 3]
    )
    assert [(test["first"], test["second"], test["p_holm"] < 0.05) for test in tests] == [
        ("ours", "fair", True),
        ("ours", "poor", True),
        ("fair", "poor", False),
    ]
    assert [test["p_holm"] for test in tests] == holm([test["p"] for test in tests])
    assert tests[2]["p"] == pmr_test(cli, "fair.jsonl", "poor.jsonl")["p"]
    assert group["metrics"]["pair_accuracy"] is None
    lines = [line.split() for line in cli(*command, "--against", "poor")[1].splitlines() if " - " in line]
    assert [(*line[:5], line[-1] == "*") for line in lines] == [
        ("PMR", "ours", "-", "poor", "46.67", True),
        ("PMR", "fair", "-", "poor", "3.33", False),
    ]


def table(cli, ending, *options):
    systems = r"R&D_1 \(\beta_{k=2}\)=good0.jsonl,good1.jsonl,good2.jsonl", "fair.jsonl", "poor.jsonl"
    options = "--by", "corpus", "--metrics", "tau,pmr", "--overwrite", *options
    code, _, err = cli("compare", *systems, "--table", f"t.{ending}", *options)
    assert code == 0, err
    return Path(f"t.{ending}").read_text()


def test_the_table_in_each_format(cli):
    latex = table(cli, "tex", "--caption", "100% new", "--label", "tab:a_b")
    assert r"& \multicolumn{4}{c}{news} & \multicolumn{4}{c}{tales} \\" in latex
    assert r"\cmidrule(lr){2-5} \cmidrule(lr){6-9}" in latex
    assert r"R\&D\_1 $\beta_{k=2}$ & $\mathbf{0.867}$ & $^{*}$\,{\scriptsize${\pm}0.067$} &" in latex
    assert r"fair & $0.000$ & & $50.0$ & & $0.000$ & & $50.0$ & \\" in latex
    assert r"\caption{100\% new. Mean $\pm$ standard deviation over 3 seeds" in latex
    assert r"\label{tab:a_b}" in latex and "jackknife: paragraphs and seeds. A system with one run" in latex
    marked = table(cli, "md", "--against", "fair", "--spread", "none")
    assert "| **0.867**↑ | **93.3**↑ |" in marked and "| poor | -0.067 | 46.7 |" in marked
    assert "| fair | 0.000 [-0." in table(cli, "md", "--spread", "interval")
    row = list(csv.DictReader(table(cli, "csv").splitlines()))[1]
    assert [row[key] for key in ("corpus", "metric", "mean", "best", "mark")] == [
        "news",
        "pmr",
        "93.33333",
        "1",
        "*",
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_tex_compiles_it(cli):
    table(
        cli, "tex", "--caption", r"#1 {of} ~all^ $5 <b> \x \(a}\) \(50%\) βλ ≥ \(Δx\)", "--spread", "interval"
    )
    page = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{t}\end{document}"
    Path("page.tex").write_text(page)
    subprocess.run(["pdflatex", "-halt-on-error", "-draftmode", "page"], check=True, stdin=subprocess.DEVNULL)


def test_text_that_tex_would_refuse_or_change():
    assert latex_text(r"β-VAE ≤ \(λx\) Ελλάδα") == r"$\beta$-VAE $\le$ $\lambda x$ Ελλάδα"
    assert latex_text('--beam "4" ?`') == '-{}-beam ``4" ?{}`'


def test_several_answers_to_an_item_are_no_more_evidence(cli):
    for name in ("fair", "poor"):
        Path(f"{name}9.jsonl").write_text(Path(f"{name}.jsonl").read_text() * 9)
    once, often = (pmr_test(cli, f"a=fair{n}.jsonl", f"b=poor{n}.jsonl") for n in ("", 9))
    assert often == pytest.approx(once) and once["p"] > 0.05
    assert "poor9.jsonl has more answers than fair.jsonl" in cli("compare", "fair.jsonl", "poor9.jsonl")[2]


def test_only_marked_mathematics_is_left_as_it_is():
    assert latex_text(r"$a_1$ \(a_1\) \(b}\)") == r"\$a\_1\$ $a_1$ \textbackslash{}(b\}\textbackslash{})"
    assert markdown_text(r"<i> \(|x|\)") == r"\<i\> $`\|x\|`$"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a=none*.jsonl", "cannot read none*.jsonl"),
        ("a=good0.jsonl,gone.jsonl", "cannot read gone.jsonl"),
        ("a=good*.jsonl,good1.jsonl", "names a file twice"),
        ("a=good0.jsonl a=good1.jsonl", "two systems are called a"),
        ("poor.jsonl --against good", "--against must be one of fair, poor"),
        ("poor.jsonl --metrics bleu", "each of --metrics"),
        ("poor.jsonl --by language", "no record has a value"),
        ("poor.jsonl --table t.doc", "one of md, tex, csv"),
        ("poor.jsonl --table t.tex --label a}b", "--label may hold"),
        ("poor.jsonl --caption x", "name its file with --table"),
    ],
)
def test_mistakes(cli, arguments, message):
    code, _, err = cli("compare", "fair.jsonl", *arguments.split())
    assert code == 2 and message in err
