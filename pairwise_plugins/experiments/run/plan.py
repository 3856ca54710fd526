"""From a config to jobs. A job is known by its options and the content of its inputs, never by a path."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import product
from pathlib import Path
from typing import Literal

from pairwise_plugins import registry
from pairwise_plugins.data.records import ReadingOptions
from pairwise_plugins.errors import OptionError
from pairwise_plugins.experiments.config import Experiment, merged
from pairwise_plugins.experiments.entries import Options
from pairwise_plugins.experiments.run.folder import OutputFolder, digest
from pairwise_plugins.experiments.run.inputs import CorpusFile, Inputs
from pairwise_plugins.experiments.run.options import LIMITS, choices, layered_options, training_options
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.training.config import TrainingConfig

_STARTING_POINTS = ("backbone", "init", "init_encoder")
# Orders are marked before anything trains, so that a fault in their file shows at once.
_FIRST = 1e18


@dataclass(frozen=True)
class Search:
    """A decoder that the host itself runs, since only it can follow its own objective."""

    name: str
    options: Options


@dataclass(frozen=True)
class Source:
    """A saved model or a file of orders, which takes the place of training."""

    kind: Literal["model", "orders"]
    name: str
    on_invalid: str
    answer_column: str | None


@dataclass(frozen=True, kw_only=True)
class Job:
    """One model, trained with one seed, and scored on the test split of one corpus. All values are JSON.

    `training_key` names the weights and `key` the scores; rows that are trained alike share them.
    `options` are for `TrainingConfig`, with this machine's paths; `recipe` is the same without any.
    `choice` holds the swept options' values. A job with a `source` is not trained, and its `seed` is None if
    it has only one.
    """

    model: str
    corpus: str
    seed: int | None
    key: str
    training_key: str
    options: Options
    recipe: Options
    train_paragraphs: int | None
    test: CorpusFile
    searches: dict[str, Search]
    cost: float
    parent: "Job | None" = None
    choice: Options = field(default_factory=dict)
    source: Source | None = None

    def ancestors(self) -> list["Job"]:
        """The jobs whose training this one inherits, nearest first."""
        return [] if self.parent is None else [self.parent, *self.parent.ancestors()]

    def __str__(self) -> str:
        details = ({} if self.seed is None else {"seed": self.seed}) | self.choice
        return ", ".join(
            [f"{self.model} on {self.corpus}", *(f"{key} {one}" for key, one in details.items())]
        )


def plan_jobs(
    experiment: Experiment, inputs: Inputs, models: Iterable[str], corpora: Iterable[str]
) -> list[Job]:
    """The jobs of these models on these corpora, less those that the config leaves out."""
    jobs = []
    for corpus, model in product(corpora, models):
        if experiment.runs_on(model, corpus):
            plan = _given_jobs if experiment.models[model].source else _trained_jobs
            jobs += plan(experiment, inputs, model, corpus)
    return jobs


def recorded_jobs(experiment: Experiment, folder: OutputFolder) -> list[Job]:
    """All jobs, with the inputs that the folder recorded, so that neither data nor weights are needed."""
    return plan_jobs(experiment, Inputs(None, folder, reads=False), experiment.models, experiment.corpora)


def check_names(jobs: Iterable[Job]) -> None:
    """Refuse a misspelt encoder or host before anything trains."""
    for job in jobs:
        for kind, names in (("encoder", registry.list_encoders()), ("host", registry.list_hosts())):
            if kind in job.options:
                check_choice(f"models.{job.model}: {kind}", job.options[kind], names)


def _check_inheritance(experiment: Experiment, model: str) -> None:
    """The encoder comes whole from the parent, so a row that names another would be mislabelled."""
    entry = origin = experiment.models[model]
    while origin.inherits:
        origin = experiment.models[origin.inherits]
    for name in ("encoder", "backbone"):
        own, inherited = entry.options.get(name), origin.options.get(name)
        if own is not None and own != inherited:
            raise OptionError(f"models.{model} inherits the {name} {inherited!r} but names {own!r}")


def _trained_jobs(experiment: Experiment, inputs: Inputs, model: str, corpus: str) -> list[Job]:
    sources = experiment.models[model].train_on or [corpus]
    return [
        _job(experiment, inputs, model, corpus, seed, sources, choice)
        for choice in choices(experiment, model, sources[0])
        for seed in experiment.seeds
    ]


def _job(
    experiment: Experiment,
    inputs: Inputs,
    model: str,
    corpus: str,
    seed: int,
    sources: Sequence[str],
    choice: Options,
) -> Job:
    """`model` trained on `sources` and tested on `corpus`."""
    entry, parent = experiment.models[model], None
    options: Options = training_options(experiment, model, sources, choice) | {"seed": seed}
    if origin := entry.inherits:
        inherited = experiment.models[origin].train_on or sources
        # A list that sweeps every row gives the parent the child's value. Any other choice is not made yet.
        swept = choices(experiment, origin, inherited[0])
        if not (same := [one for one in swept if all(choice.get(name) == one[name] for name in one)]):
            raise OptionError(f"models.{model} inherits from {origin}, which is swept; give that one value")
        parent = _job(experiment, inputs, origin, corpus, seed, inherited, same[0])
        _check_inheritance(experiment, model)
        options = merged(options, {"encoder": None, "backbone": None})
    several = ["checked later"] * len(sources)
    config = _config(options | {"train": several, "validation": several}, f"models.{model} on {corpus}")
    if config.patience and not (experiment.validates or choice):
        raise OptionError(f"models.{model}: patience counts validations, so the config needs validate = true")

    # Only what the config says counts, so that a new training option leaves every key as it was.
    deciding = config.recipe()
    recipe = {name: value for name, value in options.items() if name in deciding}
    for name in set(_STARTING_POINTS) & set(options):
        given = config.backbone if name == "backbone" else [options[name]]
        found = [inputs.model(experiment.backbones.get(item, item)) for item in given]
        paths = [path for path, _ in found]
        options[name], recipe[name] = paths if name == "backbone" else paths[0], [key for _, key in found]

    splits = {}
    for name, limit in zip(("train", "validation"), LIMITS, strict=True):
        if name == "train" or experiment.validates or choice:
            limited = zip(sources, getattr(config, limit) or [None] * len(sources), strict=True)
            files = [
                (source, file, size)
                for source, size in limited
                for file in experiment.corpora[source].files(name)
            ]
            splits[name] = [_split(inputs, source, file, name, size, options) for source, file, size in files]
            if len(getattr(config, limit)) > 1:
                options[limit] = [size for _, _, size in files]

    def each(name: str, part: str) -> object:
        values = [getattr(found, part) for found in splits[name]]
        return values if len(values) > 1 else values[0]

    options |= {name: each(name, "path") for name in splits}
    test, searches = _test(experiment, inputs, model, corpus), _searches(experiment, model)
    training_key = digest(
        [recipe, {name: each(name, "hash") for name in splits}, parent and parent.training_key]
    )
    size = sum(found.paragraphs or 0 for found in splits["train"]) or None
    return Job(
        model=model,
        corpus=corpus,
        seed=seed,
        key=_scores_key(training_key, test, searches),
        training_key=training_key,
        options=options,
        recipe=recipe,
        train_paragraphs=size,
        test=test,
        searches=searches,
        cost=entry.cost * (size or 1) * (config.epochs or 1),
        parent=parent,
        choice=choice,
    )


def _given_jobs(experiment: Experiment, inputs: Inputs, model: str, corpus: str) -> list[Job]:
    """The jobs of a saved model or a file of orders: one, unless its name has a place for the seed."""
    entry = experiment.models[model]
    kind, pattern = entry.source, entry.given(corpus)
    assert kind is not None and pattern is not None
    test, searches = _test(experiment, inputs, model, corpus), _searches(experiment, model)
    settings = entry.model_dump(include={"on_invalid", "answer_column"}, exclude_none=True)
    jobs = []
    for seed in [*experiment.seeds] if "{seed}" in pattern else [None]:
        name = pattern.replace("{corpus}", corpus).replace("{seed}", str(seed))
        content = inputs.orders(name, corpus, test) if kind == "orders" else inputs.checkpoint(name)
        identity = digest([kind, content, settings])
        job = Job(
            model=model,
            corpus=corpus,
            seed=seed,
            key=_scores_key(identity, test, searches),
            training_key=identity,
            options={"cpu": layered_options(experiment, model, corpus).get("cpu") is True},
            recipe={kind: Path(name).name, "hash": content, **settings},
            train_paragraphs=0,
            test=test,
            searches=searches,
            cost=_FIRST if kind == "orders" else 0,
            source=Source(kind, name, entry.on_invalid or "stop", entry.answer_column),
        )
        jobs.append(job)
    return jobs


def _scores_key(training_key: str, test: CorpusFile, searches: dict[str, Search]) -> str:
    return digest([training_key, test.hash, {key: asdict(search) for key, search in searches.items()}])


def _config(options: Options, where: str) -> TrainingConfig:
    try:
        return TrainingConfig(**{"train": "checked later", "output": "checked later", **options})
    except OptionError as error:
        raise OptionError(f"{where}: {error}") from None


def _split(
    inputs: Inputs, corpus: str, file: str, split: str, limit: int | None, options: Options
) -> CorpusFile:
    reading = {name: options[name] for name in ReadingOptions.__annotations__ if name in options}
    config = _config(reading | {"format": options.get("format")}, f"corpora.{corpus}")
    if len(config.columns) == 1:
        reading["columns"] = config.columns[0].split(",")
    return inputs.corpus(file, split, limit, config.format, reading)


def _test(experiment: Experiment, inputs: Inputs, model: str, corpus: str) -> CorpusFile:
    entry = experiment.corpora[corpus]
    limit = entry.test_limit or experiment.test_limit
    return _split(inputs, corpus, entry.test, "test", limit, layered_options(experiment, model, corpus))


def _searches(experiment: Experiment, model: str) -> dict[str, Search]:
    decoders = {key: experiment.decoder(key) for key in experiment.models[model].searches}
    if not decoders:
        raise OptionError(f"models.{model}: searches must name a decoder or more")
    return {key: Search(decoder.name, decoder.options) for key, decoder in decoders.items()}
