"""How a message names an option: as a Python parameter, unless the caller has installed its own spelling."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

#: Takes a parameter's name, and its value or None.
Spelling = Callable[[str, object], str]


def as_parameter(name: str, value: object) -> str:
    """`name`, or `name=value`, as Python code."""
    return f"`{name}`" if value is None else f"{name}={value!r}"


# Not a context variable, since the threads that read pipes would not inherit one.
_current: Spelling = as_parameter


def spell(name: str, value: object = None) -> str:
    """The parameter `name`, with any `value`, as the user would type it. Call it when the message is made."""
    return _current(name, value)


@contextmanager
def using_spelling(spelling: Spelling) -> Iterator[None]:
    """Let `spelling` name the options in all messages until the block ends."""
    global _current
    previous, _current = _current, spelling
    try:
        yield
    finally:
        _current = previous
