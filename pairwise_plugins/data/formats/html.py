"""Web pages. Their text is read as a Markdown document."""

import re
from importlib.util import find_spec

from pairwise_plugins.data.formats import document
from pairwise_plugins.data.lines import Line, Lines, non_blank
from pairwise_plugins.data.records import Reading, Records
from pairwise_plugins.errors import InputError, PairwiseError
from pairwise_plugins.text.limits import HEAD_LINES

MAX_TAGS = 500_000

_PAGE_START = re.compile(
    r"(?is)\s*(?:(?:<\?xml.*?>|<!--.*?-->)\s*)*+<(?:!doctype\s+html|html|head|body)[\s>]"
)
_BLOCK_START = re.compile(r"(?i)\s*<(?:article|div|h[1-6]|main|meta|ol|p|section|ul)[\s>]")
_TAG = re.compile(r"<[A-Za-z!]")


def detect(head: list[Line], reading: Reading) -> bool:
    """Whether the first lines start a page, or are a whole piece of one. Markdown may hold HTML too."""
    if reading.suffix in (".md", ".markdown"):
        return False
    lines = [line.strip() for _, line in non_blank(head)]
    text = "\n".join(lines)
    if _PAGE_START.match(text) or (reading.suffix in (".html", ".htm", ".xhtml") and _TAG.search(text)):
        return True
    is_all_tags = all(line.startswith("<") for line in lines) and text.endswith(">")
    return len(head) < HEAD_LINES and is_all_tags and _BLOCK_START.match(text) is not None


def read(lines: Lines, reading: Reading) -> Records:
    """A paragraph for each group of the page's text. Their documents together hold it all, as Markdown."""
    return read_page("\n".join(document.checked_lines(lines, reading)), reading)


def check_extra(*modules: str) -> None:
    """Name the whole extra if a part is missing, so that one installation is enough."""
    if not all(map(find_spec, modules)):
        raise PairwiseError(
            "reading HTML or Word needs the `documents` extra: pip install lxml mammoth markdownify"
        )


def read_page(page: str, reading: Reading) -> Records:
    """`read`, for a page in memory."""
    check_extra("lxml", "markdownify")
    from pairwise_plugins.data.formats.html_text import as_markdown

    if page.count("<") > MAX_TAGS:
        raise InputError(f"{reading.name} has more than the limit of {MAX_TAGS:,} tags; split it")
    try:
        text = as_markdown(page)
    except RecursionError:
        raise InputError(f"{reading.name} has tags that are nested too deeply; save it as text") from None
    except InputError as error:
        raise InputError(f"{reading.name}: {error}") from None
    if not text:
        return iter(())
    return document.read_text(
        text + "\n", "utf-8", reading, markdown=True, advice="tables and code stay in place"
    )
