"""From a config to jobs. A job is known by its options and the content of its inputs, never by a path."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pairwise_plugins import registry
from pairwise_plugins.checkpoints.format import file_sha256
from pairwise_plugins.data.batches import fingerprint
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.data.records import ReadingOptions
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.experiments.config import MODEL_KEYS, Experiment, Spec, merged
from pairwise_plugins.experiments.run.folder import OutputFolder, digest
from pairwise_plugins.experiments.run.synthetic import TINY_BACKBONES
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.training.config import TrainingConfig

_STARTING_POINTS = ("backbone", "init", "init_encoder")
_UNREAD: Spec = {"hash": None, "paragraphs": None}


@dataclass(frozen=True)
class Job:
    """One model, trained on one corpus with one seed, and scored on its test split. All values are JSON.

    `training_key` names the weights and `key` the scores; rows that are trained alike share them.
    `options` are for `TrainingConfig`, with this machine's paths; `recipe` is the same without any.
    `searches` are the decoders that the host itself runs, since only it can follow its own objective.
    """

    model: str
    corpus: str
    seed: int
    key: str
    training_key: str
    options: Spec
    recipe: Spec
    train_paragraphs: int | None
    test: Spec
    searches: dict[str, Spec]
    cost: float
    parent: "Job | None"

    def ancestors(self) -> list["Job"]:
        """The jobs whose training this one inherits, nearest first."""
        return [] if self.parent is None else [self.parent, *self.parent.ancestors()]

    def __str__(self) -> str:
        return f"{self.model} on {self.corpus}, seed {self.seed}"


class Inputs:
    """Hashes of corpora and model folders: from disk if it `reads`, else from the output's record."""

    def __init__(self, data_dir: Path | None, output: OutputFolder, *, reads: bool) -> None:
        self._data_dir, self._reads = data_dir, reads
        self._folders = {name: output.root / "synthetic" / name for name in TINY_BACKBONES}
        self.known: dict[str, Spec] = {} if reads else output.read_run()["inputs"]

    def corpus(self, name: str, split: str, limit: Any, format: str | None, reading: Spec) -> Spec:
        """The `path`, `hash` and number of `paragraphs` of the first `limit` paragraphs of a file."""
        path = ((self._data_dir or Path()) / Path(name).expanduser()).absolute()
        key = f"corpus {name} {limit} {format}" + (f" {digest(reading)}" if reading else "")
        if self._reads and key not in self.known:
            if not path.exists():
                raise InputError(f"{path} does not exist; pass --data-dir with a folder that holds {name}")
            read = load_corpus(path, split=split, limit=limit, format=format, **reading)
            kept = [paragraph for paragraph in read if len(paragraph) > (split != "test")]
            if not kept:
                raise InputError(f"{path} has no paragraph to use")
            parses = [paragraph.parses for paragraph in kept]
            content = digest([fingerprint(kept), parses]) if any(parses) else fingerprint(kept)
            self.known[key] = {"hash": content, "paragraphs": len(kept)}
        how = {"limit": limit, "format": format, **reading}
        return {"path": str(path), "reading": how, **self.known.get(key, _UNREAD)}

    def model(self, name: str) -> tuple[str, str]:
        """Where a backbone or saved model is, and its identity: a hub id, or the hash of a folder."""
        folder, key = self._folders.get(name, Path(name).expanduser()), f"model {name}"
        if self._reads and key not in self.known:
            self.known[key] = {"hash": _folder_hash(folder) if folder.is_dir() else None}
        content = self.known.get(key, _UNREAD)["hash"]
        return (str(folder.absolute()), f"folder {content}") if content else (name, name)


def _folder_hash(folder: Path) -> str:
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = (name for name in names if not any(part.startswith(".") for part in name.parts))
    return digest({name.as_posix(): file_sha256(folder / name) for name in visible})


def plan_jobs(
    experiment: Experiment, inputs: Inputs, models: Iterable[str], corpora: Iterable[str]
) -> list[Job]:
    """The jobs of these models on these corpora, less those that the config leaves out."""
    wanted = list(models)
    return [
        _job(experiment, inputs, model, corpus, seed)
        for corpus in corpora
        for model in wanted
        if experiment.runs_on(model, corpus)
        for seed in experiment.seeds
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


def _job(experiment: Experiment, inputs: Inputs, model: str, corpus: str, seed: int) -> Job:
    entry, source = experiment.model(model), experiment.corpora[corpus]
    own = {key: value for key, value in entry.items() if key not in MODEL_KEYS}
    options = experiment.training
    for layer in (source.get("training", {}), own, entry.get("on", {}).get(corpus, {}), experiment.overrides):
        options = merged(options, layer)
    options["seed"] = seed
    parent = _job(experiment, inputs, entry["inherits"], corpus, seed) if "inherits" in entry else None
    if parent is not None:
        _check_inheritance(experiment, model)
        options = merged(options, {"encoder": None, "backbone": None})
    try:
        config = TrainingConfig(train="checked later", output="checked later", **options)
    except OptionError as error:
        raise OptionError(f"models.{model} on {corpus}: {error}") from None

    # Only what the config says counts, so that a new training option leaves every key as it was.
    deciding = config.recipe()
    recipe = {name: value for name, value in options.items() if name in deciding}
    for name in set(_STARTING_POINTS) & set(options):
        given = config.backbone if name == "backbone" else [options[name]]
        found = [inputs.model(experiment.backbones.get(item, item)) for item in given]
        paths = [path for path, _ in found]
        options[name], recipe[name] = paths if name == "backbone" else paths[0], [key for _, key in found]

    reading = {name: options[name] for name in ReadingOptions.__annotations__ if name in options}
    if len(config.columns) == 1:
        reading["columns"] = config.columns[0].split(",")

    def split(name: str, limit: int | None) -> Spec:
        file = source.get(name, f"{corpus}/{name}.jsonl.gz")
        return inputs.corpus(file, name, limit, config.format, reading)

    splits = {"train": split("train", next(iter(config.train_limit), None))}
    if experiment.validate:
        splits["validation"] = split("validation", next(iter(config.validation_limit), None))
    options |= {name: found["path"] for name, found in splits.items()}
    test = split("test", source.get("test_limit", experiment.test_limit))
    searches = {
        key: {part: experiment.decoder(key)[part] for part in ("name", "options")}
        for key in entry.get("searches", ["auto"])
    }
    if not searches:
        raise OptionError(f"models.{model}: searches must name a decoder or more")
    hashes = {name: found["hash"] for name, found in splits.items()}
    training_key = digest([recipe, hashes, parent and parent.training_key])
    size = splits["train"]["paragraphs"]
    return Job(
        *(model, corpus, seed, digest([training_key, test["hash"], searches]), training_key),
        *(options, recipe, size, test, searches),
        cost=entry.get("cost", 1) * (size or 1) * (config.epochs or 1),
        parent=parent,
    )
