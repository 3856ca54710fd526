"""Which encoding a text file has."""

import re

from pairwise_plugins.data.records import Reading
from pairwise_plugins.support.spelling import spell

_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}|\0")


def find_encoding(start: bytes, reading: Reading) -> str:
    """The encoding of a byte-order mark, or else the one that the user named, or that `start` shows."""
    # The detector misjudges short UTF-8, and would take UTF-8 with one damaged line for Windows-1252.
    lines = [line for line in start.decode(errors="replace").split("\n") if not line.isascii()]
    is_utf_8 = not lines or any("\ufffd" not in line for line in lines)
    if reading.encoding is None and is_utf_8 and b"\0" not in start:
        return "utf-8"
    from charset_normalizer import from_bytes
    from charset_normalizer.utils import identify_sig_or_bom

    if marked := identify_sig_or_bom(start)[0]:
        return marked.replace("_", "-")
    if reading.encoding not in (None, "utf-16"):  # "utf-16" leaves the byte order open
        return str(reading.encoding)
    candidates = ["utf_8", "utf_16_le", "utf_16_be"] if b"\0" in start else ["cp1252"]
    # A few accents or symbols make a short text look messy. Other scripts fill whole words with such bytes.
    threshold = 0.2 if _OTHER_SCRIPT.search(start) else 0.8
    found = from_bytes(start, cp_isolation=candidates, threshold=threshold, preemptive_behaviour=False).best()
    if found is None:
        return "utf-8"  # the first line that is not UTF-8 then asks for the encoding
    if found.encoding == "cp1252":
        reading.warn(f"not UTF-8, so read as Windows-1252; if accents look wrong, pass {spell('encoding')}")
    return found.encoding.replace("_", "-")
