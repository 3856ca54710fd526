"""The tables of a pretrained model's card, and its calibration."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from model_rows import Record, row_file, row_paragraphs
from model_skills import measure_skills

from pairwise_plugins import Orderer, Ordering
from pairwise_plugins.answers.reliability import (
    TEMPERATURES,
    Outcome,
    fit_calibration,
    interpolated,
    outcome,
    reliability,
)
from pairwise_plugins.answers.scoring import scored
from pairwise_plugins.answers.search import search
from pairwise_plugins.answers.unrelated import raw_probabilities
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.checkpoints.format import (
    FORMAT_VERSION,
    WEIGHTS_FILE,
    file_sha256,
)
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.batches import fingerprint
from pairwise_plugins.evaluation.intervals import document_numbers
from pairwise_plugins.evaluation.report import score_ordering
from pairwise_plugins.evaluation.rows import summarize_rows
from pairwise_plugins.evaluation.score_table import ParagraphScore
from pairwise_plugins.evaluation.strangers import Trial, fit_unrelated, trials
from pairwise_plugins.experiments.hardware import hardware
from pairwise_plugins.support.files import atomic_text

#: The temperatures at which to find a paragraph's confidence, by its number of sentences.
Temperatures = Callable[[int], Iterable[float]]


class Measured(NamedTuple):
    """One row of the card. `outcomes` and `strangers` are empty unless the row counts for calibration."""

    name: str
    paragraphs: list[Paragraph]
    scores: list[ParagraphScore]
    outcomes: list[Outcome]
    strangers: list[Trial]


def measure(orderer: Orderer, row: Record, corpora: Path, split: str, at: Temperatures | None) -> Measured:
    """Order a row's paragraphs. One pass of the model serves both the metrics and the calibration."""
    file = row_file(row, split)
    name = f"{row['derive']} of {file}" if "derive" in row else file
    found = Measured(name, row_paragraphs(row, corpora, split), [], [], [])
    clean = []
    for slots, scores in scored(orderer, found.paragraphs, orderer.decoder):
        indices = slots.restore(search(scores, orderer.decoder, slots))
        ordering = Ordering(indices, [slots.given.sentences[index] for index in indices])
        found.scores.append(score_ordering(ordering, slots.given))
        clean.append(raw_probabilities(scores, slots))
        if at and slots.texts.any():
            found.outcomes.append(outcome(scores, slots, orderer.decoder, at(len(slots.texts))))
    if at and split == "validation":
        found.strangers.extend(trials(orderer, found.paragraphs, clean))
    return found


def measure_card(
    model: Path, card: Record, corpora: Path, split: str, at: Temperatures | None
) -> list[Measured]:
    """Every row of every table."""
    orderer = Orderer.from_pretrained(model, backend="onnx")
    return [
        measure(
            orderer, row, corpora, split, at if row.get("calibrate", table.get("calibrate", True)) else None
        )
        for table in card["tables"]
        for row in table["rows"]
    ]


def summarize(card: Record, measured: Sequence[Measured]) -> Record:
    """Each table's rows and mean, by its title."""
    found = iter(measured)
    tables = {
        table["title"]: {row["name"]: next(found).scores for row in table["rows"]} for table in card["tables"]
    }
    if card.get("by_language"):
        languages = defaultdict(list)
        for row in measured:
            for paragraph, score in zip(row.paragraphs, row.scores, strict=True):
                languages[paragraph.annotations["language"]].append(score)
        tables["By language"] = dict(sorted(languages.items()))
    summaries = {title: summarize_rows(rows) for title, rows in tables.items()}
    for title, summary in summaries.items():
        for found in summary["rows"]:
            documents = document_numbers(score.document for score in tables[title][found["name"]])
            found["documents"] = len(set(documents))
    return summaries


def markdown(tables: Record) -> str:
    """The tables, each row beside a random order, whose tau is 0."""
    lines = []
    for title, table in tables.items():
        lines += ["", f"### {title}", ""]
        scores = "tau (95% interval) | Exact match, % | Acc, % | Random: tau, match, Acc"
        lines += [f"| Text | Passages | {scores} | Documents |", "|---|---|---|---|---|---|---|"]
        for row in [*table["rows"], table["mean"] | {"name": "Mean"}]:
            tau = "{:.3f} ({:.3f} to {:.3f})".format(row["tau"], *row["intervals"]["tau"])
            random = "{tau:.0f}, {pmr:.1%}, {accuracy:.1%}".format(**row["random"])
            shares = f"{100 * row['pmr']:.1f} | {100 * row['accuracy']:.1f}"
            documents = f"{row['documents']:,}" if "documents" in row else ""
            lines.append(
                f"| {row['name']} | {row['paragraphs']:,} | {tau} | {shares} | {random} | {documents} |"
            )
    return "\n".join(lines)


def calibrate_and_score(folder: Path, card: Record, corpora: Path, split: str) -> Record:
    """The calibration, which is always fitted on validation, and the figures for `split`."""
    if split == "validation":
        measured = measure_card(folder, card, corpora, split, lambda _: TEMPERATURES)
        data = [
            {"name": row.name, "paragraphs": len(row.paragraphs), "hash": fingerprint(row.paragraphs)}
            for row in measured
            if row.outcomes
        ]
        outcomes = [one for row in measured for one in row.outcomes]
        unrelated = fit_unrelated([one for row in measured for one in row.strangers])
        calibration = replace(fit_calibration(outcomes, data), unrelated=unrelated)
        outcomes = [interpolated(one, calibration.temperature(len(one.right))) for one in outcomes]
    else:
        calibration = Calibration(**kept_scores(folder, card, corpora, "validation")["calibration"])
        # Confidence at every temperature would cost several times as much as the model does.
        measured = measure_card(folder, card, corpora, split, lambda size: [calibration.temperature(size)])
        outcomes = [one for row in measured for one in row.outcomes]
    return {
        "calibration": asdict(calibration),
        "reliability": reliability(outcomes),
        "tables": summarize(card, measured),
        "skills": measure_skills(folder, calibration, card, corpora, split),
        "hardware": hardware("cpu"),
    }


def kept_scores(folder: Path, card: Record, corpora: Path, split: str) -> Record:
    """Scoring takes long, so its results are kept for as long as the weights and the rows stay the same."""
    key = [file_sha256(folder / WEIGHTS_FILE), card["tables"], card.get("by_language"), card.get("skills")]
    key.append(FORMAT_VERSION)  # a new format may have more to calibrate
    kept = folder / f"scores-{split}.json"
    if kept.exists() and json.loads(kept.read_text(encoding="utf-8"))["key"] == key:
        print(f"Using the scores in {kept}. Delete it if the corpora or the library have changed.")
    else:
        results = calibrate_and_score(folder, card, corpora, split)
        with atomic_text(kept) as stream:
            json.dump({"key": key, **results}, stream)
    return dict(json.loads(kept.read_text(encoding="utf-8")))
