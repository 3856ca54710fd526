"""The shapes of requests. A body is a record, and the query has what the commands take as flags."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field, JsonValue, StrictInt, model_validator

from pairwise_plugins.answers.dates import Dates
from pairwise_plugins.server.limits import MAX_BODY_BYTES, MAX_SENTENCES, MAX_TOP_K


class Record(BaseModel, extra="allow"):
    """A text, as `sentences` or as running `text`. Any other field is returned with the answer."""

    # Unlike `Any`, this refuses nesting too deep to be written out again.
    __pydantic_extra__: dict[str, JsonValue]

    id: StrictInt | str | None = None
    sentences: list[JsonValue] | None = Field(
        None, max_length=MAX_SENTENCES, description='strings, or objects with a "text"'
    )
    text: str | None = Field(None, max_length=MAX_BODY_BYTES)
    context: JsonValue = Field(
        None,
        description="a question or title, which is read but not ordered; any other type is only returned",
    )
    constraints: dict[str, Any] | None = Field(None, description="any of first, last, before, sources, pins")

    @model_validator(mode="after")
    def _has_text(self) -> Self:
        if self.sentences is None and self.text is None:
            raise ValueError('give "sentences" or "text"')
        return self

    def fields(self) -> dict[str, Any]:
        """As the library takes it."""
        return self.model_dump(exclude_unset=True, exclude={"sentences"} if self.sentences is None else None)


class InsertRecord(Record):
    """A text whose order is kept, and a sentence to place in it."""

    new_sentence: str = Field(pattern=r"\S", exclude=True)


class ArrangedRecord(Record):
    """Running text, an order of its units, and those of them that are pinned to their places in it."""

    order: list[StrictInt] = Field(max_length=MAX_SENTENCES, exclude=True)
    pinned: list[StrictInt] = Field([], max_length=MAX_SENTENCES, exclude=True)


class Options(BaseModel, extra="forbid"):
    """The query of every POST."""

    model: str | None = Field(None, description="a name from /health; by default the first")
    unit: Literal["sentence", "line", "paragraph", "section"] | None = Field(
        None, description="what moves; by default it follows from the text"
    )
    language: str | None = Field(None, max_length=35, description="for splitting text into sentences")
    dates: Dates = Field(
        "auto", description="how to read dates that open every unit, which the order follows"
    )


class OrderOptions(Options):
    """The query of /order."""

    confidence: bool = False
    top_k: int | None = Field(None, ge=1, le=MAX_TOP_K)
    min_confidence: float | None = Field(None, ge=0, le=1)
    drop_unrelated: bool = Field(False, description="leave out sentences that probably do not belong")
    drop_duplicates: bool = Field(False, description="leave out near duplicates")


class Problem(BaseModel):
    """Why a request was refused."""

    detail: str
