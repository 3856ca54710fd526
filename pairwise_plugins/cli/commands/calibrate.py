"""`pairwise calibrate`"""

import argparse
import os
from pathlib import Path
from typing import Any

from pairwise_plugins.answers.reliability import (
    TEMPERATURES,
    Outcome,
    fit_calibration,
    interpolated,
    outcome,
    reliability,
)
from pairwise_plugins.answers.request import temperature
from pairwise_plugins.answers.scoring import check_paragraph, scored
from pairwise_plugins.answers.tally import Tally
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.checkpoints.catalog import pretrained_model
from pairwise_plugins.checkpoints.writing import check_model_folder, save_calibration
from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.data.batches import fingerprint
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import CheckpointError, InputError, OptionError
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.presentation import present
from pairwise_plugins.views.terminal import json_line, printable, progress, show, table, tell, warn


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    summary = "fit a model's confidence to validation paragraphs, or check it"
    parser = shared.add_command(commands, "calibrate", run, summary)
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="paragraphs in their true order, not used in training"
    )
    shared.add_format_argument(parser)
    shared.add_model_arguments(parser)
    shared.add_limit_argument(parser)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--output", metavar="DIR", help="write a calibrated copy (default: change the model)")
    mode.add_argument("--check", action="store_true", help="only report the expected calibration error")
    parser.add_argument("--json", action="store_true", help="print a JSON object for each file")


def run(arguments: argparse.Namespace) -> None:
    """Fit and save, unless only checking, and print each file's calibration error."""
    output = None if arguments.check else _destination(arguments)
    corpora = [_read(name, arguments) for name in arguments.files]
    orderer = shared.chosen_orderer(arguments, "auto")
    tally = Tally()
    outcomes = [_outcomes(orderer, paragraphs, tally, fit=not arguments.check) for paragraphs in corpora]
    warn(*tally.messages())
    if arguments.check:
        reports = [reliability(found) | {"calibrated": orderer.calibration is not None} for found in outcomes]
    else:
        data = [
            {"name": _short_name(name), "paragraphs": len(paragraphs), "hash": fingerprint(paragraphs)}
            for name, paragraphs in zip(arguments.files, corpora, strict=True)
        ]
        calibration = fit_calibration([one for found in outcomes for one in found], data)
        folder = open_checkpoint(arguments.model, local_files_only=arguments.local_files_only).folder
        save_calibration(folder, calibration, output)
        tell(f"saved in {output or folder}: {_describe(calibration)}")
        tell("these errors are on the fitted paragraphs; measure on others with --check")
        reports = [_fitted_report(found, calibration) for found in outcomes]
    for name, report in zip(arguments.files, reports, strict=True):
        show(json_line({"file": name, **report}) if arguments.json else _format_report(name, report))


def _destination(arguments: argparse.Namespace) -> Path | None:
    """The folder for a copy, or None for the model's own, once it is known that it can be written."""
    if arguments.output is not None:
        folder = Path(arguments.output).expanduser()
        check_model_folder(folder, overwrite=False)
    elif (
        arguments.model is None
        or pretrained_model(arguments.model)
        or not (folder := Path(arguments.model).expanduser()).is_dir()
    ):
        raise OptionError("only a --model that is a folder can be calibrated in place; add --output DIR")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise CheckpointError(f"{folder} cannot be written; name another folder with --output")
    return None if arguments.output is None else folder


def _short_name(name: str) -> str:
    """Enough of a path to tell corpora apart, for a config that may be published."""
    return Path(*Path(name).parts[-2:]).as_posix()


def _read(name: str, arguments: argparse.Namespace) -> list[Paragraph]:
    """The paragraphs that have more than one order. The others are always right, and would flatter."""
    paragraphs = load_corpus(
        name,
        split="test" if arguments.check else "validation",
        limit=arguments.limit,
        check=check_paragraph,
        **shared.reading_options(arguments),
    )
    usable = [paragraph for paragraph in paragraphs if len(set(present(paragraph).shown.sentences)) > 1]
    if not usable:
        raise InputError(f"{name} has no paragraph with two different sentences")
    if left_out := len(paragraphs) - len(usable):
        warn(f"{name}: paragraphs left out for having only one order: {left_out}")
    return usable


def _outcomes(orderer: Orderer, paragraphs: list[Paragraph], tally: Tally, *, fit: bool) -> list[Outcome]:
    outcomes = []
    answers = scored(orderer, paragraphs, orderer.decoder)
    for slots, scores in progress(answers, len(paragraphs)):
        tally.count(scores)
        saved = temperature(orderer, slots)
        outcomes.append(outcome(scores, slots, orderer.decoder, TEMPERATURES if fit else [saved]))
    return outcomes


def _fitted_report(outcomes: list[Outcome], calibration: Calibration) -> dict[str, Any]:
    before = reliability([interpolated(found, 1.0) for found in outcomes])
    after = reliability(
        [interpolated(found, calibration.temperature(len(found.right))) for found in outcomes]
    )
    return after | {"calibrated": True, "uncalibrated_ece": before["ece"]}


def _describe(calibration: Calibration) -> str:
    (shortest, longest), (low, high) = calibration.lengths, calibration.temperatures
    if low == high:
        return f"temperature {low:.2f}"
    return f"temperature {low:.2f} at {shortest} sentences and {high:.2f} at {longest}"


def _format_report(name: str, report: dict[str, Any]) -> str:
    error = f"{report['ece']:.3f}"
    if "uncalibrated_ece" in report:
        error += f" (uncalibrated: {report['uncalibrated_ece']:.3f})"
    elif not report["calibrated"]:
        error += " (the model is not calibrated)"
    rows = {
        "paragraphs": str(report["paragraphs"]),
        "mean probability": f"{report['mean_probability']:.3f}",
        "exact match": f"{report['pmr']:.3f}",
        "calibration error": error,
        "for sentences": f"{report['sentence_ece']:.3f}",
    }
    return printable(name) + "\n" + table(([f"  {label}", value] for label, value in rows.items()), "<<")
