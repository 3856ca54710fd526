"""What a user may demand of an order, checked and reduced to pins and one relation: i before j."""

import bisect
import graphlib
import math
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np

from pairwise_plugins.decoders.arrays import Flags
from pairwise_plugins.decoders.rules import Rules
from pairwise_plugins.errors import InputError
from pairwise_plugins.text.paragraph import Paragraph

_KINDS = ("first", "last", "before", "sources", "pins")
_MOST_LISTED = 6
_DIGITS = re.compile("[0-9]{1,18}")
_Reasons = dict[tuple[int, int], str]


@dataclass(frozen=True)
class Constraints:
    """Constraints of the right shapes, by index from 0. Whether they suit a paragraph is not yet known."""

    first: int | None = None
    last: int | None = None
    before: tuple[tuple[int, int], ...] = ()
    sources: tuple[Hashable, ...] | None = None
    pins: tuple[tuple[int, int], ...] = ()  # an index and its position

    @classmethod
    def read(
        cls, first: Any = None, last: Any = None, before: Any = (), sources: Any = None, pins: Any = None
    ) -> Self:
        """Check what a caller or a record gave. None stands for no constraint."""
        pairs = []
        for pair in _items(() if before is None else before, "before must be a list of pairs of indices"):
            members = _items(pair, "each of before must be a pair of indices, as in [[0, 2]]")
            if len(members) != 2:
                raise InputError(f"each of before must be a pair of indices, and one has {len(members)}")
            pairs.append((_index("before", members[0]), _index("before", members[1])))
        rule = "sources must be a list of one label a sentence"
        labels = None if sources is None else _items(sources, rule)
        for label in labels or ():
            try:
                hash(label)
            except TypeError:
                raise InputError(f"each of sources must be a string or a number, not {label!r:.40}") from None
        return cls(
            None if first is None else _index("first", first),
            None if last is None else _index("last", last),
            tuple(pairs),
            labels and tuple(None if _is_missing(label) else label for label in labels),
            _pins(pins),
        )

    @property
    def placed(self) -> list[int]:
        """The indices that are given."""
        ends = [index for index in (self.first, self.last) if index is not None]
        return [*ends, *(index for pair in self.before for index in pair), *(index for index, _ in self.pins)]


_NONE = Constraints()


class Requirements(NamedTuple):
    """The fields of `Rules`, which some order meets.

    `named` [N]: i is mentioned. `placed` [N]: by its index, and not just as one of a source's sentences.
    """

    required: Flags
    named: Flags
    pins: dict[int, int]
    placed: Flags

    def among(self, indices: Sequence[int], start: int = 0) -> "Requirements | None":
        """What is demanded of these sentences alone, which stand from position `start` on, if anything."""
        pins = {at: self.pins[index] - start for at, index in enumerate(indices) if index in self.pins}
        chosen = np.array(indices, dtype=np.intp)
        required = self.required[np.ix_(chosen, chosen)]
        if not pins and not required.any():
            return None
        return Requirements(required, self.named[chosen], pins, self.placed[chosen])


def requirements(paragraph: Paragraph, given: Constraints) -> Requirements | None:
    """What `given` and the record's own "constraints" demand together, or None if that is nothing."""
    if not len(paragraph):  # an empty row must not stop the column that `given` is meant for
        given = _NONE
    if given == _NONE and "constraints" not in paragraph.annotations and not paragraph.before:
        return None
    reasons: _Reasons = {}
    named: set[int] = set()
    count, own = len(paragraph), _of_record(paragraph)
    for constraints in (given, own):
        named |= _collect(constraints, count, reasons)
    for pair in paragraph.before:
        named.update(pair)
        reasons.setdefault(pair, "the order of the sources")
    pins = _merged_pins((*given.pins, *own.pins), count)
    if count < 2 or not (reasons or pins):
        return None
    required = _closure(reasons, count)
    if pins and not Rules(required, pins).can_be_met():
        raise _no_room(required, pins, reasons)
    indices = np.arange(count)
    placed = np.isin(indices, [*given.placed, *own.placed])
    return Requirements(required, np.isin(indices, [*named, *pins]), pins, placed)


def unconstrained(paragraph: Paragraph) -> Paragraph:
    """`paragraph` less its record's "constraints", which would give its true order away in an evaluation."""
    others = {name: value for name, value in paragraph.annotations.items() if name != "constraints"}
    return replace(paragraph, annotations=others)


def _of_record(paragraph: Paragraph) -> Constraints:
    found = paragraph.annotations.get("constraints")
    if _is_missing(found):
        return Constraints()
    if not isinstance(found, Mapping):
        raise InputError(
            f'"constraints" must be an object with any of {", ".join(_KINDS)}, not {found!r:.40}'
        )
    if unknown := [key for key in found if key not in _KINDS]:
        raise InputError(f'"constraints" has the unknown key {unknown[0]!r}; it takes {", ".join(_KINDS)}')
    return Constraints.read(**found)


def _collect(constraints: Constraints, count: int, reasons: _Reasons) -> set[int]:
    """Add each demanded pair to `reasons`, with the constraint behind it. Returns the indices named."""
    named: set[int] = set()

    def demand(name: str, indices: Iterable[int], pairs: Iterable[tuple[int, int]]) -> None:
        for index in indices:
            if index >= count:
                raise InputError(
                    f"{name} is out of range: the paragraph has {count} sentences, and indices count from 0"
                )
            named.add(index)
        for pair in pairs:
            reasons.setdefault(pair, name)

    first, last = constraints.first, constraints.last
    if first is not None:
        demand(f"first={first}", [first], [(first, other) for other in range(count) if other != first])
    if last is not None:
        demand(f"last={last}", [last], [(other, last) for other in range(count) if other != last])
    for pair in constraints.before:
        if pair[0] == pair[1]:
            raise InputError(f"before={pair} is contradictory: it puts a sentence before itself")
        demand(f"before={pair}", pair, [pair])
    if constraints.sources is not None:
        if len(constraints.sources) != count:
            raise InputError(
                f"sources has {len(constraints.sources)} labels and the paragraph has {count} sentences; "
                "give one label a sentence"
            )
        members: dict[Hashable, list[int]] = {}
        for index, label in enumerate(constraints.sources):
            if label is not None:
                members.setdefault(label, []).append(index)
        for label, indices in members.items():
            for pair in pairwise(indices):
                demand(f"sources (the order of {label!r:.40})", pair, [pair])
    return named


def _merged_pins(pairs: Iterable[tuple[int, int]], count: int) -> dict[int, int]:
    pins: dict[int, int] = {}
    holders: dict[int, int] = {}
    for index, position in pairs:
        if max(index, position) >= count:
            raise InputError(
                f"the pin of sentence {index} to position {position} is out of range: the paragraph has "
                f"{count} sentences, and indices and positions count from 0"
            )
        if pins.setdefault(index, position) != position:
            raise InputError(
                f"sentence {index} is pinned to positions {pins[index]} and {position}; drop one"
            )
        if holders.setdefault(position, index) != index:
            raise InputError(
                f"sentences {holders[position]} and {index} are both pinned to position {position}; drop one"
            )
    return pins


def _no_room(required: Flags, pins: dict[int, int], reasons: _Reasons) -> InputError:
    """Blames the first pin that is one too many."""
    pairs = list(pins.items())
    fitting = bisect.bisect(
        range(len(pairs)), False, key=lambda last: not Rules(required, dict(pairs[: last + 1])).can_be_met()
    )
    index, position = pairs[fitting]
    others = list(dict.fromkeys(reasons.values()))
    if Rules(required, {index: position}).can_be_met():
        others.append("the other pins")
    return InputError(
        f"the pin of sentence {index} to position {position} contradicts {_listed(others, ' and ')}: "
        "no order meets them all; drop one"
    )


def _closure(reasons: _Reasons, count: int) -> Flags:
    """[N,N]: all that the pairs imply. A cycle is refused with the constraints that make it."""
    predecessors: dict[int, list[int]] = {}
    for earlier, later in reasons:
        predecessors.setdefault(later, []).append(earlier)
    try:
        order = list(graphlib.TopologicalSorter(predecessors).static_order())
    except graphlib.CycleError as error:
        # A cycle of two if there is one, so that no other constraint is blamed along with it.
        cycle = next(([one, other, one] for one, other in reasons if (other, one) in reasons), error.args[1])
        names = dict.fromkeys(reasons[pair] for pair in pairwise(cycle))
        raise InputError(
            f"the constraints {_listed(list(names), ' and ')} contradict each other: they put sentence "
            f"{_listed(list(map(str, cycle)), ' before ')}; drop one"
        ) from None
    follows = np.zeros((count, count), dtype=bool)
    for later in order:
        direct = predecessors.get(later, [])
        follows[later] = follows[direct].any(axis=0)
        follows[later, direct] = True
    return follows.T


def _listed(items: list[str], joint: str) -> str:
    """The items joined, without the middle of a long list: a cycle may pass through every sentence."""
    if len(items) > _MOST_LISTED:
        items = [*items[: _MOST_LISTED - 2], f"{len(items) - _MOST_LISTED + 1:,} more", items[-1]]
    return joint.join(items)


def _is_missing(value: object) -> bool:
    """None, or what a table has in an empty cell."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or (
        isinstance(value, Real) and not isinstance(value, Integral) and math.isnan(value)
    )


def _items(value: Any, rule: str) -> tuple[Any, ...]:
    if isinstance(value, str | bytes | Mapping | Set) or not isinstance(value, Iterable):
        raise InputError(f"{rule}, not {value!r:.40}")
    return tuple(value)


def _pins(given: Any) -> tuple[tuple[int, int], ...]:
    rule = "pins must map indices to positions, as in {2: 0} or [[2, 0]]"
    if isinstance(given, Mapping):
        # The keys of a JSON object are strings.
        given = [(int(key) if _DIGITS.fullmatch(str(key)) else key, value) for key, value in given.items()]
    pins = set()
    for pair in _items(() if given is None else given, rule):
        members = _items(pair, rule)
        if len(members) != 2:
            raise InputError(f"{rule}, not {pair!r:.40}")
        pins.add((_index("pins", members[0]), _index("pins", members[1], "a position")))
    return tuple(sorted(pins))


def _index(name: str, value: object, what: str = "the index of a sentence") -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        raise InputError(f"{name} takes {what}, a whole number from 0, not {value!r:.40}")
    return int(value)
