"""Every training option, once: the flags, the config file's keys and the checks all come from here."""

import json
import tomllib
from pathlib import Path
from typing import Any, Literal, Self, get_origin

from pydantic import ConfigDict, Field, ValidationError

from pairwise_plugins.data.records import ReadingOptions
from pairwise_plugins.errors import OptionError, first_line
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.support.schema import describe_error
from pairwise_plugins.support.settings import Settings
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.training.option_types import (
    Corpora,
    Count,
    Integer,
    Location,
    Many,
    Number,
    Positive,
    Precision,
    Table,
)

RECIPES = Path(__file__).parent / "recipes"


class TrainingOptions(Settings):
    """The options, each valid by itself. A config file may give only some of those that a run needs."""

    model_config = ConfigDict(frozen=False)

    train: Corpora = Field([], description="training corpus: a file or a hub data set")
    validation: Corpora = Field([], description="validation corpus, used to keep the best model")
    output: Location | None = Field(None, description="folder for the model, the log and the training state")
    data_dir: Location | None = Field(None, description="folder that the corpora's relative paths start from")
    format: str | None = Field(None, description="format of the corpus files (default: detected)")
    encoding: str | None = Field(None, description="their encoding, such as cp1251 (default: detected)")
    delimiter: str | None = Field(None, description="between a table's cells (default: detected)")
    header: bool | None = Field(
        None, description="whether a table has a row of column names (default: detected)"
    )
    columns: Many[str] = Field([], description="the columns that hold the sentences, as A,B,...")
    group_by: str | None = Field(None, description="with a sentence a row: its paragraph's column")
    order_by: str | None = Field(None, description="with a sentence a row: its position's column")
    context_column: str | None = Field(
        None,
        description="the column or field with each paragraph's context, such as a query (default: context)",
    )
    language: str | None = Field(None, description="for splitting prose into sentences (default: detected)")
    on_error: Literal["stop", "skip"] = Field("stop", description="what to do at a bad record")
    train_limit: Many[Count] = Field([], description="use the first N paragraphs: one N, or one a corpus")
    validation_limit: Many[Count] = Field([], description="the same for validation")
    max_sentences: Integer = Field(
        20, ge=2, description="longer texts train as contiguous crops of this size"
    )
    unrelated_share: Number | None = Field(
        None, ge=0, lt=1, description="share of paragraphs that get a sentence of another document, to detect"
    )

    host: str | None = Field(None, description="host (default: pairwise)")
    encoder: str | None = Field(None, description="encoder (default: joint)")
    backbone: Many[Location] = Field([], description="hub id, id@revision or folder; one, or one a member")
    init: Location | None = Field(None, description="fine-tune this model: a name, a folder or a hub id")
    init_encoder: Location | None = Field(None, description="take the trained encoder of this saved model")
    freeze_encoder: bool = Field(False, description="keep fixed the weights that the encoder came with")
    max_length: Count | None = Field(
        None, description="most tokens in one input (default: the backbone's limit)"
    )
    context_length: Integer | None = Field(
        None,
        ge=0,
        description="most tokens to read of a paragraph's context, such as a query; 0 leaves contexts out "
        "(default: the model's own, else 48 if the corpus has contexts)",
    )
    encoder_options: Table = Field({}, description="further options of the encoder")
    encoder_defaults: Table = Field({}, description="options for a new encoder, if it has them")
    host_options: Table = Field({}, description="further options of the host")
    sample_pairs: Count | None = Field(
        None, description="train a local encoder on this many pairs a paragraph"
    )
    dropout: Number | None = Field(None, ge=0, lt=1, description="set every dropout rate for this run")
    lora_rank: Count | None = Field(
        None, description="freeze the backbones and train LoRA factors of this rank"
    )
    lora_alpha: Positive | None = Field(None, description="LoRA's alpha (default: the rank)")
    lora_layers: Count | None = Field(
        None, description="adapt only this many of the top layers (default: all)"
    )
    int8: bool = Field(
        False, description="with LoRA on a CPU, multiply by the frozen weights in 8-bit integers"
    )
    compile: bool = Field(False, description="with int8, compile the rounding; needs a C++ compiler")
    light: bool = Field(False, description="save only the LoRA factors and heads, in float16")

    epochs: Count | None = Field(
        None, description="passes over the corpus (default: 3, if there is no other budget)"
    )
    max_steps: Count | None = Field(None, description="stop after this many updates")
    max_minutes: Positive | None = Field(None, description="stop after this many minutes")
    batch_size: Count = Field(8, description="paragraphs a batch, over all processes together")
    accumulation_steps: Count = Field(1, description="batches an update")
    bucket: bool = Field(False, description="batch paragraphs of similar length together")
    learning_rate: Positive | None = Field(None, description="peak rate (default: 2e-5, or 5e-4 with LoRA)")
    head_learning_rate: Positive | None = Field(
        None, description="peak rate outside the backbones (default: the same)"
    )
    schedule: Literal["linear", "epoch", "constant"] = Field("linear", description="how the rate decays")
    epoch_decay: Positive = Field(0.2, description="the epoch schedule's factor an epoch")
    min_learning_rate: Number = Field(0.0, ge=0, description="the rate decays no further than this")
    warmup: Number = Field(0.0, ge=0, lt=1, description="share of the budget over which the rate rises")
    weight_decay: Number = Field(0.0, ge=0, description="AdamW's weight decay; 0 is plain Adam")
    max_grad_norm: Number = Field(1.0, ge=0, description="clip the gradient's norm; 0 does not clip")
    mixed_precision: Precision | None = Field(None, description="default: the launcher's")
    seed: Integer = Field(0, ge=0, lt=2**63, description="seed of the new weights, the shuffles and dropout")
    cpu: bool = Field(False, description="stay on the CPU even if there is a GPU")

    validate_every: Count | None = Field(
        None, description="updates between validations (default: each epoch)"
    )
    metric: Literal["tau", "pmr", "accuracy", "pair_accuracy"] = Field(
        "tau", description="validation metric to maximise"
    )
    patience: Count | None = Field(
        None, description="stop after this many validations in a row without a better metric"
    )
    decoder: str = Field("auto", description="decoder for validation")
    save_every: Count | None = Field(
        None, description="updates between saves of the state (default: ten minutes)"
    )
    log_every: Count = Field(10, description="updates between lines of the metrics log")
    trackers: Many[str] = Field([], description="Accelerate tracker, such as tensorboard or wandb")
    project: str | None = Field(
        None, description="the trackers' project (default: their own, such as WANDB_PROJECT, else pairwise)"
    )
    run_name: str | None = Field(None, description="the run's name in the trackers (default: their own)")
    notes: str | None = Field(None, description="Markdown for the model card, such as the data's terms")
    license: str | None = Field(None, description="the hub's id of the model's licence, such as mit")
    push_to_hub: str | None = Field(None, description="upload the finished model to this hub id")
    hub_private: bool = Field(True, description="make a new repository on the hub private (the default)")
    resume: bool = Field(
        False, description="continue the run in the output folder, or start it if there is none"
    )
    overwrite: bool = Field(False, description="replace a model or run that is in the output folder")


class TrainingConfig(TrainingOptions):
    """The options of a run. Each is a flag of `pairwise train`, whose help describes it.

    Raises:
        OptionError: A value is impossible, or two options contradict each other.
    """

    def __init__(self, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            raise OptionError(describe_error(error, "", TrainingOptions.model_fields)) from None
        self._check_combination()

    @classmethod
    def from_file(cls, path: StrPath, /, **overrides: Any) -> Self:
        """A file's or a shipped recipe's options. `overrides` replace its values, and add to its tables."""
        options = read_config_file(path)
        if "init_encoder" in overrides:
            # This replaces the file's choice of encoder, unless that is to wrap it.
            options.pop("backbone", None)
            if options.get("encoder") != "global":
                options.pop("encoder", None)
        for name, value in overrides.items():
            if name in TABLE_OPTIONS:
                value = {**options.get(name, {}), **value}
            options[name] = value
        return cls(**options)

    def _check_combination(self) -> None:
        for name in ("train", "output"):
            if not getattr(self, name):
                raise OptionError(f"training needs {spell(name)}")
        for name in ("train", "validation"):
            limits, corpora = len(getattr(self, f"{name}_limit")), len(getattr(self, name))
            if limits > 1 and limits != corpora:
                raise OptionError(
                    f"{name}_limit has {limits} values for {corpora} corpora; give one, or one each"
                )
        if self.patience and not self.validation:
            raise OptionError(f"{spell('patience')} counts validations, so it needs {spell('validation')}")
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
    def stated_context_length(self) -> int | None:
        """`context_length`, or the encoder's option of that name."""
        length: int | None = self.encoder_options.get("context_length", self.context_length)
        return length

    @property
    def folder(self) -> Path:
        """The output folder."""
        return Path(self.output or "").expanduser()

    def recipe(self) -> dict[str, Any]:
        """The options that decide the weights, as JSON values. Corpora are described apart, by content."""
        kept = {
            name: getattr(self, name) for name in TrainingOptions.model_fields if name not in _NOT_IN_RECIPE
        }
        return dict(json.loads(json.dumps(kept, default=str)))


_KINDS = {name: get_origin(field.annotation) for name, field in TrainingOptions.model_fields.items()}
LIST_OPTIONS = {name for name, kind in _KINDS.items() if kind is list}
TABLE_OPTIONS = {name for name, kind in _KINDS.items() if kind is dict}
DATA_OPTIONS = {"train", "validation", "data_dir", "format", "train_limit", "validation_limit"}
DATA_OPTIONS |= {*ReadingOptions.__annotations__, "context_column"}
_NOT_IN_RECIPE = DATA_OPTIONS | {
    "output",
    "cpu",
    "compile",
    "save_every",
    "log_every",
    "trackers",
    "project",
    "run_name",
    "notes",
    "license",
    "push_to_hub",
    "hub_private",
    "resume",
    "overwrite",
}


def shipped_recipes() -> dict[str, Path]:
    """The papers' recipes that come with the package, by name."""
    return dict(sorted((path.stem, path) for path in RECIPES.rglob("*.toml")))


def read_config_file(path: StrPath) -> dict[str, Any]:
    """The options in a TOML, YAML or JSON file, or a shipped recipe. Keys may have dashes or underscores."""
    import yaml

    if not Path(path).suffix:
        check_choice("a config that has no file ending", str(path), shipped_recipes())
        path = shipped_recipes()[str(path)]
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
    TrainingOptions.parse(options, str(path))
    return options
