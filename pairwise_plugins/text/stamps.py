"""The date or time that opens a text. The patterns only find where it stands; dateutil reads it."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from dateutil import parser
from dateutil.relativedelta import relativedelta

_MONTHS = (
    "January|February|March|April|May|June|July|August|September|October|November|December"
    "|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept|Sep|Oct|Nov|Dec"
)
_MONTH = rf"(?:{_MONTHS}|{_MONTHS.upper()})\b\.?"
_WEEKDAY = r"(?i:(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs?)?|Fri|Sat(?:ur)?|Sun)(?:day)?)\.?,? "
_DAY = r"\d\d?(?:st|nd|rd|th)?\b(?!:\d)"
_YEAR = r"(?:1\d|2[01])\d\d\b"
# Hours east of UTC. CST and IST each stand for several zones.
_ZONES = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9},
    **{"AEST": 10, "AEDT": 11, "EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
    **{"CST": None, "IST": None},
}
_HALF = r" ?(?i:[ap]\.?m\b\.?)"
_TIME = re.compile(
    rf"(?P<clock>(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?P<second>:\d\d(?:[.,]\d{{1,9}})?)?(?!\d)|(?={_HALF}))"
    rf"(?P<half>{_HALF})?)"
    # Without seconds or a space, "-10:30" is the end of a range.
    rf"(?: ?(?P<zone>(?:UTC|GMT)[+-]\d\d?(?::?\d\d)?|(?:{'|'.join(_ZONES)})\b"
    r"|(?:\+|(?(second)-|(?<= )-))(?:0\d|1[0-4]):?[034][05]\b))?"
)
_OFFSET = re.compile(r"([+-])(\d\d?):?(\d\d)?$")
_DATES = [
    re.compile(pattern)
    for pattern in (
        rf"{_YEAR}(?:[-/]\d\d?[-/]\d\d?|\.\d\d\.\d\d)(?!\d|\.\d)",
        # With a short year, only zeros in front or a time tell a date from a version.
        rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?:{_YEAR}|\d\d(?=,? \d\d?:\d\d))",
        r"(?P<first>\d\d?)(?P<mark>/)(?P<second>\d\d?)/\d\d\b",
        r"(?=0|\d\d.0)(?P<first>\d\d)(?P<mark>[-.])(?P<second>\d\d)(?P=mark)\d\d\b(?!\.\d)",
        # Without a year or a time, 1/2 is a fraction.
        r"(?P<first>\d\d?)(?P<mark>/)(?P<second>\d\d?)(?=,? \d\d?:\d\d)",
        rf"\d\d?-{_MONTH}-(?:{_YEAR}|\d\d\b)",
        rf"{_DAY}(?:\.| of)? {_MONTH}(?:,? {_YEAR})?",
        rf"{_MONTH} {_DAY}(?:,? {_YEAR})?",
        rf"{_MONTH},? {_YEAR}",
        rf"{_YEAR}-(?:0\d|1[0-2])(?=[:)\]]| |$)",
        # A bare year needs a mark after it, unlike the number in "2000 people came".
        rf"{_YEAR}(?=\**(?:[:)\]]| ?[-\u2013\u2014] ?(?! ?\d)|$))",
    )
]
_OPENING = re.compile(rf"[\[(*_\u200e\ufeff ]*(?P<word>(?:On|In|At) )?(?:{_WEEKDAY})?")
_YEAR_IN_PROSE = re.compile(rf"{_YEAR}(?=, )")
_JOINT = re.compile(rf"(?:T|,? (?:at |on |- )?)(?:{_WEEKDAY})?")
# A part of a date was given if it comes out the same with both. They are leap years, for 29 February.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)


class Moment(NamedTuple):
    """The time from `start` up to `end`, such as a day or a minute. A missing year is 2000."""

    start: datetime
    end: datetime
    has_year: bool


class Stamp(NamedTuple):
    """Where a text's date and time stand. It has at least one of them."""

    date: re.Match[str] | None
    time: re.Match[str] | None

    @property
    def zone(self) -> str | None:
        """The time zone as it is written."""
        return self.time["zone"] if self.time else None

    @property
    def offset(self) -> timedelta | None:
        """The zone's distance from UTC, if that is known."""
        if found := _OFFSET.search(self.zone or ""):
            sign = 1 if found[1] == "+" else -1
            return sign * timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        hours = _ZONES.get(self.zone or "")
        return None if hours is None else timedelta(hours=hours)

    def moment(self, *, day_first: bool) -> Moment | None:
        """The local time that it names; None if there is no such time. `day_first` is for 3/4/24."""
        date = self.date[0] if self.date else ""
        numbers = self.date.groupdict() if self.date else {}
        day_first = bool(numbers) and (day_first or numbers["mark"] == ".")
        text = f"{date} {self.time['clock'] if self.time else ''}"
        try:
            start, other = (parser.parse(text, default=one, dayfirst=day_first) for one in _DEFAULTS)
        except (ValueError, OverflowError):
            return None
        # dateutil swaps day and month by itself where it must, and takes a day of 45 for a year.
        if numbers and start.day != int(numbers["first" if day_first else "second"]):
            return None
        has_year = start.year == other.year
        if has_year and start.day != other.day and not re.search(_YEAR, date):
            return None
        if self.time:
            length = relativedelta(minutes=1)
            if self.time["second"]:
                has_fraction = len(self.time["second"]) > len(":00")
                length = relativedelta(microseconds=1) if has_fraction else relativedelta(seconds=1)
        elif start.day == other.day:
            length = relativedelta(days=1)
        else:
            length = relativedelta(months=1) if start.month == other.month else relativedelta(years=1)
        return Moment(start, start + length, has_year)


def opening_stamp(text: str) -> Stamp | None:
    """The date or time with which `text` opens, in either order."""
    opening = _OPENING.match(text)
    start = opening.end() if opening else 0
    if time := _TIME.match(text, start):
        joint = _JOINT.match(text, time.end())
        return Stamp(_date_at(text, joint.end()) if joint else None, time)
    date = _date_at(text, start)
    if date is None and opening and opening["word"]:
        date = _YEAR_IN_PROSE.match(text, start)
    if date is None:
        return None
    joint = _JOINT.match(text, date.end())
    return Stamp(date, _TIME.match(text, joint.end()) if joint else None)


def _date_at(text: str, start: int) -> re.Match[str] | None:
    return next((found for pattern in _DATES if (found := pattern.match(text, start))), None)
