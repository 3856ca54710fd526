"""Training for a host that fits itself in one pass, without the neural loop and without torch."""

import os
from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, Protocol, cast

from pairwise_plugins import registry
from pairwise_plugins.answers.request import Request
from pairwise_plugins.answers.scoring import check_decoder
from pairwise_plugins.checkpoints.format import open_checkpoint
from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.records import ReadingOptions
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.metrics import MAIN_METRICS
from pairwise_plugins.evaluation.report import evaluate_with
from pairwise_plugins.host import Host, capabilities_of
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.training.config import TrainingConfig
from pairwise_plugins.training.corpora import Split
from pairwise_plugins.training.folder import prepare_run_folder

# The seed and the choice of the CPU are already true of such a host, so a shared config may set them.
_APPLICABLE = {
    *ReadingOptions.__annotations__,
    *("train", "validation", "output", "data_dir", "format", "train_limit", "validation_limit"),
    *("host", "host_options", "decoder", "notes", "overwrite", "seed", "cpu"),
}


class FittingHost(Host, Protocol):
    """A host whose class has `fit`. It is built from its options alone, and saves `history` with itself."""

    history: list[dict[str, Any]]

    def fit(self, paragraphs: Sequence[Paragraph]) -> None:
        """Learn from paragraphs of two sentences or more, in their true order."""


def fitting_host(config: TrainingConfig) -> FittingHost | None:
    """The run's host, not yet fitted, or None if that is one for the neural loop."""
    if config.host is None or not _fits_itself(config.host):
        _check_starting_points(config)
        return None
    defaults = TrainingConfig(train=config.train, output=config.output)
    neural = [
        "--" + option.name.replace("_", "-").replace("options", "option")
        for option in fields(config)
        if option.name not in _APPLICABLE and getattr(config, option.name) != getattr(defaults, option.name)
    ]
    if neural:
        raise OptionError(
            f"the host {config.host!r} is fitted in one pass and has no use for {', '.join(neural)}; "
            "its settings go through --host-option"
        )
    if os.environ.get("WORLD_SIZE", "1") != "1":
        raise OptionError(f"the host {config.host!r} is fitted in one process; run pairwise train directly")
    return cast(FittingHost, registry.create_host(config.host, **config.host_options))


def _fits_itself(name: str) -> bool:
    return capabilities_of(registry.hosts.factory(name)).fitting


def _check_starting_points(config: TrainingConfig) -> None:
    for start in (config.init, config.init_encoder):
        if start and start != "default" and Path(start).expanduser().is_dir():
            checkpoint = open_checkpoint(start)
            if checkpoint.encoder is None and _fits_itself(name := checkpoint.host["name"]):
                raise OptionError(
                    f"{start} is a {name} model, which cannot be fine-tuned; "
                    f"it is fitted afresh with --host {name} and every corpus after --train"
                )


def fit_and_save(
    host: FittingHost, config: TrainingConfig, training: Split, validation: Split, decoder: Decoder
) -> dict[str, Any] | None:
    """Give the validation report, if any. An earlier model stays until the new one is ready."""
    check_decoder(host, decoder)
    if hasattr(host, "check_decoder"):  # a host's own, further check
        host.check_decoder(decoder)
    host.fit(training.paragraphs)
    report = None
    if validation.paragraphs:
        ordered = partial(Request().orderings, Orderer(host, decoder=decoder))
        report = evaluate_with(ordered, decoder, validation.paragraphs)
    host.history = [
        {
            "notes": config.notes,
            "train": training.corpora,
            "validation": validation.corpora,
            "validation_scores": report and {name: report[name] for name in (*MAIN_METRICS, "signature")},
        }
    ]
    prepare_run_folder(config)
    host.save(config.folder)
    return report
