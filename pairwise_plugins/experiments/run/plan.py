"""From a config to jobs. A job is known by its options and the content of its inputs, never by a path."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pairwise_plugins import registry
from pairwise_plugins.data.records import ReadingOptions
from pairwise_plugins.errors import OptionError
from pairwise_plugins.experiments.config import Experiment, Spec, merged
from pairwise_plugins.experiments.run.folder import OutputFolder, digest
from pairwise_plugins.experiments.run.inputs import Inputs
from pairwise_plugins.experiments.run.options import LIMITS, choices, layered_options, training_options
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.training.config import TrainingConfig

_STARTING_POINTS = ("backbone", "init", "init_encoder")
# Orders are marked before anything trains, so that a fault in their file shows at once.
_FIRST = 1e18


@dataclass(frozen=True)
class Job:
    """One model, trained with one seed, and scored on the test split of one corpus. All values are JSON.

    `training_key` names the weights and `key` the scores; rows that are trained alike share them.
    `options` are for `TrainingConfig`, with this machine's paths; `recipe` is the same without any.
    `searches` are the decoders that the host itself runs, since only it can follow its own objective.
    `choice` holds the swept options' values. A job with a `source` is not trained: that names a saved `model`
    or a file of `orders`, and its `seed` is None if it has only one.
    """

    model: str
    corpus: str
    seed: int | None
    key: str
    training_key: str
    options: Spec
    recipe: Spec
    train_paragraphs: int | None
    test: Spec
    searches: dict[str, Spec]
    cost: float
    parent: "Job | None"
    choice: Spec = field(default_factory=dict)
    source: Spec = field(default_factory=dict)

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
    wanted = list(models)
    return [
        job
        for corpus in corpora
        for model in wanted
        if experiment.runs_on(model, corpus)
        for job in (_given_jobs if experiment.source(model) else _trained_jobs)(
            experiment, inputs, model, corpus
        )
    ]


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
    entry = origin = experiment.model(model)
    while "inherits" in origin:
        origin = experiment.model(origin["inherits"])
    for name in ("encoder", "backbone"):
        if name in entry and entry[name] != origin.get(name):
            raise OptionError(
                f"models.{model} inherits the {name} {origin.get(name)!r} but names {entry[name]!r}"
            )


def _trained_jobs(experiment: Experiment, inputs: Inputs, model: str, corpus: str) -> list[Job]:
    sources = experiment.model(model).get("train_on", [corpus])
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
    choice: Spec,
) -> Job:
    """`model` trained on `sources` and tested on `corpus`."""
    entry, parent = experiment.model(model), None
    options: Spec = training_options(experiment, model, sources, choice) | {"seed": seed}
    if origin := entry.get("inherits"):
        inherited = experiment.model(origin).get("train_on", sources)
        # A list that sweeps every row gives the parent the child's value. Any other choice is not made yet.
        swept = choices(experiment, origin, inherited[0])
        if not (same := [one for one in swept if all(choice.get(name) == one[name] for name in one)]):
            raise OptionError(f"models.{model} inherits from {origin}, which is swept; give that one value")
        parent = _job(experiment, inputs, origin, corpus, seed, inherited, same[0])
        _check_inheritance(experiment, model)
        options = merged(options, {"encoder": None, "backbone": None})
    several = ["checked later"] * len(sources)
    config = _config(options | {"train": several, "validation": several}, f"models.{model} on {corpus}")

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
        if name == "train" or experiment.validate or choice:
            limited = zip(sources, getattr(config, limit) or [None] * len(sources), strict=True)
            splits[name] = [
                _split(experiment, inputs, source, name, size, options) for source, size in limited
            ]

    def each(name: str, part: str) -> object:
        values = [found[part] for found in splits[name]]
        return values if len(values) > 1 else values[0]

    options |= {name: each(name, "path") for name in splits}
    test, searches = _test(experiment, inputs, model, corpus), _searches(experiment, model)
    training_key = digest(
        [recipe, {name: each(name, "hash") for name in splits}, parent and parent.training_key]
    )
    size = sum(found["paragraphs"] or 0 for found in splits["train"]) or None
    return Job(
        *(model, corpus, seed, digest([training_key, test["hash"], searches]), training_key),
        *(options, recipe, size, test, searches),
        cost=entry.get("cost", 1) * (size or 1) * (config.epochs or 1),
        parent=parent,
        choice=choice,
    )


def _given_jobs(experiment: Experiment, inputs: Inputs, model: str, corpus: str) -> list[Job]:
    """The jobs of a saved model or a file of orders: one, unless its name has a place for the seed."""
    entry, kind = experiment.model(model), str(experiment.source(model))
    pattern = (entry[kind][corpus] if isinstance(entry[kind], dict) else entry[kind]).replace(
        "{corpus}", corpus
    )
    test, searches = _test(experiment, inputs, model, corpus), _searches(experiment, model)
    settings: Spec = {name: entry[name] for name in ("on_invalid", "answer_column") if name in entry}
    options = {"cpu": layered_options(experiment, model, corpus).get("cpu") is True}
    jobs = []
    for seed in [*experiment.seeds] if "{seed}" in pattern else [None]:
        name = pattern.replace("{seed}", str(seed))
        content = inputs.orders(name, corpus, test) if kind == "orders" else inputs.checkpoint(name)
        identity = digest([kind, content, settings])
        recipe: Spec = {kind: Path(name).name, "hash": content, **settings}
        key, cost = digest([identity, test["hash"], searches]), _FIRST if kind == "orders" else 0
        about = (model, corpus, seed, key, identity, options, recipe)
        jobs.append(Job(*about, 0, test, searches, cost, parent=None, source={kind: name, **settings}))
    return jobs


def _config(options: Spec, where: str) -> TrainingConfig:
    try:
        return TrainingConfig(**{"train": "checked later", "output": "checked later", **options})
    except OptionError as error:
        raise OptionError(f"{where}: {error}") from None


def _split(
    experiment: Experiment, inputs: Inputs, corpus: str, split: str, limit: int | None, options: Spec
) -> Spec:
    reading = {name: options[name] for name in ReadingOptions.__annotations__ if name in options}
    config = _config(reading | {"format": options.get("format")}, f"corpora.{corpus}")
    if len(config.columns) == 1:
        reading["columns"] = config.columns[0].split(",")
    file = experiment.corpora[corpus].get(split, f"{corpus}/{split}.jsonl.gz")
    return inputs.corpus(file, split, limit, config.format, reading)


def _test(experiment: Experiment, inputs: Inputs, model: str, corpus: str) -> Spec:
    limit = experiment.corpora[corpus].get("test_limit", experiment.test_limit)
    return _split(experiment, inputs, corpus, "test", limit, layered_options(experiment, model, corpus))


def _searches(experiment: Experiment, model: str) -> dict[str, Spec]:
    if not (keys := experiment.model(model).get("searches", ["auto"])):
        raise OptionError(f"models.{model}: searches must name a decoder or more")
    return {key: {part: experiment.decoder(key)[part] for part in ("name", "options")} for key in keys}
