"""Users' text in Markdown, LaTeX and CSV, where it stays text. Only \\(...\\) is taken for mathematics."""

import re
import unicodedata
from collections.abc import Callable

# Braces must pair up and a comment must not start, or a slip in one name would break the whole table.
_MATHS = re.compile(r"\\\(((?:\\[^()`]|[^\\$%&#`])+?)\\\)")
_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"},
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon "
    "phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
# pdfLaTeX stops at these characters.
_SYMBOLS = {
    **{
        unicodedata.lookup(
            f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name.upper().replace('MBD', 'MD')}"
        ): f"\\{name}"
        for name in _GREEK.split()
    },
    **{"\u2264": r"\le", "\u2265": r"\ge", "\u2260": r"\ne", "\u2248": r"\approx", "\u221e": r"\infty"},
    **{"\u2212": "-", "\u2194": r"\leftrightarrow", "\u21d2": r"\Rightarrow"},
    **{"\u00b1": r"\pm", "\u2191": r"\uparrow", "\u2193": r"\downarrow"},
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

    def symbol(found: re.Match[str]) -> str:
        return f"${_SYMBOLS[found[0]]}$" if found[0] in _SYMBOLS else found[0]

    def escaped(part: str) -> str:
        part = "".join(_LATEX.get(one, one) for one in part)
        # TeX would join -- into a dash and !` into a Spanish mark, and print every " as a closing one.
        part = re.sub(r"-(?=-)|[!?](?=`)", r"\g<0>{}", part)
        part = re.sub(r'(?<![^\s(])"(?=\S)', "``", part)
        # A Greek word is left to an engine that has the script.
        return re.sub(r"[\u0370-\u03ff]{3,}|[^ -~]", symbol, part)

    def maths(part: str) -> str:
        return "$" + "".join(f"{_SYMBOLS[one]} " if one in _SYMBOLS else one for one in part) + "$"

    return _with_maths(text, escaped, maths)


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
