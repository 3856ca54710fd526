"""Calibrating a saved model's confidence on paragraphs in their true order, and checking it."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from pairwise_plugins.answers.reliability import (
    TEMPERATURES,
    Outcome,
    fit_calibration,
    interpolated,
    outcome,
    reliability,
)
from pairwise_plugins.answers.request import temperature
from pairwise_plugins.answers.scoring import is_unread, scored
from pairwise_plugins.answers.tally import Tally
from pairwise_plugins.answers.unrelated import raw_probabilities
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.checkpoints.catalog import pretrained_model
from pairwise_plugins.checkpoints.format import CHECKPOINT_ENTRIES
from pairwise_plugins.checkpoints.writing import check_model_folder, save_calibration
from pairwise_plugins.data.batches import fingerprint
from pairwise_plugins.data.rows.items import gold_paragraphs
from pairwise_plugins.errors import CheckpointError, InputError, OptionError
from pairwise_plugins.evaluation.strangers import Trial, detection, fit_unrelated, trials
from pairwise_plugins.inputs import files_read
from pairwise_plugins.onnx_backend.format import remove_stale_form
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.outputs import check_inputs_kept
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.paragraph import Paragraph, ParagraphLike
from pairwise_plugins.text.presentation import present

logger = logging.getLogger(__name__)
Corpora = Mapping[str, Iterable[ParagraphLike]]


@dataclass(frozen=True)
class CalibrationResult:
    """`folder` holds the model with its `calibration`. `reports` are by corpus, on the fitted paragraphs."""

    folder: Path
    calibration: Calibration
    reports: dict[str, dict[str, Any]]


def calibrate(
    model: StrPath | None,
    corpora: Corpora,
    *,
    output: StrPath | None = None,
    overwrite: bool = False,
    local_files_only: bool = False,
    **loading: Any,
) -> CalibrationResult:
    """Fit a saved model's temperature and any probability that a sentence is unrelated. No weight changes.

    Args:
        model: A name from `list_models()`, a folder or a hub id; None for the default model.
        corpora: By name, paragraphs in their true order that the model was not trained on.
        output: The folder for a calibrated copy. Without it, `model` must be a folder, which is updated.
        overwrite: Whether `output` may be a folder that is not empty.
        local_files_only, loading: As for `Orderer.from_pretrained`.

    Raises:
        InputError: A corpus has no paragraph with two different sentences.
        CheckpointError: The model cannot be read, or the folder cannot be written.

    Example:
        >>> stories = [["Tom baked a cake.", "He ate it."]]
        >>> calibrate("default", {"stories": stories}, output="calibrated").reports["stories"]["paragraphs"]
        1
    """
    copy = None if output is None else Path(output).expanduser()
    _check_destination(model, copy, corpora, overwrite)
    usable = _usable(corpora)
    orderer = Orderer.from_pretrained(model, local_files_only=local_files_only, **loading)
    outcomes, strangers = _measure(orderer, usable, fit=True)
    data = [
        {"name": _short_name(name), "paragraphs": len(paragraphs), "hash": fingerprint(paragraphs)}
        for name, paragraphs in usable.items()
    ]
    calibration = fit_calibration([one for found in outcomes.values() for one in found], data)
    calibration = replace(
        calibration, unrelated=fit_unrelated([one for found in strangers.values() for one in found])
    )
    source = open_checkpoint(model, local_files_only=local_files_only).folder
    save_calibration(source, calibration, copy)
    if copy is not None and overwrite:
        remove_stale_form(open_checkpoint(copy))
    reports = {
        name: _fitted_report(found, calibration) | _detection(strangers[name], calibration)
        for name, found in outcomes.items()
    }
    return CalibrationResult(copy or source, calibration, reports)


def check_calibration(model: StrPath | None, corpora: Corpora, **loading: Any) -> dict[str, dict[str, Any]]:
    """Measure how well a model's probabilities match how often it is right. Arguments are as for `calibrate`.

    Returns:
        By corpus, the expected calibration error of whole orders (`ece`) and of sentences (`sentence_ece`),
        the `mean_probability`, the exact match (`pmr`), the `bins`, and whether the model is `calibrated`.
        A model that finds `unrelated` sentences also has the shares that are `flagged` and `false_alarms`.
    """
    usable = _usable(corpora)
    orderer = Orderer.from_pretrained(model, **loading)
    outcomes, strangers = _measure(orderer, usable, fit=False)
    return {
        name: reliability(found)
        | {"calibrated": orderer.calibration is not None}
        | _detection(strangers[name], orderer.calibration)
        for name, found in outcomes.items()
    }


def _check_destination(
    model: StrPath | None, copy: Path | None, names: Iterable[str], overwrite: bool
) -> None:
    if copy is not None:
        check_model_folder(copy, overwrite=overwrite)
        check_inputs_kept(copy, CHECKPOINT_ENTRIES, files_read(names, [model]))
        folder = copy
    elif model is None or pretrained_model(model) or not (folder := Path(model).expanduser()).is_dir():
        raise OptionError(f"only a model that is a folder can be calibrated in place; add {spell('output')}")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise CheckpointError(f"{folder} cannot be written; name another folder with {spell('output')}")


def _usable(corpora: Corpora) -> dict[str, list[Paragraph]]:
    """The paragraphs that have more than one order. The others are always right, and would bias the fit."""
    if not corpora:
        raise InputError("there is no corpus to measure the confidence on")
    usable = {}
    for name, corpus in corpora.items():
        paragraphs = gold_paragraphs(corpus)
        usable[name] = [one for one in paragraphs if len(set(present(one).shown.sentences)) > 1]
        if not usable[name]:
            raise InputError(f"{name} has no paragraph with two different sentences")
        if left_out := len(paragraphs) - len(usable[name]):
            logger.warning("%s: paragraphs left out for having only one order: %d", name, left_out)
    return usable


def _measure(
    orderer: Orderer, corpora: dict[str, list[Paragraph]], *, fit: bool
) -> tuple[dict[str, list[Outcome]], dict[str, list[Trial]]]:
    """Outcomes, at every temperature that the fit tries or else at the model's own, and trials."""
    tally = Tally()
    outcomes: dict[str, list[Outcome]] = {name: [] for name in corpora}
    strangers = {}
    for name, paragraphs in corpora.items():
        clean = []
        answers = scored(orderer, paragraphs, orderer.decoder)
        for slots, scores in tqdm(
            answers, total=len(paragraphs), unit="paragraph", disable=None, leave=False
        ):
            tally.count(scores)
            tally.unread_context |= is_unread(orderer, slots.given)
            temperatures = TEMPERATURES if fit else [temperature(orderer, slots)]
            outcomes[name].append(outcome(scores, slots, orderer.decoder, temperatures))
            clean.append(raw_probabilities(scores, slots))
        strangers[name] = trials(orderer, paragraphs, clean)
    tally.log(logger)
    return outcomes, strangers


def _detection(found: list[Trial], calibration: Calibration | None) -> dict[str, Any]:
    return {"unrelated": detection(found, calibration)} if found else {}


def _short_name(name: str) -> str:
    """Enough of a path to tell corpora apart, for a config that may be published."""
    return Path(*Path(name).parts[-2:]).as_posix()


def _fitted_report(outcomes: list[Outcome], calibration: Calibration) -> dict[str, Any]:
    before = reliability([interpolated(found, 1.0) for found in outcomes])
    after = reliability(
        [interpolated(found, calibration.temperature(len(found.right))) for found in outcomes]
    )
    return after | {"calibrated": True, "uncalibrated_ece": before["ece"]}
