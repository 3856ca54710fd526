"""Score a rebuilt default model on the test splits, and put the table at the end of its card."""

import argparse
from pathlib import Path

import numpy as np

from pairwise_plugins import Orderer
from pairwise_plugins.backbones.devices import choose_device
from pairwise_plugins.checkpoints.format import CARD_FILE
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.evaluation import evaluate
from pairwise_plugins.experiments.hardware import hardware
from pairwise_plugins.support.files import atomic_text

HEADING = "\n## Scores\n"
LIMIT = 1000
EXTRACTS_AN_ARTICLE = 5
CORPORA = {
    "rocstories": "ROCStories",
    "acl-recent": "ACL Anthology abstracts, 2023",
    "sind": "SIND",
    "bbc": "BBC articles",
    "acl": "ACL abstracts, 2011 (never trained on)",
    "nips": "NIPS abstracts (never trained on)",
}


def extracts(articles: list[Paragraph]) -> list[Paragraph]:
    """Seeded draws of 3 to 8 sentences, no two of them neighbours, as a summariser might pick."""
    rng, drawn = np.random.default_rng(0), []
    for article in articles:
        most = min(8, (len(article) + 1) // 2)
        for count in rng.integers(3, most + 1, EXTRACTS_AN_ARTICLE) if most >= 3 else []:
            places = np.sort(rng.choice(len(article) - count + 1, count, replace=False)) + np.arange(count)
            drawn.append(Paragraph(tuple(article.sentences[place] for place in places)))
    return drawn


def main() -> None:
    """Replace the card's scores."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help=f"holds test.jsonl.gz in each of {', '.join(CORPORA)}")
    parser.add_argument("model", type=Path, help="the model's folder")
    arguments = parser.parse_args()
    tests = {
        label: load_corpus(arguments.corpora / name / "test.jsonl.gz", split="test", limit=LIMIT)
        for name, label in CORPORA.items()
    }
    tests["3 to 8 non-adjacent BBC sentences"] = extracts(tests[CORPORA["bbc"]])
    orderer = Orderer.from_pretrained(arguments.model, dtype="float32")
    lines = [
        f"The first {LIMIT:,} test paragraphs of each corpus, or all, with the decoder `auto` in float32 on",
        f"{hardware(choose_device(None))}, by `scripts/score_default_model.py`.",
        f"Each article gives {EXTRACTS_AN_ARTICLE} extracts, so their interval is somewhat too narrow.",
        "",
        "| Test set | Paragraphs | tau (95% interval) | PMR | Acc |",
        "|---|---|---|---|---|",
    ]
    for label, paragraphs in tests.items():
        report = evaluate(orderer, paragraphs)
        tau = "{:.3f} ({:.3f} to {:.3f})".format(report["tau"], *report["intervals"]["tau"])
        shares = " | ".join(f"{100 * report[name]:.1f}" for name in ("pmr", "accuracy"))
        lines.append(f"| {label} | {report['paragraphs']:,} | {tau} | {shares} |")
    card = arguments.model / CARD_FILE
    text = "\n".join([card.read_text(encoding="utf-8").partition(HEADING)[0] + HEADING, *lines, ""])
    with atomic_text(card) as stream:
        stream.write(text)
    print(*lines, sep="\n")


if __name__ == "__main__":
    main()
