"""The types of training options. They accept the forms in which flags, YAML and programs give a value."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from numbers import Integral
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, WrapValidator

from pairwise_plugins.training.mixture import corpus_entry


def _convert_to(kind: type) -> BeforeValidator:
    def convert(value: Any) -> Any:
        if isinstance(value, str | Integral) and not isinstance(value, bool):
            with suppress(ValueError):
                return kind(value)  # flags arrive as text, and so does YAML's 5e-6
        return value

    return BeforeValidator(convert)


def _keep_path(value: Any, validate: Callable[[Any], Any]) -> Any:
    return value if isinstance(value, os.PathLike) else validate(value)


def _check_corpus(value: Any) -> Any:
    corpus_entry(value)
    return value


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def _as_corpora(value: Any) -> list[Any]:
    # A list of paragraphs is one corpus, not a list of corpora.
    if isinstance(value, list | tuple) and value and _is_paragraph(value[0]):
        return [value]
    return _as_list(value)


def _is_paragraph(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(isinstance(item, str) for item in value)
    return "sentences" in value if isinstance(value, Mapping) else hasattr(value, "sentences")


Item = TypeVar("Item")
Integer = Annotated[int, _convert_to(int)]
Number = Annotated[float, _convert_to(float)]
Count = Annotated[int, Field(gt=0), _convert_to(int)]
Positive = Annotated[float, Field(gt=0), _convert_to(float)]
#: A name or a path. A `Path` stays one, since it is never taken for a hub id.
Location = Annotated[str, WrapValidator(_keep_path)]
Table = Annotated[
    dict[str, Any], BeforeValidator(lambda value: dict(value) if isinstance(value, Mapping) else value)
]
# YAML reads a bare `no` as false.
Precision = Annotated[
    Literal["no", "fp16", "bf16"], BeforeValidator(lambda value: "no" if value is False else value)
]
#: One value, or a list of them.
Many = Annotated[list[Item], BeforeValidator(_as_list)]
Corpora = Annotated[list[Annotated[Any, AfterValidator(_check_corpus)]], BeforeValidator(_as_corpora)]
