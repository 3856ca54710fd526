"""What a title gains a pretrained model, and how well it finds a sentence of another document."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from model_rows import Record, row_paragraphs
from numpy.typing import NDArray

from pairwise_plugins import Orderer
from pairwise_plugins.answers.scoring import scored
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.additions import title_of, unrelated_sentence
from pairwise_plugins.evaluation import evaluate

# A clean passage is the usual case, so the probabilities are low and a threshold under a half is still safe.
THRESHOLDS = (0.5, 0.2)


def unrelated(orderer: Orderer, paragraphs: Sequence[Paragraph]) -> list[NDArray[np.float64]]:
    """For each paragraph, the probability [N] that each sentence is unrelated, in the given order."""
    probabilities = []
    for slots, scores in scored(orderer, paragraphs, orderer.decoder):
        assert scores.unrelated is not None
        probabilities.append(scores.unrelated[np.argsort(slots.origins)])
    return probabilities


def measure_row(orderer: Orderer, row: Record, corpora: Path, split: str) -> Record:
    """Each passage is read as it is, and with one sentence of another document of its corpus."""
    clean, rng = row_paragraphs(row, corpora, split), np.random.default_rng(0)
    added = [unrelated_sentence(text, clean, rng) for text in clean]
    mixed = [Paragraph((*text.sentences, other)) for text, other in zip(clean, added, strict=True) if other]
    of_added = np.array([one[-1] for one in unrelated(orderer, mixed)])
    of_clean = np.array([one.max() for one in unrelated(orderer, clean)])
    found = {
        "name": row["name"],
        "passages": len(clean),
        "flagged": [float(np.mean(of_added > least)) for least in THRESHOLDS],
        "false_alarms": [float(np.mean(of_clean > least)) for least in THRESHOLDS],
    }
    if "context" in row:
        titled = [replace(text, context=title_of(text, row["context"])) for text in clean]
        found["taus"] = [evaluate(orderer, texts)["tau"] for texts in (clean, titled)]
    return found


def measure_skills(model: Path, card: Record, corpora: Path, split: str) -> list[Record]:
    """The rows that the card lists under `skills`."""
    orderer = Orderer.from_pretrained(model, backend="onnx")
    return [measure_row(orderer, row, corpora, split) for row in card.get("skills", [])]


def skills_markdown(rows: Sequence[Record]) -> str:
    """The table, or nothing for a model without these skills."""
    if not rows:
        return ""
    lines = [
        "",
        "### Unrelated sentences and titles",
        "",
        "Each passage was read as it is, and with one sentence of another document of the same corpus.",
        "A sentence is flagged if its probability of not belonging is above a threshold.",
        f"The cells give the figures at {' and at '.join(map(str, THRESHOLDS))}.",
        "A false alarm is a clean passage with any flag.",
        "",
        "| Text | Passages | Added sentences flagged, % | False alarms, % | tau | tau with its title |",
        "|---|---|---|---|---|---|",
    ]
    mean = {key: np.mean([row[key] for row in rows], axis=0) for key in ("flagged", "false_alarms")}
    for row in [*rows, {"name": "Mean", "passages": sum(row["passages"] for row in rows), **mean}]:
        taus = "{:.3f} | {:.3f}".format(*row["taus"]) if "taus" in row else " | "
        shares = " | ".join("; ".join(f"{100 * share:.1f}" for share in row[key]) for key in mean)
        lines.append(f"| {row['name']} | {row['passages']:,} | {shares} | {taus} |")
    return "\n".join(lines)
