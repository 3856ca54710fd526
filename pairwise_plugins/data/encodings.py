"""Which encoding a text file has."""

import codecs
import re

from pairwise_plugins.data.records import Reading
from pairwise_plugins.data.streams import START_BYTES
from pairwise_plugins.support.spelling import spell

_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}|\0")
#: Browsers read a page that declares one of these with its later, larger form.
_AS_BROWSERS_READ = {"ascii": "cp1252", "latin_1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"}


def find_encoding(start: bytes, reading: Reading) -> str:
    """The encoding of a byte-order mark, or else the one that the user named, or that `start` shows."""
    # The detector misjudges short UTF-8, and would take UTF-8 with one damaged line for Windows-1252.
    text = _with_faults_marked(start)
    lines = [line for line in text.split("\n") if not line.isascii()]
    is_utf_8 = not lines or any("\ufffd" not in line for line in lines)
    # An editor that saves a page as UTF-8 leaves its old declaration, so that counts only for other bytes.
    may_declare = reading.encoding is None and text.lstrip().startswith("<") and "\ufffd" in text[:-1]
    if may_declare and (declared := _declared_encoding(start)):
        return declared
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


def _with_faults_marked(start: bytes) -> str:
    """`start` as UTF-8, in which U+FFFD stands only for bytes that are not UTF-8."""
    # The text may hold that character itself, and the sample may end in the middle of another.
    sound = start.replace("\ufffd".encode(), "\ufffc".encode())
    return codecs.getincrementaldecoder("utf-8")("replace").decode(sound, final=len(start) < START_BYTES)


def _declared_encoding(start: bytes) -> str | None:
    """The encoding that a web page names for itself, unless that is Unicode, which its bytes show."""
    from charset_normalizer.constant import IANA_SUPPORTED
    from charset_normalizer.utils import any_specified_encoding

    declared = any_specified_encoding(start)
    if declared is None or declared not in IANA_SUPPORTED or declared.startswith("utf"):
        return None
    return _AS_BROWSERS_READ.get(declared, declared)
