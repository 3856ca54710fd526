"""`pairwise compare`"""

import argparse
import glob
from dataclasses import asdict
from pathlib import Path

from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.evaluation.comparison import compare_systems
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.support.outputs import check_outputs, open_output
from pairwise_plugins.views.paper_table import (
    SPREADS,
    comparison_table,
)
from pairwise_plugins.views.scores import format_comparison
from pairwise_plugins.views.tables import TABLE_FORMATS, check_label
from pairwise_plugins.views.terminal import json_line, show

_METRICS = ["accuracy", "tau", "pmr"]


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    summary = "test the differences between systems on the same paragraphs, and write a table of them"
    parser = shared.add_command(commands, "compare", run, summary)
    usage = (
        "a file of pairwise evaluate --predictions; or NAME=FILE,FILE or 'NAME=*.jsonl', a file for each seed"
    )
    parser.add_argument("first", metavar="SYSTEM", help=usage)
    parser.add_argument("second", metavar="SYSTEM", help="another, on the same corpus")
    parser.add_argument("others", nargs="*", default=[], metavar="SYSTEM", help="any number of others")
    parser.add_argument(
        "--against", metavar="NAME", help="test the others against this one (default: all pairs)"
    )
    parser.add_argument("--by", metavar="FIELD", help="compare for each value of a field, such as corpus")
    parser.add_argument(
        "--metrics",
        type=lambda text: text.split(","),
        metavar="A,B,...",
        help=f"default: {','.join(_METRICS)}",
    )
    parser.add_argument("--json", action="store_true", help="print the comparison as one JSON object")
    table = parser.add_argument_group("a table for a paper")
    table.add_argument("--table", metavar="FILE", help="write it here: FILE.tex, FILE.md or FILE.csv")
    table.add_argument("--spread", choices=SPREADS, help="beside each mean (default: sd, over the seeds)")
    table.add_argument("--caption", metavar="TEXT", help=r"as in a name, only \(...\) is mathematics")
    table.add_argument("--label", metavar="KEY", help=r"for LaTeX's \ref, such as tab:results")
    table.add_argument("--overwrite", action="store_true", help="replace the table's file")


def run(arguments: argparse.Namespace) -> None:
    """Print each system's scores and the differences between them, and write the table if asked."""
    given = [arguments.first, arguments.second, *arguments.others]
    systems = _systems(given)
    _check(arguments, systems)
    comparison = compare_systems(
        systems, arguments.metrics or _METRICS, against=arguments.against, by=arguments.by
    )
    if arguments.table:
        table = comparison_table(
            comparison,
            by=arguments.by,
            caption=arguments.caption or "",
            label=arguments.label,
            spread=arguments.spread or "sd",
        )
        with open_output(arguments.table) as stream:
            stream.write(table.text(_ending(arguments.table)))
    show(json_line(asdict(comparison)) if arguments.json else format_comparison(comparison))


def _systems(given: list[str]) -> dict[str, list[str]]:
    """Each system's files by its name: by default that of its file, or its path if two are alike."""
    named = [_system(text) for text in given]
    stems = [Path(text.removesuffix(".gz")).stem for text in given]
    systems: dict[str, list[str]] = {}
    for text, stem, (name, files) in zip(given, stems, named, strict=True):
        if name in systems:
            raise OptionError(f"two systems are called {name}; list a system's seeds as {name}=FILE,FILE")
        name = name or (stem if stems.count(stem) == 1 and files == [text] else text)
        systems[f"{name} ({len(systems) + 1})" if name in systems else name] = files
    return systems


def _system(text: str) -> tuple[str, list[str]]:
    if Path(text).expanduser().exists():
        return "", [text]
    # A name may hold an equals sign, as in \(k=2\), and so may a path, as in runs/lr=0.1/.
    cuts = [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == "="]
    name, listed = next((cut for cut in cuts if all(map(_matches, cut[1].split(",")))), ("", text))
    files: list[str] = []
    for pattern in listed.split(","):
        if not (found := _matches(pattern)) and listed != "-":
            wanted = cuts[-1][1] if cuts else listed
            missing = next((one for one in wanted.split(",") if not _matches(one)), pattern)
            raise InputError(f"cannot read {missing}: No such file or directory")
        files += found or [pattern]
    if len({Path(file).resolve() for file in files}) < len(files):
        raise OptionError(f"{text} names a file twice, which would count as two seeds")
    return name.strip(), files


def _matches(pattern: str) -> list[str]:
    path = Path(pattern).expanduser()
    return [str(path)] if pattern and path.exists() else sorted(glob.glob(str(path)) if pattern else [])  # noqa: PTH207


def _check(arguments: argparse.Namespace, systems: dict[str, list[str]]) -> None:
    if arguments.table is None:
        if arguments.spread or arguments.caption or arguments.label:
            raise OptionError("--spread, --caption and --label are for a table; name its file with --table")
        return
    check_choice("the ending of --table", _ending(arguments.table), TABLE_FORMATS)
    check_label(arguments.label, "--label")
    inputs = [file for files in systems.values() for file in files]
    check_outputs({"table": arguments.table}, inputs, overwrite=arguments.overwrite)


def _ending(file: str) -> str:
    return Path(file).suffix.lower().removeprefix(".")
