"""Sentences to parses, with spaCy and a cache."""

import hashlib
import importlib.util
import json
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from tqdm import tqdm

from pairwise_plugins.checkpoints.format import file_sha256
from pairwise_plugins.errors import OptionError
from pairwise_plugins.lapata.cache import Parse, ParseCache
from pairwise_plugins.lapata.pipeline import DEFAULT_PARSER, Pipeline, open_pipeline

PARSER_VARIABLE = "PAIRWISE_SPACY_MODEL"
#: The parser reads this much of a sentence; its memory grows with the length of a batch.
MAX_CHARACTERS = 5000


class Parser:
    """A spaCy model, by package name or folder. spaCy is imported only if the cache lacks a sentence."""

    def __init__(self, model: str | None = None) -> None:
        self.folder = find_model(model or os.environ.get(PARSER_VARIABLE) or DEFAULT_PARSER)
        self.name = _model_name(self.folder)
        self.cache = ParseCache(_fingerprint(self.folder))
        self._pipeline: Pipeline | None = None

    def parse(self, sentences: Iterable[str]) -> Iterator[tuple[str, Parse]]:
        """Each distinct sentence with its parse, in no particular order."""
        return self.cache.get(sentences, self._run_spacy)

    def _run_spacy(self, sentences: list[str]) -> Iterator[tuple[str, Parse]]:
        self._pipeline = self._pipeline or open_pipeline(self.folder)
        parses = self._pipeline([sentence[:MAX_CHARACTERS] for sentence in sentences])
        shown = tqdm(parses, total=len(sentences), desc="parsing", unit=" sentences", disable=None, delay=2)
        return zip(sentences, shown, strict=True)


def find_model(model: str) -> Path:
    """The folder that holds the model's config.cfg. Nothing is imported to find it."""
    places = [Path(model).expanduser()]
    if model.isidentifier() and model not in sys.builtin_module_names:
        package = importlib.util.find_spec(model) if model != "__main__" else None
        places += map(Path, (package and package.submodule_search_locations) or [])
    for place in places:
        # A model's package keeps its data one level down, in a folder named for its version.
        is_package = any((place / name).is_file() for name in ("__init__.py", "meta.json"))
        versions = place.glob("*-*") if is_package else []
        for folder in (place, *sorted(versions, reverse=True)):
            if (folder / "config.cfg").is_file() and (folder / "meta.json").is_file():
                return folder.resolve()
    package_name = model if model.isidentifier() else DEFAULT_PARSER
    raise OptionError(
        f"there is no spaCy model {model!r}; install one with: pip install spacy && python -m spacy download "
        f"{package_name} (or give a model's folder, as the parser option or else in {PARSER_VARIABLE})"
    )


def _model_name(folder: Path) -> str:
    try:
        meta = json.loads((folder / "meta.json").read_text(encoding="utf-8"))
        return f"{meta['lang']}_{meta['name']}-{meta['version']}"
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise OptionError(f"the spaCy model {folder} has a damaged meta.json; install it again") from error


def _fingerprint(folder: Path) -> str:
    """A hash of the content, since a retrained model usually keeps its name and version."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return hashlib.sha256(bytes.fromhex("".join(map(file_sha256, files)))).hexdigest()
