"""Which encoding a file has: the one named, the one marked, UTF-8, or else Windows-1252 if that fits."""

import codecs
import re

from pairwise_plugins.data.records import Reading
from pairwise_plugins.errors import InputError

KEEP_BAD_BYTES = "pairwise-keep"

# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8"),
)
_BAD_BYTE = re.compile("[\udc00-\udcff]")
_DECODED = re.compile("[^\x00-\x7f\udc00-\udcff]")
_UPPER, _LOWER = "À-ÖØ-ÞŠŒŽŸ", "ß-öø-ÿšœž"
# What other encodings look like through Windows-1252, and Western text does not.
_NOT_WESTERN = re.compile(
    f"[{_UPPER}{_LOWER}]{{4}}"  # Cyrillic, Greek, Hebrew, Arabic
    "|[^\x00-\x7f\xa0]{6}"  # Chinese, Japanese, Korean
    f"|[a-z][{_UPPER}]|(?<!\\w)Ò[A-Z][a-z]"  # the quotes and accents of Mac Roman
    "|[A-Za-z][\u201a\u0192\u201e\u2020\u2021\u02c6\u2030\u02dc¡¢£¤¥¦§¨©¬¯±³¶\xb8¹¼½¾¿][a-z]"  # DOS, Polish
)
REMEDY = "name its encoding with --encoding, such as cp1251 or shift-jis, or save the file as UTF-8"


def _keep_bad_bytes(error: UnicodeError) -> tuple[str, int]:
    """As "surrogateescape", which gives up on bytes below 128, as a broken UTF-16 character has."""
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(KEEP_BAD_BYTES, _keep_bad_bytes)


def encoding_from_start(start: bytes, named: str | None) -> str | None:
    """The encoding that a file's first bytes show or that the user named; None if there is neither."""
    for marks, encoding in _MARKS:
        if start.startswith(marks):
            return encoding
    if named not in (None, "utf-16"):
        return named
    # Without a mark, UTF-16 shows in the zero byte that goes with each ASCII character.
    even, odd = start[::2].count(0), start[1::2].count(0)
    if named or (min(even, odd) == 0 and 4 * max(even, odd) > len(start)):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


class LineDecoder:
    """Judges lines as they come. Unless the encoding is known, the first line beyond ASCII decides it."""

    def __init__(self, encoding: str | None, reading: Reading) -> None:
        self._encoding, self._reading = encoding, reading
        self._windows_since: int | None = None

    def repair(self, line: str, number: int) -> str:
        """The text of a line that was decoded with its bad bytes kept."""
        if "\0" in line:
            raise InputError(f"this is not text, since it holds a zero byte; if the file is text, {REMEDY}")
        if line.isascii():
            return line
        is_broken = _BAD_BYTE.search(line) is not None
        if self._encoding is not None:
            if is_broken:
                raise InputError(f"this is not {self._encoding.upper()} text; {REMEDY}")
            return line
        if not is_broken and self._windows_since is None:
            self._encoding = "utf-8"
            return line
        if not is_broken:
            raise InputError(
                f"this is UTF-8 text, but line {self._windows_since} is not; save the whole file as UTF-8, "
                "or name its encoding with --encoding"
            )
        text = _as_western(line)
        if text is None:
            raise InputError(f"this is not UTF-8 text, nor does it look like Windows-1252; {REMEDY}")
        self._windows_since = self._windows_since or number
        self._reading.warn("not UTF-8, so read as Windows-1252; if accents look wrong, pass --encoding")
        return text


def _as_western(line: str) -> str | None:
    # Some valid UTF-8 beside bad bytes means damaged UTF-8, or another encoding altogether.
    if _DECODED.search(line):
        return None
    try:
        text = line.encode(errors="surrogateescape").decode("cp1252")
    except UnicodeError:
        return None
    return None if _NOT_WESTERN.search(text) else text
