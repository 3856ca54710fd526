"""Experiments as config files: reading them, extending one another, and overriding from the command line."""

import copy
import json
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import Field, NonNegativeInt

from pairwise_plugins.errors import OptionError, first_line
from pairwise_plugins.experiments.entries import (
    ClaimConfig,
    CorpusConfig,
    Count,
    DecoderConfig,
    FigureConfig,
    ModelConfig,
    Options,
    System,
    TableConfig,
)
from pairwise_plugins.experiments.overrides import overridden_settings
from pairwise_plugins.registry import list_decoders
from pairwise_plugins.support.options import check_choice, check_known
from pairwise_plugins.support.settings import Settings
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.training.config import TrainingConfig

CONFIGS = Path(__file__).parent / "configs"

# The runner fills these in for each job.
_RESERVED = {"train", "validation", "output", "data_dir", "resume", "overwrite", "push_to_hub", "hub_private"}
TRAINING_OPTIONS = TrainingConfig.model_fields.keys() - _RESERVED
# Keys become file names, and a slash joins a model to a decoder.
_KEY = re.compile(r"\w[\w-]*", re.ASCII)
_Entry = TypeVar("_Entry", bound=Settings)


class _Common(Settings):
    """The keys outside the sections."""

    name: str = ""
    summary: str = ""
    departures: list[str] = []
    seeds: list[NonNegativeInt] = [0]
    skip: list[str] = []
    synthetic: bool = False
    validates: bool = Field(default=False, alias="validate")  # pydantic has a method of that name
    test_limit: Count | None = None
    score_batch_size: Count = 256
    training: Options = {}
    overrides: Options = {}
    backbones: dict[str, str] = {}


class _Content(_Common):
    """A config, or a part of one. The entries of its sections are checked once all files are merged."""

    corpora: dict[str, Options] = {}
    models: dict[str, Options] = {}
    decoders: dict[str, Options] = {}
    tables: dict[str, Options] = {}
    figures: dict[str, Options] = {}
    claims: dict[str, Options] = {}


_KEYS = tuple(field.alias or name for name, field in _Content.model_fields.items())


class _File(_Content):
    extends: list[str] = []
    replace: list[Literal[*_KEYS]] = []  # type: ignore[valid-type]
    keep: dict[Literal["tables", "figures", "claims"], list[str]] = {}


class _Merged(_Content):
    name: str
    corpora: dict[str, Options]
    models: dict[str, Options]


class Experiment(_Common):
    """A config with everything that it extends merged in; docs/reproducing.md describes the keys.

    `content` is that config as it was given, and `overridden` what `overridden_settings` says of it.
    """

    corpora: dict[str, CorpusConfig]
    models: dict[str, ModelConfig]
    decoders: dict[str, DecoderConfig]
    tables: dict[str, TableConfig]
    figures: dict[str, FigureConfig]
    claims: dict[str, ClaimConfig]
    content: Options
    overridden: dict[str, str] | None

    def decoder(self, key: str) -> DecoderConfig:
        """A decoder's entry. A key without one is a name in the registry."""
        return self.decoders.get(key) or DecoderConfig(**_decoder_defaults(key, {}))

    def systems(self, table: str) -> list[System]:
        """A table's rows. `*` stands for every model that the table does not name."""
        rows = [
            *self.tables[table].rows,
            *(key for key, model in self.models.items() if table in model.tables),
        ]
        named = {System.parse(row).model for row in rows}
        systems = []
        for row in rows:
            if "/" in row:
                systems.append(System.parse(row))
                continue
            models = [key for key in self.models if key not in named] if row == "*" else [row]
            systems += [System(model, decoder) for model in models for decoder in self.tables[table].decoders]
        return list(dict.fromkeys(systems))

    def check_system(self, row: str, where: str) -> None:
        """Refuse a row whose model or decoder is unknown."""
        model, decoder = System.parse(row)
        check_choice(f"{where}: a model", model, self.models)
        check_choice(f"{where}: a decoder", decoder, dict.fromkeys([*self.decoders, *list_decoders()]))

    def runs_on(self, model: str, corpus: str) -> bool:
        """Whether this model is to be tested on this corpus."""
        entry, data = self.models[model], self.corpora[corpus]
        if model in self.skip or (entry.source and entry.given(corpus) is None):
            return False
        if data.test_only and not entry.source and entry.train_on is None:
            return False
        if entry.corpora is not None:
            return corpus in entry.corpora
        return data.models is None or model in data.models


def shipped_configs() -> list[str]:
    """The names of the experiments that come with the package."""
    return sorted(path.stem for path in CONFIGS.glob("*.toml"))


def load_experiment(source: str, settings: Mapping[str, Any] | None = None) -> Experiment:
    """Read a shipped config or a TOML file. `settings` map dotted keys, or training options, to values."""
    path = _locate(source, Path())
    content = in_files = _read(path, (), [])
    for key, value in (settings or {}).items():
        parts = key.split(".")
        if parts[0] in TRAINING_OPTIONS:
            parts.insert(0, "overrides")
        check_known(parts[:1], {*_KEYS, *TRAINING_OPTIONS}, spell("settings"))
        for part in reversed(parts[1:]):
            value = {part: value}
        # An override's null is kept until each job's own options are known.
        content = merged(content, {parts[0]: value}, keep_nulls=parts[0] == "overrides")
    _Content.parse(content, source)
    shipped = _read(path, (), [], shipped_only=True)
    overridden = overridden_settings(shipped, in_files) if shipped else {}
    return checked_experiment(content, source, overridden | overridden_settings(in_files, content))


def config_files(source: str) -> list[Path]:
    """The files that `load_experiment` reads: the config, and all that it extends."""
    files: list[Path] = []
    _read(_locate(source, Path()), (), files)
    return files


def merged(base: Mapping[str, Any], changes: Mapping[str, Any], *, keep_nulls: bool = False) -> Options:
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


def _read(
    path: Path, extenders: tuple[Path, ...], files: list[Path], *, shipped_only: bool = False
) -> Options:
    """A config on top of those that it extends. Each file that is read is added to `files`.

    With `shipped_only`, the user's own files count only for the shipped ones that they extend.
    """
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
    _File.parse(content, str(path))
    base: Options = {}
    for parent in content.pop("extends", []):
        inherited = _read(
            _locate(parent, path.parent), (*extenders, path.resolve()), files, shipped_only=shipped_only
        )
        base = merged(base, inherited)
    for section in content.pop("replace", []):
        base.pop(section, None)
    if shipped_only and not path.resolve().is_relative_to(CONFIGS.resolve()):
        return base
    for section, keys in content.pop("keep", {}).items():
        entries = base.get(section, {})
        check_known(keys, entries, f"{path}: keep.{section}")
        base[section] = {key: entries[key] for key in keys}
    return merged({**base, "name": path.stem}, content)


def checked_experiment(content: Options, source: str, overridden: dict[str, str] | None) -> Experiment:
    """The experiment in `content`, if its settings and entries make sense."""
    content = merged({}, content)
    _Merged.parse(content, source)
    try:
        experiment = Experiment(**content | _sections(content), content=content, overridden=overridden)
        _check(experiment)
    except OptionError as error:
        raise OptionError(f"{source}: {error}") from None
    return experiment


def _sections(content: Options) -> dict[str, Any]:
    """Each section's entries, with the defaults that depend on their keys or on other sections."""

    def parse(
        section: str, kind: type[_Entry], complete: Callable[[str, Options], Options]
    ) -> dict[str, _Entry]:
        entries = {}
        for key, entry in content.get(section, {}).items():
            if not _KEY.fullmatch(key):
                raise OptionError(f"{section}: the key {key!r} may hold only letters, digits, - and _")
            entries[key] = kind.parse(complete(key, entry), f"{section}.{key}")
        return entries

    table = {"kind": "metrics", "metrics": ["accuracy", "tau", "pmr"], "corpora": list(content["corpora"])}
    return {
        "corpora": parse("corpora", CorpusConfig, _corpus_defaults),
        "models": parse("models", ModelConfig, lambda key, _: _model_with_its_like(content["models"], key)),
        "decoders": parse("decoders", DecoderConfig, _decoder_defaults),
        "tables": parse("tables", TableConfig, lambda key, entry: {"title": key, **table, **entry}),
        "figures": parse("figures", FigureConfig, lambda _, entry: entry),
        "claims": parse("claims", ClaimConfig, lambda _, entry: entry),
    }


def _corpus_defaults(key: str, entry: Options) -> Options:
    files = {split: f"{key}/{split}.jsonl.gz" for split in ("train", "validation", "test")}
    return {"label": key, **files, **entry}


def _decoder_defaults(key: str, entry: Options) -> Options:
    label = entry.get("label", key)
    suffix = "" if key == "auto" else f", {label}"
    return {"name": key, "options": {}, "numbering": "presented", "label": label, "suffix": suffix, **entry}


def _model_with_its_like(models: dict[str, Options], key: str, seen: tuple[str, ...] = ()) -> Options:
    check_choice("a model", key, models)
    if key in seen:
        raise OptionError(f"the model {key!r} is like itself")
    like = models[key].get("like")
    base = _model_with_its_like(models, like, (*seen, key)) if isinstance(like, str) else {}
    return merged({**base, "label": key, "tables": [], "optional": False}, models[key])


def _check(experiment: Experiment) -> None:
    if not experiment.seeds or len(set(experiment.seeds)) < len(experiment.seeds):
        raise OptionError("seeds must list one seed or more, each once")
    _check_training_options(experiment.training, "training")
    _check_training_options(experiment.overrides, spell("settings"))
    for key, corpus in experiment.corpora.items():
        _check_training_options(corpus.training, f"corpora.{key}.training")
        for name in [*(corpus.models or ()), *experiment.skip]:
            check_choice("a model", name, experiment.models)
    for key in experiment.models:
        _check_model(experiment, key)
        _check_origin(experiment, key)


def _check_training_options(options: Options, where: str, other_keys: Iterable[str] = ()) -> None:
    check_known(options, {*TRAINING_OPTIONS, *other_keys}, where)
    if "seed" in options:
        raise OptionError(f"{where}: the runner sets the seed; list yours as seeds = [...]")


def _check_model(experiment: Experiment, key: str) -> None:
    model, where = experiment.models[key], f"models.{key}"
    _check_training_options(model.options, where, ModelConfig.model_fields)
    for name in [*(model.corpora or ()), *model.on, *(model.train_on or ())]:
        check_choice(f"{where}: a corpus", name, experiment.corpora)
    for name, options in model.on.items():
        _check_training_options(options, f"{where}.on.{name}")
    for name in model.searches:
        experiment.check_system(f"{key}/{name}", f"{where}: searches")
    for name in model.tables:
        check_choice(f"{where}: a table", name, experiment.tables)
    check_known(model.sweep, TRAINING_OPTIONS - {"seed"}, f"{where}: sweep")
    chain = [key]
    while parent := experiment.models[chain[-1]].inherits:
        check_choice("a model", parent, experiment.models)
        if parent in chain:
            raise OptionError(f"the model {parent!r} inherits from itself")
        chain.append(parent)


def _check_origin(experiment: Experiment, key: str) -> None:
    """Refuse a row that says in two ways where its answers come from."""
    entry, where = experiment.models[key], f"models.{key}"
    if source := entry.source:
        allowed = {"label", "like", "corpora", "tables", "cost", "optional", source}
        allowed |= {"on_invalid", "answer_column"} if source == "orders" else {"searches", "cpu"}
        if others := sorted(entry.model_fields_set - allowed):
            advice = "; to train from a saved model, use init" if source == "model" else ""
            raise OptionError(f"{where} has {source}, so it is not trained and takes no {others[0]}{advice}")
        names = entry.model or entry.orders
        if not names:
            raise OptionError(f"{where}: {source} is empty")
        if isinstance(names, dict):
            check_known(names, experiment.corpora, f"{where}.{source}")
    elif others := sorted(entry.model_fields_set & {"on_invalid", "answer_column"}):
        raise OptionError(f"{where}: {others[0]} is for a row of orders")
    if entry.inherits and experiment.models[entry.inherits].source:
        raise OptionError(f"{where} inherits from a row that is not trained here; use init_encoder")
    if (corpora := entry.train_on) is not None and not 0 < len(set(corpora)) == len(corpora):
        raise OptionError(f"{where}: train_on must list one corpus or more, each once")
    if barred := [name for name in corpora or () if experiment.corpora[name].test_only]:
        raise OptionError(f"{where} trains on {barred[0]}, which is for testing only")
