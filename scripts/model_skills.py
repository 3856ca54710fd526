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


def flagged(orderer: Orderer, paragraphs: Sequence[Paragraph]) -> list[NDArray[np.bool_]]:
    """For each paragraph, whether each sentence is more likely unrelated than not, [N] in the given order."""
    flags = []
    for slots, scores in scored(orderer, paragraphs, orderer.decoder):
        assert scores.unrelated is not None
        found = np.zeros(len(slots.given), bool)
        found[slots.origins] = scores.unrelated > 0.5
        flags.append(found)
    return flags


def measure_row(orderer: Orderer, row: Record, corpora: Path, split: str) -> Record:
    """Each passage is read as it is, and with one sentence of another document of its corpus."""
    clean, rng = row_paragraphs(row, corpora, split), np.random.default_rng(0)
    added = [unrelated_sentence(text, clean, rng) for text in clean]
    mixed = [Paragraph((*text.sentences, other)) for text, other in zip(clean, added, strict=True) if other]
    found = {
        "name": row["name"],
        "passages": len(clean),
        "flagged": float(np.mean([flags[-1] for flags in flagged(orderer, mixed)])),
        "false_alarms": float(np.mean([flags.any() for flags in flagged(orderer, clean)])),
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
        "A sentence is flagged if its probability of not belonging is above 0.5.",
        "A false alarm is a clean passage with any flag.",
        "",
        "| Text | Passages | Added sentences flagged, % | False alarms, % | tau | tau with its title |",
        "|---|---|---|---|---|---|",
    ]
    mean = {key: np.mean([row[key] for row in rows]) for key in ("flagged", "false_alarms")}
    for row in [*rows, {"name": "Mean", "passages": sum(row["passages"] for row in rows), **mean}]:
        taus = "{:.3f} | {:.3f}".format(*row["taus"]) if "taus" in row else " | "
        shares = f"{100 * row['flagged']:.1f} | {100 * row['false_alarms']:.1f}"
        lines.append(f"| {row['name']} | {row['passages']:,} | {shares} | {taus} |")
    return "\n".join(lines)
