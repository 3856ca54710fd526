"""The README.md that is generated into every checkpoint."""

import json
import re
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

from pairwise_plugins.checkpoints.catalog import list_models

if TYPE_CHECKING:
    from huggingface_hub import EvalResult

# The heading and its one paragraph, which release 0.1.0 wrote as JSON.
_CALIBRATION_SECTION = re.compile(r"\n## Calibration\n\n(?:```json|The temperature is ).*\n(?:.+\n)*|\Z")


def render_model_card(
    config: dict[str, Any], *, language: list[str] | None = None, license: str | None = None
) -> str:
    """Markdown for a checkpoint's config.

    `language` defaults to the corpora's, if they all name theirs, and `license` to that of the last training.
    """
    from huggingface_hub import ModelCard, ModelCardData

    trained_on = [corpus for run in config["history"] for corpus in _corpora(run.get("train"))]
    if language is None and all(corpus.get("languages") for corpus in trained_on):
        language = sorted({code for corpus in trained_on for code in corpus["languages"]})
    # A backbone from the hub is pinned to a commit, and one from a folder is not.
    pinned = (re.fullmatch(r"(.+)@[0-9a-f]{40}", backbone["source"]) for backbone in config["backbones"])
    last = config["history"][-1] if config["history"] else {}
    results = _validation_results(last)
    name = "-".join(part["name"] for part in (config["encoder"], config["host"]) if part)
    data = ModelCardData(
        library_name="pairwise-plugins",
        tags=["sentence-ordering"],
        base_model=sorted({match[1] for match in pinned if match}) or None,
        language=language or None,
        license=license or last.get("license") or "unknown",
        model_name=name if results else None,
        eval_results=results or None,
    )
    template = str(Path(__file__).with_suffix(".jinja"))
    helpers: dict[str, Any] = {"code": _code, "cell": _cell, "corpora": _corpora, "rounded": _rounded}
    card = ModelCard.from_template(data, template, config=config, **helpers)
    return with_calibration(str(card), config.get("calibration"))


def with_calibration(card: str, calibration: dict[str, Any] | None) -> str:
    """`card` with its calibration paragraph added or renewed. A card that we did not start is left alone."""
    if not calibration or "\nlibrary_name: pairwise-plugins\n" not in card:
        return card
    # A pretrained model's card loads it by name, which would pass over a copy's new calibration.
    for model in list_models():
        card = card.replace(
            f'= Orderer.from_pretrained("{model.name}")', '= Orderer.from_pretrained("this/folder")'
        )
    (shortest, longest), (first, last) = calibration["lengths"], calibration["temperatures"]
    names = ", ".join(_code(corpus["name"]) for corpus in _corpora(calibration["data"]))
    text = f"The temperature is {first} up to {shortest} sentences and {last} from {longest} on."
    text += f" It was fitted on {names}." if names else ""
    return _CALIBRATION_SECTION.sub(lambda _: f"\n## Calibration\n\n{text}\n", card, count=1)


def _validation_results(run: dict[str, Any]) -> list["EvalResult"]:
    """A training's validation scores, for the hub's `model-index`. They are of all its corpora together."""
    from huggingface_hub import EvalResult

    scores, corpora = run.get("validation_scores"), _corpora(run.get("validation"))
    if not isinstance(scores, dict) or not corpora:
        return []
    # The hub takes only such characters in a data set's id.
    names = [
        re.sub(r"[^\w.-]+", "-", PureWindowsPath(str(one["name"])).name, flags=re.ASCII) for one in corpora
    ]
    name = "_".join(dict.fromkeys(names))
    return [
        EvalResult(
            task_type="sentence-ordering",
            task_name="Sentence ordering",
            dataset_type=name,
            dataset_name=name,
            dataset_split="validation",
            metric_type=metric,
            metric_value=_rounded(value),
        )
        for metric, value in scores.items()
        if isinstance(value, float)
    ]


def _rounded(value: object) -> object:
    return round(value, 4) if isinstance(value, float) else value


def _corpora(value: object) -> list[dict[str, Any]]:
    """`value` if it lists corpora as `train` describes them; a plugin's history may hold anything."""
    listed = value if isinstance(value, list) else []
    return listed if all(isinstance(item, dict) and "name" in item for item in listed) else []


def _code(value: object) -> str:
    """A code span that no backtick or line break in `value` can end early."""
    text = " ".join((value if isinstance(value, str) else json.dumps(value)).split())
    longest = max(map(len, re.findall("`+", text)), default=0)
    return f"{'`' * (longest + 1)} {text} {'`' * (longest + 1)}" if longest else text and f"`{text}`"


def _cell(value: object) -> str:
    """In a table, a bar ends the cell even inside a code span."""
    return str(value) if isinstance(value, int | float) else re.sub(r"(\\*)\|", r"\1\1\\|", _code(value))
