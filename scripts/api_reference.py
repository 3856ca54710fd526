"""Write docs/api.md from the docstrings of the public names."""

import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from pairwise_plugins.support.files import atomic_text

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
INTRODUCTION = """# API reference

Everything on this page is public, and keeps working in later releases, as do the commands and their flags.
Other modules and names are internal. `python scripts/api_reference.py` writes this page from the docstrings.

A mistake that the caller can correct raises a subclass of `PairwiseError`: `InputError` for text or a file
that cannot be used, and `OptionError` for an unknown name or an impossible value. Import them from
`pairwise_plugins`, or from [`pairwise_plugins.errors`](#pairwise_pluginserrors), which has the others too.
"""
#: By module. "*" stands for its `__all__`; a name is described where it first appears.
PUBLIC = {
    "errors": "PairwiseError InputError OptionError CheckpointError TrainingError TruncationWarning "
    "RetrainingWarning",
    "": "*",
    "orderer": "*",
    "text.document": "Document Group Span Offer",
    "calibration": "Calibration",
    "data": "*",
    "data.readers": "check_file",
    "data.corpus": "load_corpus",
    "data.preparation": "prepare_corpus",
    "evaluation": "*",
    "evaluation.corpus_files": "CorpusFiles Evaluation",
    "evaluation.confidence": "calibrate check_calibration CalibrationResult",
    "evaluation.discrimination": "shuffle_test",
    "evaluation.outside.items": "make_items",
    "evaluation.comparison": "compare_systems Comparison",
    "views.paper_table": "comparison_table",
    "evaluation.anova": "repeated_measures_anova Anova tukey Contrast",
    "training": "*",
    "sharding": "run_sharded Workers",
    "experiments.reproduce": "ExperimentRun Plan",
    "experiments.report.page": "write_page",
    "onnx_backend.export": "export_onnx Agreement",
    "hosts.transformers_export": "export_transformers",
    "benchmark.run": "run_benchmark",
    "benchmark.settings": "Settings",
    "server.serving": "serve",
    "decoders": "*",
    "decoders.rules": "Rules",
    "decoders.scores": "OrderScores",
    "encoders": "*",
    "hosts": "*",
    "host": "Host Scores Scorer Capabilities Stepper",
    "checkpoint": "Checkpoint open_checkpoint writing_checkpoint",
    "testing": "*",
    "integrations.berson.host": "BersonHost",
    "integrations.berson.importer": "import_checkpoint",
    "integrations.berson.drop_in": "BersonBackbone BersonTokenizer",
    "integrations.berson.patching": "patch_code",
    "integrations.berson.output_order": "output_order_lines",
    "integrations.btsort": "*",
    "integrations.btsort.prepare": "prepare",
    "integrations.btsort.corpora": "read_test_set",
    "integrations.btsort.predict": "predict",
    "integrations.btsort.tsv": "write_rows",
    "integrations.btsort.sort": "score_results",
    "integrations.btsort.classifier": "import_classifier",
    "cli": "*",
}


def public_objects() -> Iterator[tuple[str, str, Any]]:
    """The module, name and value of each public class and function."""
    seen = []
    for path, names in PUBLIC.items():
        module = importlib.import_module(f"pairwise_plugins.{path}".rstrip("."))
        for name in module.__all__ if names == "*" else names.split():
            if callable(value := getattr(module, name)) and value not in seen:
                seen.append(value)
                yield module.__name__, name, value


def members(owner: Any) -> Iterator[tuple[str, Any]]:
    """A class's own public methods and properties that have a docstring."""
    if not inspect.isclass(owner):
        return
    for name, value in vars(owner).items():
        if isinstance(value, property | classmethod) or inspect.isfunction(value):
            member = getattr(owner, name)
            if member.__doc__ and not name.startswith(("_", "test_")):
                yield name, member


class _Text(str):
    __repr__ = str.__str__


def _call(name: str, value: Any) -> str:
    """The name and its parameters. Types are left to the type checker, which keeps this short."""
    if isinstance(value, property) or (inspect.isclass(value) and "__init__" not in vars(value)):
        fields = getattr(value, "_fields", None)
        return f"{name}({', '.join(fields)})" if fields else name
    if getattr(value, "_is_protocol", False):
        return name
    parameters = []
    for parameter in inspect.signature(value).parameters.values():
        default = parameter.default
        is_plain = default is parameter.empty or isinstance(default, str | int | float | tuple | None)
        parameters.append(
            parameter.replace(annotation=parameter.empty, default=default if is_plain else _Text("..."))
        )
    return name + str(inspect.Signature([parameter for parameter in parameters if parameter.name != "self"]))


def _markdown(docstring: str) -> str:
    """Google-style sections as lists, and examples and aligned tables as code."""
    blocks = []
    for block in re.split(r"\n\n(?! )", docstring):
        title, _, body = block.partition("\n")
        if title == "Example:":
            block = f"```pycon\n{textwrap.dedent(body)}\n```"
        elif re.fullmatch(r"[A-Z]\w+:", title):
            body = textwrap.dedent(body)
            listed = re.sub(r"(?m)^([\w*, ]+): ", r"- `\1`: ", body) if title != "Returns:" else body
            block = f"{title.replace('Args', 'Arguments')}\n{listed}"
        elif re.search(r":  +\S", block):
            block = f"```text\n{block}\n```"
        blocks.append(block)
    return "\n\n".join(blocks)


def _entry(level: int, name: str, value: Any) -> list[str]:
    call = textwrap.fill(_call(name, value), 110, subsequent_indent="    ", break_on_hyphens=False)
    docstring = inspect.getdoc(value)
    if not docstring or (is_dataclass(value) and docstring.startswith(f"{name}(")):
        raise ValueError(f"{name} is public and has no docstring")
    return [
        f"{'#' * level} `{name}`",
        *([f"```text\n{call}\n```"] if call != name else []),
        _markdown(docstring),
    ]


def reference() -> str:
    """The page."""
    blocks, current = [INTRODUCTION.strip()], None
    for module, name, value in public_objects():
        if module != current:
            blocks.append(f"## `{module}`")
            current = module
        blocks += _entry(3, name, value)
        for member_name, member in members(value):
            blocks += _entry(4, f"{name}.{member_name}", member)
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    with atomic_text(PAGE) as stream:
        stream.write(reference())
