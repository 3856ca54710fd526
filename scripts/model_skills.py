"""What a title gains a pretrained model, and how well it finds a sentence of another document."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from model_rows import Record, row_paragraphs

from pairwise_plugins import Orderer
from pairwise_plugins.answers.scoring import scored
from pairwise_plugins.answers.unrelated import raw_probabilities
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.data.additions import title_of
from pairwise_plugins.evaluation import evaluate
from pairwise_plugins.evaluation.strangers import detection, trials


def measure_row(orderer: Orderer, row: Record, corpora: Path, split: str) -> Record:
    """Each passage is read as it is, and with one sentence of another document of its corpus."""
    clean = row_paragraphs(row, corpora, split)
    raw = [raw_probabilities(scores, slots) for slots, scores in scored(orderer, clean, None)]
    if not (read := trials(orderer, clean, raw)):
        raise SystemExit(f"{row['name']}: the model finds no unrelated sentences, or there is one document")
    found = {"name": row["name"], "passages": len(read), **detection(read, orderer.calibration)}
    if "context" in row:
        titled = [replace(text, context=title_of(text, row["context"])) for text in clean]
        found["taus"] = [evaluate(orderer, texts)["tau"] for texts in (clean, titled)]
    return found


def measure_skills(
    model: Path, calibration: Calibration, card: Record, corpora: Path, split: str
) -> list[Record]:
    """The rows that the card lists under `skills`."""
    orderer = Orderer.from_pretrained(model, backend="onnx")
    orderer.calibration = calibration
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
        "A sentence is flagged as `score` and `drop_unrelated` do it: if its calibrated probability of not",
        "belonging is above a half. That was fitted on validation passages, half of which had one added.",
        "A false alarm is a clean passage with any flag.",
        "",
        "| Text | Passages | Added sentences flagged, % | False alarms, % | tau | tau with its title |",
        "|---|---|---|---|---|---|",
    ]
    mean = {key: np.mean([row[key] for row in rows]) for key in ("flagged", "false_alarms")}
    for row in [*rows, {"name": "Mean", "passages": sum(row["passages"] for row in rows), **mean}]:
        taus = "{:.3f} | {:.3f}".format(*row["taus"]) if "taus" in row else " | "
        shares = " | ".join(f"{100 * row[key]:.1f}" for key in mean)
        lines.append(f"| {row['name']} | {row['passages']:,} | {shares} | {taus} |")
    return "\n".join(lines)
