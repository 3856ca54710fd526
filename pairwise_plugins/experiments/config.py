"""Experiments as config files: reading them, extending one another, and overriding from the command line."""

import copy
import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pairwise_plugins.errors import OptionError, first_line
from pairwise_plugins.registry import list_decoders
from pairwise_plugins.support.options import check_choice, check_known
from pairwise_plugins.support.schema import Limits, check_entry
from pairwise_plugins.training.config import TrainingConfig

Spec = dict[str, Any]
Count = Annotated[int, Limits(ge=1)]
CONFIGS = Path(__file__).parent / "configs"
SCALES = ("smoke", "small", "paper")

# The runner fills these in for each job.
_RESERVED = {"train", "validation", "output", "data_dir", "resume", "overwrite"}
TRAINING_OPTIONS = {option.name for option in fields(TrainingConfig)} - _RESERVED
#: What a model's entry may hold besides training options.
MODEL_KEYS: Spec = {
    **dict.fromkeys(("label", "like", "inherits", "answer_column"), str),
    **dict.fromkeys(("corpora", "tables", "searches", "train_on"), list[str]),
    **dict.fromkeys(("model", "orders"), object),  # a name, or a table of names by corpus
    "on_invalid": Literal["stop", "wrong", "repair"],
    "on": dict[str, Spec],
    "sweep": dict,
    "cost": float,
}
#: A row with one of these keys is not trained.
SOURCES = ("model", "orders")
_CORPUS_KEYS: Spec = {
    **dict.fromkeys(("label", "train", "validation", "test"), str),
    "models": list[str],
    "published_sizes": Annotated[list[int], Limits(min_length=2, max_length=2)],
    "training": dict,
    "test_limit": Count,
    "test_only": bool,
}
_DECODER_KEYS: Spec = {
    "name": str,
    "label": str,
    "suffix": str,
    "options": dict,
    "numbering": Literal["presented", "gold"],
}
# Keys become file names, and a slash joins a model to a decoder.
_KEY = re.compile(r"\w[\w-]*", re.ASCII)


class Row(NamedTuple):
    """A model under a decoder, written `model/decoder`, or `model` for its own search."""

    model: str
    decoder: str

    @classmethod
    def parse(cls, text: str) -> "Row":
        """Read that notation."""
        model, _, decoder = text.partition("/")
        return cls(model, decoder or "auto")

    def __str__(self) -> str:
        return f"{self.model}/{self.decoder}"


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """A config with everything that it extends merged in; docs/reproducing.md describes the keys."""

    name: str
    summary: str = ""
    departures: list[str] = field(default_factory=list)
    seeds: list[Annotated[int, Limits(ge=0)]] = field(default_factory=lambda: [0])
    skip: list[str] = field(default_factory=list)
    synthetic: bool = False
    validate: bool = False
    test_limit: Count | None = None
    score_batch_size: Count = 256
    training: Spec = field(default_factory=dict)
    overrides: Spec = field(default_factory=dict)
    backbones: dict[str, str] = field(default_factory=dict)
    corpora: dict[str, Spec] = field(default_factory=dict)
    models: dict[str, Spec] = field(default_factory=dict)
    decoders: dict[str, Spec] = field(default_factory=dict)
    tables: dict[str, Spec] = field(default_factory=dict)
    figures: dict[str, Spec] = field(default_factory=dict)
    claims: dict[str, Spec] = field(default_factory=dict)

    def model(self, key: str, _seen: tuple[str, ...] = ()) -> Spec:
        """A model's entry, on top of the entry that it is `like`."""
        check_choice("a model", key, self.models)
        if key in _seen:
            raise OptionError(f"the model {key!r} is like itself")
        entry = self.models[key]
        base = self.model(entry["like"], (*_seen, key)) if "like" in entry else {}
        return merged({**base, "label": key, "tables": []}, entry)

    def decoder(self, key: str) -> Spec:
        """A decoder's entry in full. A key without one is a name in the registry."""
        entry = self.decoders.get(key, {})
        label = entry.get("label", key)
        suffix = "" if key == "auto" else f", {label}"
        defaults = {"name": key, "options": {}, "numbering": "presented", "label": label, "suffix": suffix}
        return defaults | entry

    def rows(self, table: str) -> list[Row]:
        """A table's rows. `*` stands for every model that the table does not name."""
        spec = self.tables[table]
        entries = list(spec.get("rows", []))
        entries += [key for key, model in self.models.items() if table in model.get("tables", [])]
        named = {Row.parse(entry).model for entry in entries}
        rows = []
        for entry in entries:
            for name in [key for key in self.models if key not in named] if entry == "*" else [entry]:
                decoders = spec.get("decoders", ["auto"])
                rows += [Row.parse(name)] if "/" in name else [Row(name, key) for key in decoders]
        return list(dict.fromkeys(rows))

    def check_row(self, text: object, where: str) -> None:
        """Refuse a row whose model or decoder is unknown."""
        row = Row.parse(str(text))
        check_choice(f"{where}: a model", row.model, self.models)
        check_choice(f"{where}: a decoder", row.decoder, dict.fromkeys([*self.decoders, *list_decoders()]))

    def source(self, model: str) -> str | None:
        """Which of `SOURCES` a row has, if it is not to be trained."""
        return next((key for key in SOURCES if key in self.model(model)), None)

    def runs_on(self, model: str, corpus: str) -> bool:
        """Whether this model is to be tested on this corpus."""
        entry, source = self.model(model), self.source(model)
        if self.corpora[corpus].get("test_only") and not source and "train_on" not in entry:
            return False
        if source and isinstance(entry[source], dict) and corpus not in entry[source]:
            return False
        if "corpora" in entry:
            return model not in self.skip and corpus in entry["corpora"]
        return model not in self.skip and model in self.corpora[corpus].get("models", self.models)


_SETTINGS: Spec = {setting.name: setting.type for setting in fields(Experiment)}


def shipped_configs() -> list[str]:
    """The names of the experiments that come with the package."""
    return sorted(path.stem for path in CONFIGS.glob("*.toml"))


def load_experiment(source: str, settings: Mapping[str, Any] | None = None) -> Experiment:
    """Read a shipped config or a TOML file. `settings` map dotted keys, or training options, to values."""
    content = _read(_locate(source, Path()), (), [])
    for key, value in (settings or {}).items():
        parts = key.split(".")
        if parts[0] in TRAINING_OPTIONS:
            parts.insert(0, "overrides")
        check_known(parts[:1], {*_SETTINGS, *TRAINING_OPTIONS}, "--set")
        for part in reversed(parts[1:]):
            value = {part: value}
        # An override's null is kept until each job's own options are known.
        content = merged(content, {parts[0]: value}, keep_nulls=parts[0] == "overrides")
    return checked_experiment(content, source)


def config_files(source: str) -> list[Path]:
    """The files that `load_experiment` reads: the config, and all that it extends."""
    files: list[Path] = []
    _read(_locate(source, Path()), (), files)
    return files


def merged(base: Mapping[str, Any], changes: Mapping[str, Any], *, keep_nulls: bool = False) -> Spec:
    """`base` with `changes` applied: tables merge, None removes, and anything else replaces."""
    result = copy.deepcopy(dict(base))
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(result.get(key), dict):
            result[key] = merged(result[key], value, keep_nulls=keep_nulls)
        elif value is None and not keep_nulls:
            result.pop(key, None)
        else:
            result[key] = copy.deepcopy(value)
    return result


def _locate(source: str, folder: Path) -> Path:
    path = folder / Path(source).expanduser()
    for candidate in (path, CONFIGS / f"{source}.toml", CONFIGS / "parts" / f"{source}.toml"):
        if candidate.is_file():
            return candidate
    raise OptionError(f"{source} is neither a config file nor one of {', '.join(shipped_configs())}")


def _read(path: Path, extenders: tuple[Path, ...], files: list[Path]) -> Spec:
    """A config on top of those that it extends. Each file that is read is added to `files`."""
    files.append(path)
    if path.resolve() in extenders:
        raise OptionError(f"{path} extends itself")
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        json.dumps(content, allow_nan=False)  # TOML's dates and infinities have no place in a record
    except (ValueError, TypeError) as error:
        raise OptionError(f"{path}: {first_line(error)}") from error
    if isinstance(content.get("extends"), str):
        content["extends"] = [content["extends"]]
    check_entry(content, _SETTINGS | {"extends": list[str], "replace": list[Literal[*_SETTINGS]]}, str(path))  # type: ignore[valid-type]
    base: Spec = {}
    for parent in content.pop("extends", []):
        base = merged(base, _read(_locate(parent, path.parent), (*extenders, path.resolve()), files))
    for section in content.pop("replace", []):
        base.pop(section, None)
    return merged({**base, "name": path.stem}, content)


def checked_experiment(content: Spec, source: str) -> Experiment:
    """The experiment in `content`, if its settings, corpora, models and decoders make sense."""
    content = merged({}, content)
    check_entry(content, _SETTINGS, source, ("name", "corpora", "models"))
    experiment = Experiment(**content)
    try:
        _check(experiment)
    except OptionError as error:
        raise OptionError(f"{source}: {error}") from None
    return experiment


def _check(experiment: Experiment) -> None:
    options = dict.fromkeys(TRAINING_OPTIONS, object)
    for section in ("corpora", "models", "decoders", "tables", "figures", "claims"):
        for key in getattr(experiment, section):
            if not _KEY.fullmatch(key):
                raise OptionError(f"{section}: the key {key!r} may hold only letters, digits, - and _")
    if not experiment.seeds or len(set(experiment.seeds)) < len(experiment.seeds):
        raise OptionError("seeds must list one seed or more, each once")
    option_tables = {"training": experiment.training, "--set": experiment.overrides}
    for key, corpus in experiment.corpora.items():
        check_entry(corpus, _CORPUS_KEYS, f"corpora.{key}")
        option_tables[f"corpora.{key}.training"] = corpus.get("training", {})
        for name in [*corpus.get("models", []), *experiment.skip]:
            check_choice("a model", name, experiment.models)
    for key, model in experiment.models.items():
        check_entry(model, options | MODEL_KEYS, f"models.{key}")
        for name in [*model.get("corpora", []), *model.get("on", {}), *model.get("train_on", [])]:
            check_choice(f"models.{key}: a corpus", name, experiment.corpora)
        for name in model.get("searches", []):
            experiment.check_row(f"{key}/{name}", f"models.{key}: searches")
        for name in model.get("tables", []):
            check_choice(f"models.{key}: a table", name, experiment.tables)
        check_known(model.get("sweep", {}), TRAINING_OPTIONS - {"seed"}, f"models.{key}: sweep")
        option_tables |= {f"models.{key}.on.{name}": table for name, table in model.get("on", {}).items()}
    for where, table in option_tables.items():
        check_entry(table, options, where)
    for where, table in (option_tables | experiment.models).items():
        if "seed" in table:
            raise OptionError(f"{where}: the runner sets the seed; list yours as seeds = [...]")
    for key in experiment.models:
        chain = [key]
        while parent := experiment.model(chain[-1]).get("inherits"):
            if parent in chain:
                raise OptionError(f"the model {parent!r} inherits from itself")
            chain.append(parent)
        _check_origin(experiment, key)
    for key, decoder in experiment.decoders.items():
        check_entry(decoder, _DECODER_KEYS, f"decoders.{key}")


def _check_origin(experiment: Experiment, key: str) -> None:
    """Refuse a row that says in two ways where its answers come from."""
    entry, source, where = experiment.model(key), experiment.source(key), f"models.{key}"
    allowed = {"label", "like", "corpora", "tables", "cost", source}
    allowed |= {"on_invalid", "answer_column"} if source == "orders" else {"searches", "cpu"}
    if source and (others := sorted(entry.keys() - allowed)):
        advice = "; to train from a saved model, use init" * (source == "model")
        raise OptionError(f"{where} has {source}, so it is not trained and takes no {others[0]}{advice}")
    if source is None and (others := sorted(entry.keys() & {"on_invalid", "answer_column"})):
        raise OptionError(f"{where}: {others[0]} is for a row of orders")
    if source and not (isinstance(entry[source], str) and entry[source]):
        check_entry(entry[source], dict.fromkeys(experiment.corpora, str), f"{where}.{source}")
    if "inherits" in entry and experiment.source(entry["inherits"]):
        raise OptionError(f"{where} inherits from a row that is not trained here; use init_encoder")
    if (corpora := entry.get("train_on")) is not None and not 0 < len(set(corpora)) == len(corpora):
        raise OptionError(f"{where}: train_on must list one corpus or more, each once")
    if barred := [name for name in corpora or () if experiment.corpora[name].get("test_only")]:
        raise OptionError(f"{where} trains on {barred[0]}, which is for testing only")
