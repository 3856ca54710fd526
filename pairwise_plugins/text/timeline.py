"""What the dates and times of a paragraph's units say of their order."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairwise_plugins.text.list_markers import marker_length
from pairwise_plugins.text.stamps import Moment, Stamp, opening_stamp

_DAY, _HALF_DAY, _YEAR = timedelta(days=1), timedelta(hours=12), timedelta(days=366)
_NOT_COMPARABLE = "the dates were not followed, since {}"


class Timeline(NamedTuple):
    """`precedes` [N,N]: unit i is dated earlier than unit j; None if the dates cannot be compared.

    `note` says what was assumed, or why they cannot. If swapping day and month would change the order,
    `is_ambiguous` is set, and `precedes` has only what holds either way.
    """

    precedes: NDArray[np.bool_] | None
    note: str | None = None
    is_ambiguous: bool = False


def opening_stamps(sentences: Sequence[str]) -> list[Stamp] | None:
    """The stamp that opens each sentence, after any list marker; None unless each has one."""
    stamps = []
    for sentence in sentences:
        stamp = opening_stamp(sentence) or opening_stamp(sentence[marker_length(sentence) :])
        if stamp is None:
            return None
        stamps.append(stamp)
    return None if _are_verses(stamps) else stamps


def timeline(stamps: Sequence[Stamp], day_first: bool | None = None) -> Timeline | None:
    """Compare the stamps; None if one names no real time. With `day_first` at None, try both readings."""
    found = []
    for reading in (True, False) if day_first is None else (day_first,):
        moments = [moment for stamp in stamps if (moment := stamp.moment(day_first=reading))]
        if len(moments) == len(stamps):
            found.append(_compared(stamps, moments))
    if not found:
        return None
    one, other = found[0].precedes, found[-1].precedes
    if one is None or other is None or np.array_equal(one, other):
        return found[0]
    return Timeline(one & other, is_ambiguous=True)


def _are_verses(stamps: Sequence[Stamp]) -> bool:
    """Whether these are chapters and verses, as 3:16 may be. Only a time has a zero in front of a number."""
    places = []
    for date, time in stamps:
        if date or not time or time[0] != f"{time['hour']}:{time['minute']}" or "[" in time.string[:2]:
            return False
        if time["hour"].startswith("0") or time["minute"].startswith("0"):
            return False
        places.append((int(time["hour"]), int(time["minute"])))
    places.sort()
    is_run = all(later == (chapter, verse + 1) for (chapter, verse), later in pairwise(places))
    # A timetable has round minutes, and a log pads its hours.
    return is_run or (places[0][0] < 10 and any(verse % 5 for _, verse in places))


def _compared(stamps: Sequence[Stamp], moments: list[Moment]) -> Timeline:
    if fault := _fault(stamps, moments):
        return Timeline(None, _NOT_COMPARABLE.format(fault))
    spans, note = [(moment.start, moment.end) for moment in moments], None
    if not all(moment.has_year for moment in moments) and stamps[0].date:
        spans = [_shifted(span, span[0].replace(year=2000) - span[0]) for span in spans]
    if len({stamp.zone for stamp in stamps} - {None}) > 1:
        spans = [
            _shifted(span, -(one.offset or timedelta())) for span, one in zip(spans, stamps, strict=True)
        ]
    if (cycle := _cycle(stamps, moments)) is not None:
        spans, note = _unwound(spans, cycle)
    starts, ends = np.array(spans, dtype="datetime64[us]").T
    return Timeline(ends[:, None] <= starts, note)


def _fault(stamps: Sequence[Stamp], moments: Sequence[Moment]) -> str | None:
    """Why the stamps cannot be compared, if they cannot."""
    if len({stamp.date is None for stamp in stamps}) > 1:
        return "some are only a time of day"
    years = {moment.start.year if moment.has_year else None for moment in moments}
    if None in years and len(years) > 2:
        return "they are of several years, and some have none"
    if len({stamp.zone for stamp in stamps} - {None}) > 1 and any(stamp.offset is None for stamp in stamps):
        return (
            "their time zones differ, and one is missing or ambiguous; write each as an offset, like +05:30"
        )
    times = [stamp.time for stamp in stamps if stamp.time]
    if any(time["half"] for time in times) and any(
        not time["half"] and _may_be_pm(time["hour"]) for time in times
    ):
        return "only some of the times say am or pm"
    return None


def _may_be_pm(hour: str) -> bool:
    return not hour.startswith("0") and int(hour) <= 12


class _Cycle(NamedTuple):
    """Stamps that repeat every `period`.

    They are taken to pass its `end` if they come `within` this of each other across it, and leave a longer
    gap, of at least `least_gap`, elsewhere.
    """

    period: timedelta
    within: timedelta
    least_gap: timedelta
    end: str


def _cycle(stamps: Sequence[Stamp], moments: Sequence[Moment]) -> _Cycle | None:
    if stamps[0].date:
        return (
            None if all(one.has_year for one in moments) else _Cycle(_YEAR, _YEAR / 4, _YEAR / 2, "New Year")
        )
    times = [stamp.time for stamp in stamps if stamp.time]
    if any(time["clock"] == "0:00" for time in times):  # the start of a recording
        return None
    if all(not time["half"] and not time["zone"] and _may_be_pm(time["hour"]) for time in times):
        return _Cycle(_HALF_DAY, timedelta(hours=6), timedelta(hours=3), "12 o'clock")
    return _Cycle(_DAY, timedelta(hours=6), timedelta(hours=7), "midnight")


_Span = tuple[datetime, datetime]


def _unwound(spans: list[_Span], cycle: _Cycle) -> tuple[list[_Span], str | None]:
    """Start after the longest gap, if the `cycle` says so. Also gives the note on that."""
    ordered = sorted(start for start, _ in spans)
    gap, first = max((later - earlier, later) for earlier, later in pairwise(ordered))
    across = cycle.period - (ordered[-1] - ordered[0])
    if gap < cycle.least_gap or across >= gap or across > cycle.within:
        # 5:00 before 12:00 may as well be the afternoon.
        is_doubtful = cycle.period == _HALF_DAY and across <= cycle.within
        return spans, "the times were read on the 24-hour clock; add am or pm if not" if is_doubtful else None
    unwound = [span if span[0] >= first else _shifted(span, cycle.period) for span in spans]
    return unwound, f"the dates or times were taken to pass {cycle.end}; write them in full if they do not"


def _shifted(span: _Span, by: timedelta) -> _Span:
    return span[0] + by, span[1] + by
