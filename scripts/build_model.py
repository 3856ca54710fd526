"""Rebuild a pretrained model: train its stages, calibrate it, score it, and put it into the package."""

import argparse
import json
import shutil
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors.numpy import load_file, save_file

from pairwise_plugins import Orderer, Ordering, list_models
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
from pairwise_plugins.checkpoints.calibration import Calibration
from pairwise_plugins.checkpoints.catalog import DEFAULT, PretrainedModel
from pairwise_plugins.checkpoints.format import (
    CARD_FILE,
    CONFIG_FILE,
    FORMAT_VERSION,
    ONNX_FOLDER,
    WEIGHTS_FILE,
    file_sha256,
)
from pairwise_plugins.checkpoints.locate import open_checkpoint
from pairwise_plugins.checkpoints.model_card import render_model_card
from pairwise_plugins.checkpoints.writing import save_calibration, writing_checkpoint
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.batches import fingerprint
from pairwise_plugins.evaluation.report import ParagraphScore, score_ordering
from pairwise_plugins.evaluation.rows import summarize_rows
from pairwise_plugins.experiments.hardware import hardware
from pairwise_plugins.support.files import atomic_path, atomic_text
from pairwise_plugins.training import TrainingConfig, train
from pairwise_plugins.training.config import read_config_file
from pairwise_plugins.training.corpora import load_split
from pairwise_plugins.training.folder import STATE_FILE

RECIPES = Path(__file__).parent.parent / "recipes"
Record = dict[str, Any]
#: The temperatures at which to find a paragraph's confidence, by its number of sentences.
Temperatures = Callable[[int], Iterable[float]]


class Measured(NamedTuple):
    """One row of the card. `outcomes` is empty unless the row counts for calibration."""

    name: str
    paragraphs: list[Paragraph]
    scores: list[ParagraphScore]
    outcomes: list[Outcome]


def stages(name: str) -> list[Path]:
    """The model's recipes, in the order in which they train."""
    return sorted((RECIPES / name).glob("[0-9]*.toml"), key=lambda path: int(path.stem))


def train_stages(name: str, corpora: Path, merges: Record) -> Path:
    """Train or resume each stage, merge it if `merges` has its number, and give the last one's folder."""
    for recipe in stages(name):
        folder = Path("runs", name, recipe.stem)
        # A model with no training state is a finished stage, such as a copy of the shipped one.
        if (folder / STATE_FILE).exists() or not (folder / CONFIG_FILE).exists():
            train(TrainingConfig(**read_config_file(recipe), data_dir=corpora, output=folder, resume=True))
        if recipe.stem in merges:
            folder = merge(folder, **merges[recipe.stem])
    return folder


def merge(stage: Path, average: Sequence[int | str] = (), rank: int | None = None) -> Path:
    """Write `STAGE-merged`: the stage, or the mean of the `average` folders beside it, cut to `rank`."""
    folders = [stage.with_name(str(name)) for name in average] or [stage]
    weights = mean_weights(folders)
    output = stage.with_name(f"{stage.name}-merged")
    # The calibration was fitted to other weights.
    with writing_checkpoint(replace(open_checkpoint(stage), folder=output, calibration=None)) as staging:
        save_file(weights if rank is None else limit_rank(weights, rank), staging / WEIGHTS_FILE)
    return output


def mean_weights(folders: Sequence[Path]) -> Record:
    """The mean of these light stages' weights. Each was trained from the one before."""
    weights = [load_file(folder / WEIGHTS_FILE) for folder in folders]
    mean = {}
    for key, last in weights[-1].items():
        # A stage appends its LoRA factors to the earlier ones, so the last `down` [rank,in] serves them all.
        if key.endswith(".lora_down"):
            if not all(np.array_equal(stage[key], last[: len(stage[key])]) for stage in weights):
                raise SystemExit(f"{folders[-1]} was not trained from the stages to average it with")
            mean[key] = last
            continue
        total = np.zeros(last.shape, np.float32)
        for stage in weights:
            total[..., : stage[key].shape[-1]] += stage[key]
        mean[key] = (total / len(weights)).astype(last.dtype)
    return mean


def limit_rank(whole: Record, rank: int) -> Record:
    """Light weights with each layer's change replaced by its nearest matrix of at most `rank`."""
    weights = dict(whole)
    for layer in [key.removesuffix(".lora_down") for key in weights if key.endswith(".lora_down")]:
        down, up = weights[f"{layer}.lora_down"], weights[f"{layer}.lora_up"]
        if len(down) > rank:
            # A truncated SVD of up @ down [out,in], without forming it.
            basis, triangle = np.linalg.qr(up.astype(float))
            left, values, right = np.linalg.svd(triangle @ down, full_matrices=False)
            # Half of the scale goes to each factor, to keep both inside float16's precise range.
            scale = np.sqrt(values[:rank])
            weights[f"{layer}.lora_down"] = (scale[:, None] * right[:rank]).astype(down.dtype)
            weights[f"{layer}.lora_up"] = (basis @ left[:, :rank] * scale).astype(up.dtype)
    return weights


def measure(orderer: Orderer, row: Record, corpora: Path, split: str, at: Temperatures | None) -> Measured:
    """Order a row's paragraphs. One pass of the model serves both the metrics and the calibration."""
    file = f"{row['corpus']}/{split}.jsonl.gz"
    table = {"corpus": file} | {key: row[key] for key in ("weight", "derive", "languages") if key in row}
    config = TrainingConfig(train=[table], train_limit=row[split], data_dir=corpora, output="unused")
    name = f"{row['derive']} of {file}" if "derive" in row else file
    found = Measured(name, load_split(config, "train").paragraphs, [], [])
    for slots, scores in scored(orderer, found.paragraphs, orderer.decoder):
        indices = slots.restore(search(scores, orderer.decoder, slots))
        ordering = Ordering(indices, [slots.given.sentences[index] for index in indices])
        found.scores.append(score_ordering(ordering, slots.given))
        if at and slots.texts.any():
            found.outcomes.append(outcome(scores, slots, orderer.decoder, at(len(slots.texts))))
    return found


def measure_card(
    model: Path, card: Record, corpora: Path, split: str, at: Temperatures | None
) -> list[Measured]:
    """Every row of every table."""
    orderer = Orderer.from_pretrained(model, backend="onnx")
    return [
        measure(orderer, row, corpora, split, at if table.get("calibrate", True) else None)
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
            documents = [score.document for score in tables[title][found["name"]]]
            found["documents"] = len(set(documents) - {None}) + documents.count(None)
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
        calibration = fit_calibration(outcomes, data)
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
        "hardware": hardware("cpu"),
    }


def kept_scores(folder: Path, card: Record, corpora: Path, split: str) -> Record:
    """Scoring takes long, so its results are kept for as long as the weights and the rows stay the same."""
    key = [file_sha256(folder / WEIGHTS_FILE), card["tables"], card.get("by_language")]
    kept = folder / f"scores-{split}.json"
    if kept.exists() and json.loads(kept.read_text(encoding="utf-8"))["key"] == key:
        print(f"Using the scores in {kept}. Delete it if the corpora or the library have changed.")
    else:
        results = calibrate_and_score(folder, card, corpora, split)
        with atomic_text(kept) as stream:
            json.dump({"key": key, **results}, stream)
    return dict(json.loads(kept.read_text(encoding="utf-8")))


def package(model: PretrainedModel, folder: Path, card: Record, split: str, results: Record) -> None:
    """Copy the weights into the package, with their calibration and their card."""
    save_calibration(folder, Calibration(**results["calibration"]))
    config = json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8"))
    config |= {"format_version": FORMAT_VERSION, "weights_sha256": file_sha256(folder / WEIGHTS_FILE)}
    # Credits can be corrected without training again.
    for run, recipe in zip(config["history"], stages(model.name), strict=True):
        run["notes"] = read_config_file(recipe)["notes"]
    fit = results["reliability"]
    scores = (
        f"## Scores\n\nThe first passages of each **{split}** split, with the decoder `auto` and the "
        f"backend `onnx` on {results['hardware']}, by `make {model.name}-model SPLIT={split}`. "
        "Intervals resample documents.\n\n"
        f"Pooled over {fit['paragraphs']:,} passages of the corpora that it was trained on, the expected "
        "calibration error, with the temperatures that ship in the library, "
        f"is {fit['ece']:.3f} for whole orders and {fit['sentence_ece']:.3f} for sentences."
        + " The calibration's two temperatures were fitted on these same passages."
        * (split == "validation")
    )
    generated = render_model_card(config, language=list(model.languages), license="other")
    before, heading, after = generated.partition("\n## Training")
    sections = [before, card["description"].strip(), "", scores, markdown(results["tables"]), heading + after]
    model.folder.mkdir(exist_ok=True)
    with atomic_path(model.folder / WEIGHTS_FILE) as staged:
        shutil.copyfile(folder / WEIGHTS_FILE, staged)
    texts = {CARD_FILE: "\n".join(sections), CONFIG_FILE: json.dumps(config, indent=2) + "\n"}
    for name, text in texts.items():
        with atomic_text(model.folder / name) as stream:
            stream.write(text.replace('"this/folder"', f'"{model.name}"'))
    shutil.rmtree(model.folder / ONNX_FOLDER, ignore_errors=True)
    # At 15 MB, the graph ships only with finished weights. The other models' are too large to ship at all.
    if model.name == DEFAULT and split == "test":
        Orderer.from_pretrained(folder, backend="onnx")._scoring_host.save_into(open_checkpoint(model.folder))


def main() -> None:
    """Rebuild the named model, or only score a candidate for it."""
    models = {model.name: model for model in list_models()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=list(models))
    parser.add_argument("corpora", type=Path, help="the folder that the recipes' paths start from")
    parser.add_argument(
        "--split", choices=("validation", "test"), default="validation", help="for the scores"
    )
    parser.add_argument("--score", type=Path, metavar="FOLDER", help="only print this model's tables")
    arguments = parser.parse_args()
    corpora, split = arguments.corpora, arguments.split
    card = tomllib.loads((RECIPES / arguments.name / "card.toml").read_text(encoding="utf-8"))
    if arguments.score:
        print(markdown(summarize(card, measure_card(arguments.score, card, corpora, split, None))))
        return
    folder = train_stages(arguments.name, corpora, card.get("merge", {}))
    package(models[arguments.name], folder, card, split, kept_scores(folder, card, corpora, split))


if __name__ == "__main__":
    main()
