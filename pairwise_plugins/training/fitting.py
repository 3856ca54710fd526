"""Training for a host that fits itself in one pass, without the neural loop and without torch."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Protocol, cast

from pairwise_plugins import registry
from pairwise_plugins.answers.request import Request
from pairwise_plugins.data import Paragraph
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.report import evaluate_with
from pairwise_plugins.host import Host, capabilities_of
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.support.launch import current_launch
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.training.config import DATA_OPTIONS, TrainingConfig
from pairwise_plugins.training.contexts import check_contexts, log_contexts
from pairwise_plugins.training.corpora import Split, history_entry
from pairwise_plugins.training.folder import drop_earlier_run, replacing_model

# `seed` and `cpu` have no effect on such a host, but a shared config may set them.
_APPLICABLE = DATA_OPTIONS | {
    "output",
    "host",
    "host_options",
    "context_length",
    "decoder",
    "notes",
    "license",
    "push_to_hub",
    "hub_private",
    "overwrite",
    "seed",
    "cpu",
}


class FittingHost(Host, Protocol):
    """A host that declares `fitting`. It is built from its options alone, and saves `history` with itself."""

    history: list[dict[str, Any]]

    def fit(self, paragraphs: Sequence[Paragraph]) -> None:
        """Learn from paragraphs of two sentences or more, in their true order."""


def fitting_host(config: TrainingConfig) -> FittingHost | None:
    """The run's host, not yet fitted, or None if that is one for the neural loop."""
    if config.host is None or not (offers := capabilities_of(registry.hosts.factory(config.host))).fitting:
        return None
    if offers.learning:
        _check_applicable(config)
    return cast(FittingHost, registry.create_host(config.host, **config.host_options))


def _check_applicable(config: TrainingConfig) -> None:
    defaults = TrainingConfig(train=config.train, output=config.output)
    neural = [
        spell(name) for name, value in config if name not in _APPLICABLE and value != getattr(defaults, name)
    ]
    if neural:
        raise OptionError(
            f"the host {config.host!r} is fitted in one pass and has no use for {', '.join(neural)}; "
            f"its settings go through {spell('host_options')}"
        )
    if current_launch().processes > 1:
        raise OptionError(f"the host {config.host!r} is fitted in one process; run pairwise train directly")


def fit_and_save(
    host: FittingHost, config: TrainingConfig, training: Split, validation: Split, decoder: Decoder
) -> dict[str, Any] | None:
    """Fit, save, and return any validation report. An earlier model stays until the new one is ready."""
    decoder.check_model(has_pair_probabilities=capabilities_of(host).pair_probabilities)
    if capabilities_of(host).learning:
        reads_context = getattr(host, "reads_context", False)
        check_contexts(config, training, reads_context)
        log_contexts(training, reads_context)
    host.fit(training.paragraphs)
    report = None
    if validation.paragraphs:
        ordered = partial(Request().orderings, Orderer(host, decoder=decoder))
        report = evaluate_with(ordered, decoder, validation.paragraphs)
    host.history = [history_entry(config, training, validation, report)]
    with replacing_model(config.folder) as staging:
        host.save(staging)
    if config.overwrite:
        drop_earlier_run(config.folder)
    return report
