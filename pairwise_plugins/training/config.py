"""Every training option, once: the flags, the config file's keys and the checks all come from here."""

import json
import os
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cache, partial
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, Literal

from pairwise_plugins.data.records import ON_ERROR, ReadingOptions
from pairwise_plugins.errors import OptionError, first_line
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.support.schema import check_entry
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.training.mixture import corpus_entry


def _option(kind: type, default: Any, description: str, **rules: Any) -> Any:
    """Rules: `many` (one value or a list), `choices`, and bounds `ge` and `lt` (default: above 0)."""
    metadata = {"kind": kind, "help": description, **rules}
    if kind is dict:
        return field(default_factory=dict, metadata=metadata)
    return field(default=() if rules.get("many") else default, metadata=metadata)


@dataclass(kw_only=True)
class TrainingConfig:
    """The options of a run. Each is a flag of `pairwise train`, whose `--help` describes it.

    Raises:
        OptionError: A value is impossible, or two options contradict each other.
    """

    train: Any = _option(object, None, "training corpus: a file or a hub data set", many=True)
    validation: Any = _option(object, None, "validation corpus, used to keep the best model", many=True)
    output: StrPath | None = _option(Path, None, "folder for the model, the log and the training state")
    data_dir: StrPath | None = _option(Path, None, "folder that the corpora's relative paths start from")
    format: str | None = _option(str, None, "format of the corpus files (default: detected)")
    encoding: str | None = _option(str, None, "their encoding, such as cp1251 (default: detected)")
    delimiter: str | None = _option(str, None, "between a table's cells (default: detected)")
    header: bool | None = _option(bool, None, "whether a table has a row of column names (default: detected)")
    columns: Any = _option(str, None, "the columns that hold the sentences, as A,B,...", many=True)
    group_by: str | None = _option(str, None, "with a sentence a row: its paragraph's column")
    order_by: str | None = _option(str, None, "with a sentence a row: its position's column")
    language: str | None = _option(str, None, "for splitting prose into sentences (default: en)")
    on_error: str = _option(str, "stop", "what to do at a bad record", choices=ON_ERROR)
    train_limit: Any = _option(int, None, "use the first N paragraphs: one N, or one a corpus", many=True)
    validation_limit: Any = _option(int, None, "the same for validation", many=True)
    max_sentences: int = _option(int, 20, "longer texts train as contiguous crops of this size", ge=2)
    unrelated_share: float | None = _option(
        float, None, "share of paragraphs that get a sentence of another document, to detect", ge=0, lt=1
    )

    host: str | None = _option(str, None, "host (default: pairwise)")
    encoder: str | None = _option(str, None, "encoder (default: joint)")
    backbone: Any = _option(Path, None, "hub id, id@revision or folder; one, or one a member", many=True)
    init: StrPath | None = _option(Path, None, "fine-tune this model: a name, a folder or a hub id")
    init_encoder: StrPath | None = _option(Path, None, "take the trained encoder of this saved model")
    freeze_encoder: bool = _option(bool, False, "keep fixed the weights that the encoder came with")
    max_length: int | None = _option(int, None, "most tokens in one input (default: the backbone's limit)")
    encoder_options: Mapping[str, Any] = _option(dict, None, "further options of the encoder")
    encoder_defaults: Mapping[str, Any] = _option(dict, None, "options for a new encoder, if it has them")
    host_options: Mapping[str, Any] = _option(dict, None, "further options of the host")
    sample_pairs: int | None = _option(int, None, "train a local encoder on this many pairs a paragraph")
    dropout: float | None = _option(float, None, "set every dropout rate for this run", ge=0, lt=1)
    lora_rank: int | None = _option(int, None, "freeze the backbones and train LoRA factors of this rank")
    lora_alpha: float | None = _option(float, None, "LoRA's alpha (default: the rank)")
    lora_layers: int | None = _option(int, None, "adapt only this many of the top layers (default: all)")
    int8: bool = _option(bool, False, "with LoRA on a CPU, multiply by the frozen weights in 8-bit integers")
    compile: bool = _option(bool, False, "with int8, compile the rounding; needs a C++ compiler")
    light: bool = _option(bool, False, "save only the LoRA factors and heads, in float16")

    epochs: int | None = _option(
        int, None, "passes over the corpus (default: 3, if there is no other budget)"
    )
    max_steps: int | None = _option(int, None, "stop after this many updates")
    max_minutes: float | None = _option(float, None, "stop after this many minutes")
    batch_size: int = _option(int, 8, "paragraphs a batch, over all processes together")
    accumulation_steps: int = _option(int, 1, "batches an update")
    bucket: bool = _option(bool, False, "batch paragraphs of similar length together")
    learning_rate: float | None = _option(float, None, "peak rate (default: 2e-5, or 5e-4 with LoRA)")
    head_learning_rate: float | None = _option(
        float, None, "peak rate outside the backbones (default: the same)"
    )
    schedule: str = _option(str, "linear", "how the rate decays", choices=("linear", "epoch", "constant"))
    epoch_decay: float = _option(float, 0.2, "the epoch schedule's factor an epoch")
    min_learning_rate: float = _option(float, 0.0, "the rate decays no further than this", ge=0)
    warmup: float = _option(float, 0.0, "share of the budget over which the rate rises", ge=0, lt=1)
    weight_decay: float = _option(float, 0.0, "AdamW's weight decay; 0 is plain Adam", ge=0)
    max_grad_norm: float = _option(float, 1.0, "clip the gradient's norm; 0 does not clip", ge=0)
    mixed_precision: str | None = _option(
        str, None, "default: the launcher's", choices=("no", "fp16", "bf16")
    )
    seed: int = _option(int, 0, "seed of the new weights, the shuffles and dropout", ge=0, lt=2**63)
    cpu: bool = _option(bool, False, "stay on the CPU even if there is a GPU")

    validate_every: int | None = _option(int, None, "updates between validations (default: each epoch)")
    metric: str = _option(
        str, "tau", "validation metric to maximise", choices=("tau", "pmr", "accuracy", "pair_accuracy")
    )
    decoder: str = _option(str, "auto", "decoder for validation")
    save_every: int | None = _option(int, None, "updates between saves of the state (default: ten minutes)")
    log_every: int = _option(int, 10, "updates between lines of the metrics log")
    trackers: Any = _option(str, None, "Accelerate tracker, such as tensorboard or wandb", many=True)
    notes: str | None = _option(str, None, "Markdown for the model card, such as the data's terms")
    resume: bool = _option(bool, False, "continue the run in the output folder, or start it if there is none")
    overwrite: bool = _option(bool, False, "replace a model or run that is in the output folder")

    def __post_init__(self) -> None:
        vars(self).update(check_entry({name: getattr(self, name) for name in _schema()}, _schema()))
        for name in ("train", "output"):
            if not getattr(self, name):
                raise OptionError(f"training needs {spell(name)}")
        for name in ("train", "validation"):
            limits, corpora = len(getattr(self, f"{name}_limit")), len(getattr(self, name))
            if limits > 1 and limits != corpora:
                raise OptionError(
                    f"{name}_limit has {limits} values for {corpora} corpora; give one, or one each"
                )
        if "encoder" in self.host_options:
            raise OptionError(f"host_options cannot name the encoder; use {spell('encoder')}")
        backbone = self.backbone or {"backbone", "members"} & set(self.encoder_options)
        if self.init_encoder and (self.encoder not in (None, "global") or backbone):
            raise OptionError(
                f"{spell('init_encoder')} brings its own encoder and backbone; name no other, except global "
                "to wrap it"
            )
        if self.init and backbone and not self.encoder:
            raise OptionError(
                f"{spell('init')} brings its own backbone; name no other, or name a new {spell('encoder')} "
                "too"
            )
        if self.freeze_encoder and self.lora_rank:
            raise OptionError(
                f"{spell('freeze_encoder')} fixes the encoder and {spell('lora_rank')} adapts it; choose one"
            )
        if self.resume and self.overwrite:
            raise OptionError(
                f"{spell('resume')} keeps the run in the output folder and {spell('overwrite')} drops it; "
                "choose one"
            )
        if self.lora_rank is None and (self.light or self.lora_alpha or self.lora_layers or self.int8):
            raise OptionError(
                f"{spell('light')}, {spell('int8')}, {spell('lora_layers')} and {spell('lora_alpha')} need "
                f"{spell('lora_rank')}"
            )
        if self.compile and not self.int8:
            raise OptionError(f"{spell('compile')} needs {spell('int8')}")
        if self.min_learning_rate > self.peak_rate:
            raise OptionError("min_learning_rate is above learning_rate")

    @property
    def peak_rate(self) -> float:
        """The learning rate, with its default filled in."""
        return self.learning_rate or (5e-4 if self.lora_rank else 2e-5)

    @property
    def folder(self) -> Path:
        """The output folder."""
        return Path(self.output or "").expanduser()

    def recipe(self) -> dict[str, Any]:
        """The options that decide the weights, as JSON values. Corpora are described apart, by content."""
        kept = {name: getattr(self, name) for name in _schema() if name not in _NOT_IN_RECIPE}
        return dict(json.loads(json.dumps(kept, default=str)))


DATA_OPTIONS = {"train", "validation", "data_dir", "format", "train_limit", "validation_limit"}
DATA_OPTIONS |= set(ReadingOptions.__annotations__)
_NOT_IN_RECIPE = DATA_OPTIONS | {
    "output",
    "cpu",
    "compile",
    "save_every",
    "log_every",
    "trackers",
    "notes",
    "resume",
    "overwrite",
}


def read_config_file(path: StrPath) -> dict[str, Any]:
    """The options in a TOML, YAML or JSON file. Keys may have dashes or underscores."""
    import yaml

    parsers: dict[str, Any] = {".toml": tomllib.loads, ".json": json.loads}
    parsers |= dict.fromkeys((".yaml", ".yml"), yaml.safe_load)
    check_choice(f"{path}: a config file's ending", Path(path).suffix.lower(), parsers)
    try:
        content = parsers[Path(path).suffix.lower()](Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise OptionError(f"cannot read {path}: {error.strerror or first_line(error)}") from error
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise OptionError(f"{path}: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise OptionError(f"{path} must map option names to values")
    options = {str(key).replace("-", "_"): value for key, value in content.items()}
    check_entry(options, _schema(), str(path))
    return options


@cache
def _schema() -> dict[str, Any]:
    """Each option's type for pydantic."""
    from pydantic import BeforeValidator, Field, WrapValidator

    schema = {}
    for option in fields(TrainingConfig):
        rules, kind = option.metadata, option.metadata["kind"]
        one: Any = Literal[rules["choices"]] if "choices" in rules else {Path: str}.get(kind, kind)
        if kind in (int, float):
            one = Annotated[one, Field(ge=rules["ge"], lt=rules.get("lt")) if "ge" in rules else Field(gt=0)]
        one = Annotated[one, WrapValidator(partial(_read_value, rules=rules))]
        if rules.get("many"):
            one = Annotated[list[one], BeforeValidator(partial(_as_list, kind=kind))]
        schema[option.name] = one | None if option.default is None else one
    return schema


def _read_value(value: Any, validate: Callable[[Any], Any], *, rules: Mapping[str, Any]) -> Any:
    """Accept the forms in which flags, YAML and Python programs give a value, and be strict otherwise."""
    kind = rules["kind"]
    if kind is object:
        corpus_entry(value)
    elif kind in (int, float) and isinstance(value, str | Integral) and not isinstance(value, bool):
        with suppress(ValueError):
            value = kind(value)  # flags arrive as text, and so does YAML's 5e-6
    elif kind is dict and isinstance(value, Mapping):
        value = dict(value)
    elif value is False and "no" in rules.get("choices", ()):
        value = "no"  # YAML reads a bare `no` as false
    return value if kind is Path and isinstance(value, os.PathLike) else validate(value)


def _as_list(value: Any, *, kind: type) -> list[Any]:
    if value is None:
        return []
    if not isinstance(value, list | tuple):
        return [value]
    # A list of paragraphs is one corpus, not a list of corpora.
    return [value] if kind is object and value and _is_paragraph(value[0]) else list(value)


def _is_paragraph(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(isinstance(item, str) for item in value)
    return "sentences" in value if isinstance(value, Mapping) else hasattr(value, "sentences")
