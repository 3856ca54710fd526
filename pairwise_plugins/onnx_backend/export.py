"""A copy of a checkpoint with its ONNX form, checked against torch."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from pairwise_plugins.answers.search import search
from pairwise_plugins.answers.slots import Slots
from pairwise_plugins.checkpoint import Checkpoint, open_checkpoint
from pairwise_plugins.checkpoints.format import CONFIG_FILE, ONNX_FOLDER
from pairwise_plugins.checkpoints.writing import check_model_folder, copy_entries
from pairwise_plugins.errors import InputError
from pairwise_plugins.host import load_host
from pairwise_plugins.onnx_backend.format import SETTINGS_FILE, check_convertible, read_settings
from pairwise_plugins.onnx_backend.model import OnnxModel
from pairwise_plugins.registry import create_decoder
from pairwise_plugins.support.files import StrPath, publish, staging_folder
from pairwise_plugins.text.paragraph import Paragraph

#: The pretrained models' pair probabilities move by a third of this.
MOST_MEAN_DIFFERENCE = 0.03
#: An order rests on more than the pair probabilities, such as on which sentences are neighbours.
LEAST_TAU = 0.75


class Agreement(NamedTuple):
    """How the ONNX form's answers compare with torch's in float32."""

    quantized: bool
    paragraphs: int
    same_orders: int
    #: Between the two backends' pair probabilities; None if the model has none.
    mean_difference: float | None
    #: Between their orders, on average.
    tau: float

    @property
    def holds(self) -> bool:
        """Whether the difference is no more than rounding to 8 bits usually makes."""
        return (self.mean_difference or 0) <= MOST_MEAN_DIFFERENCE and self.tau >= LEAST_TAU


def export_onnx(
    model: StrPath | None,
    output: StrPath,
    *,
    quantize: bool = True,
    check: Sequence[Paragraph] | None = None,
    overwrite: bool = False,
    local_files_only: bool = False,
) -> Agreement:
    """Copy `model` to `output` with its ONNX form, and compare the backends on `check` or on the samples."""
    output = Path(output).expanduser()
    checkpoint = open_checkpoint(model, local_files_only=local_files_only)
    check_convertible(checkpoint)
    in_place = output.resolve() == checkpoint.folder.resolve()
    if overwrite or not in_place or (output / ONNX_FOLDER).exists():
        check_model_folder(output, overwrite=overwrite)
    if check is not None and all(len(paragraph) < 2 for paragraph in check):
        raise InputError("the check needs a paragraph of at least two sentences")
    from pairwise_plugins.onnx_backend.convert.form import sample_paragraphs, write_onnx_form

    # Dropping the first sentences makes these rows differ from the quantiser's calibration data.
    check = check or [Paragraph(one.sentences[1:]) for one in sample_paragraphs()]
    paragraphs = [Slots(one) for one in check if len(one) > 1]
    with staging_folder(output) as staging:
        write_onnx_form(
            checkpoint, staging / ONNX_FOLDER, quantize=quantize, local_files_only=local_files_only
        )
        agreement = _compare(checkpoint, staging / ONNX_FOLDER, paragraphs, local_files_only)
        if not in_place:
            copy_entries(checkpoint.folder, staging, skip=ONNX_FOLDER)
        files = [path for path in staging.rglob("*") if path.is_file()]
        files.sort(key=lambda path: (path == staging / CONFIG_FILE, path.name == SETTINGS_FILE))
        publish([(path, output / path.relative_to(staging)) for path in files])
    for path in (output / ONNX_FOLDER).iterdir():
        if path.is_file() and staging / ONNX_FOLDER / path.name not in files:
            path.unlink()  # of the form that this one replaced
    return agreement


def _compare(
    checkpoint: Checkpoint, folder: Path, paragraphs: list[Slots], local_files_only: bool
) -> Agreement:
    from scipy.stats import kendalltau

    settings, decoder = read_settings(folder), create_decoder("auto")
    assert settings is not None
    scorer = OnnxModel(checkpoint, folder, settings, local_files_only=local_files_only)
    host = load_host(checkpoint, "cpu", "float32", local_files_only)
    same, taus, differences = 0, [], []
    for slots in paragraphs:
        [ours], [theirs] = (one.score_paragraphs([slots.shown]) for one in (scorer, host))
        places = [np.argsort(search(scores, decoder, slots)) for scores in (ours, theirs)]
        same += np.array_equal(places[0], places[1])
        taus.append(kendalltau(*places).statistic)
        if ours.pair_probabilities is not None and theirs.pair_probabilities is not None:
            gaps = np.abs(ours.pair_probabilities - theirs.pair_probabilities)
            differences.append(gaps[~np.eye(len(gaps), dtype=bool)].mean())
    difference = fmean(differences) if differences else None
    return Agreement(settings.quantized, len(paragraphs), same, difference, fmean(taus))
