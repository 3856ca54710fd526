"""The entries of a config's sections; docs/reproducing.md describes their keys."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import ConfigDict, Field, field_validator

from pairwise_plugins.support.settings import Settings

#: Options that are validated elsewhere: those of training, of a reader or of a decoder.
Options = dict[str, Any]
Count = Annotated[int, Field(ge=1)]
Expectation = Literal["gain", "level", "no-gain"]


class System(NamedTuple):
    """A model under a decoder, written `model/decoder`, or `model` for its own search."""

    model: str
    decoder: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read that notation."""
        model, _, decoder = text.partition("/")
        return cls(model, decoder or "auto")

    def __str__(self) -> str:
        return f"{self.model}/{self.decoder}"


class CorpusConfig(Settings):
    """`corpora.KEY`"""

    label: str
    train: str | Annotated[list[str], Field(min_length=1)]
    validation: str
    test: str
    models: list[str] | None = None
    published_sizes: Annotated[list[int], Field(min_length=2, max_length=2)] | None = None
    training: Options = {}
    test_limit: Count | None = None
    test_only: bool = False

    def files(self, split: str) -> list[str]:
        """The files of "train", "validation" or "test". Only the first may have several."""
        given: str | list[str] = getattr(self, split)
        return [given] if isinstance(given, str) else given


class ModelConfig(Settings):
    """`models.KEY`, on top of the entry that it is `like`. Its other keys are training options."""

    model_config = ConfigDict(extra="allow")

    label: str
    like: str | None = None
    inherits: str | None = None
    corpora: list[str] | None = None
    tables: list[str] = []
    searches: list[str] = ["auto"]
    train_on: list[str] | None = None
    on: dict[str, Options] = {}
    sweep: Options = {}
    cost: float = 1
    optional: bool = False
    model: str | dict[str, str] | None = None
    orders: str | dict[str, str] | None = None
    on_invalid: Literal["stop", "wrong", "repair"] | None = None
    answer_column: str | None = None

    @property
    def options(self) -> Options:
        """Its training options."""
        return dict(self.model_extra or {})

    @property
    def source(self) -> Literal["model", "orders"] | None:
        """What is given in the place of training, if anything."""
        if self.model is not None:
            return "model"
        return None if self.orders is None else "orders"

    def given(self, corpus: str) -> str | None:
        """The name of that model or file of orders for `corpus`."""
        names = self.model or self.orders
        return names.get(corpus) if isinstance(names, dict) else names


class DecoderConfig(Settings):
    """`decoders.KEY`"""

    name: str
    label: str
    suffix: str
    options: Options
    numbering: Literal["presented", "gold"]


class TableConfig(Settings):
    """`tables.KEY`. The keys from `against` on belong to some kinds of table only."""

    title: str
    kind: str
    metrics: list[str]
    corpora: list[str]
    rows: list[str] = []
    decoders: list[str] = ["auto"]
    note: str = ""
    headline: bool = False
    published: dict[str, dict[str, str]] = {}
    published_metrics: list[str] | None = None
    against: str | None = None
    lengths: list[int] = []
    caption: str | None = None
    label: str | None = None
    spread: Literal["sd", "interval", "none"] = "sd"


class FigureConfig(Settings):
    """`figures.KEY`"""

    title: str
    table: str
    metric: str
    decoder: str


class ClaimTest(Settings):
    """One of a claim's `tests`. Each difference lists two systems or four."""

    label: str
    metric: str
    differences: list[list[str]]
    expect: Expectation = "gain"
    margin: float = 0


class ClaimConfig(Settings):
    """`claims.KEY`"""

    statement: str
    tests: list[ClaimTest]

    @field_validator("tests", mode="before")
    @classmethod
    def _parse_each(cls, tests: object) -> object:
        # So that the message for an unknown key lists a test's keys, not a claim's.
        return [ClaimTest.parse(test, "a test") for test in tests] if isinstance(tests, list) else tests
