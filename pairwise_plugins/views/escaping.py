"""Users' text in Markdown, LaTeX and CSV, where it stays text. Only \\(...\\) is taken for mathematics."""

import re
from collections.abc import Callable

# Braces must pair up and a comment must not start, or a slip in one name would break the whole table.
_MATHS = re.compile(r"\\\(((?:\\[^()`]|[^\\$%&#`])+?)\\\)")
_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"},
}


def one_line(text: str) -> str:
    """`text` without line breaks or control characters."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def markdown_text(text: str) -> str:
    """`text`, with nothing that Markdown or HTML would act on. Mathematics is in GitHub's notation."""

    def escaped(part: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$]|^[#+]|^-(?=[ -])", r"\\\g<0>", part)

    return _with_maths(text, escaped, lambda maths: "$`" + maths.replace("|", r"\|") + "`$")


def latex_text(text: str) -> str:
    """`text`, with nothing that LaTeX would act on."""
    return _with_maths(text, lambda part: "".join(_LATEX.get(one, one) for one in part), "${}$".format)


def spreadsheet_text(text: str) -> str:
    """`text`, which a spreadsheet will not run as a formula."""
    line = one_line(text)
    return f"'{line}" if re.match(r"[=+@]|-(?![\d.]*$)", line) else line


def _with_maths(text: str, plain: Callable[[str], str], maths: Callable[[str], str]) -> str:
    line, parts, end = one_line(text), [], 0
    for found in _MATHS.finditer(line):
        if found[1].count("{") == found[1].count("}"):
            parts += [plain(line[end : found.start()]), maths(found[1])]
            end = found.end()
    return "".join([*parts, plain(line[end:])])
