"""The original downloads of the papers' corpora, turned into JSON Lines with the papers' splits."""

import gzip
import json
import logging
import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.data.formats.logeswaran import is_corpus_folder
from pairwise_plugins.errors import InputError, import_extra
from pairwise_plugins.support.files import StrPath, publish, staging_folder
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.support.outputs import check_inputs_kept, check_output_folder
from pairwise_plugins.text.paragraph import Paragraph

logger = logging.getLogger(__name__)

Splits = dict[str, list[Paragraph]]

SPLITS = ("train", "validation", "test")
CORPORA = ("rocstories", "sind", "acl", "nips", "nsf")
#: As published by Manku and Paul, who use neither NIPS nor NSF.
PAPER_SIZES = {
    "rocstories": {"train": 78_529, "validation": 9_816, "test": 9_817},
    "sind": {"train": 40_155, "validation": 4_990, "test": 5_055},
    "acl": {"train": 8_569, "validation": 962, "test": 2_626},
}
#: The download of ROCStories is reported to have one story fewer than the paper's splits add up to.
_SIZES_OF_98_161 = {"train": 78_528, "validation": 9_816, "test": 9_817}
_SEED = 420
_SIND_NAMES = {"train": "train", "validation": "val", "test": "test"}


def prepare_corpus(
    corpus: str, paths: Sequence[StrPath], output: StrPath, *, overwrite: bool = False, **options: Any
) -> dict[str, tuple[Path, int]]:
    """Turn a corpus's original download into train, validation and test files, all or none.

    Args:
        corpus: "rocstories", "sind", "acl", "nips" or "nsf".
        paths: The unpacked folder; or ROCStories' two CSV files, or SIND's three JSON files.
        output: The folder to write.
        overwrite: Whether `output` may be a folder that is not empty.
        options: As for `read_paragraphs`.

    Returns:
        Each split's file and number of paragraphs.
    """
    check_choice("the corpus", corpus, CORPORA)
    sources, output = [Path(path).expanduser() for path in paths], Path(output).expanduser()
    # In a folder, only the download's own files are read, and none has one of these names.
    files = [source for source in sources if source.is_file()]
    check_inputs_kept(output, [f"{split}.jsonl.gz" for split in SPLITS], files)
    check_output_folder(output, overwrite=overwrite)
    for source in sources:
        if not source.exists():
            raise InputError(f"cannot read {source}: No such file or directory")
    read = {"rocstories": _rocstories, "sind": _sind}.get(corpus, _logeswaran)
    splits = read(sources, options)
    for split, paragraphs in splits.items():
        if not any(map(len, paragraphs)):
            raise InputError(f"the {split} split has no sentences; is the download whole?")
    _warn_of_sizes(corpus, splits)
    _warn_of_overlap(splits)
    targets = {split: output / f"{split}.jsonl.gz" for split in SPLITS}
    with staging_folder(output) as staging:
        for split, target in targets.items():
            _write(splits[split], staging / target.name)
        publish([(staging / target.name, target) for target in targets.values()])
    return {split: (target, len(splits[split])) for split, target in targets.items()}


def _rocstories(sources: Sequence[Path], options: dict[str, Any]) -> Splits:
    splitter = import_extra("sklearn.model_selection", "the split of ROCStories", package="scikit-learn")
    files = _files(sources, r"(?!.*cloze).*roc.*\.csv(\.gz)?")
    if not files:
        raise InputError(f"{sources[0]} has no CSV file with ROCStories in its name; name the two files")
    # The split depends on the order of the rows, so it must not depend on that of the arguments.
    if all(years := [re.findall("2016|2017", path.name) for path in files]):
        files = [path for _, path in sorted(zip(years, files, strict=True))]
    elif len(files) > 1:
        logger.warning("the files' names show no year; for the paper's split, spring 2016 must come first")
    stories = [story for path in files for story in load_corpus(path, split="train", **options)]
    if len(stories) < 10:
        raise InputError(f"{len(stories)} stories are too few to split 8:1:1; is the download whole?")
    rest, test = splitter.train_test_split(stories, test_size=1 / 10, random_state=_SEED)
    # Given as a fraction, a ninth would be rounded up, to one story more than the paper has.
    train, validation = splitter.train_test_split(rest, test_size=round(len(rest) / 9), random_state=_SEED)
    return {"train": train, "validation": validation, "test": test}


def _sind(sources: Sequence[Path], options: dict[str, Any]) -> Splits:
    files = _files(sources, r".*\.story-in-sequence\.json(\.gz)?")
    chosen = {}
    for split, start in _SIND_NAMES.items():
        found = [path for path in files if path.name.lower().startswith(start)]
        if len(found) != 1:
            raise InputError(
                f"expected one {start}.story-in-sequence.json in {', '.join(map(str, sources))}, but found "
                f"{len(found)}; name the unpacked folder of SIS-with-labels, or its three files"
            )
        chosen[split] = found[0]
    return {split: load_corpus(path, split=split, **options) for split, path in chosen.items()}


def _logeswaran(sources: Sequence[Path], options: dict[str, Any]) -> Splits:
    if len(sources) != 1 or not is_corpus_folder(sources[0]):
        raise InputError(f"expected one folder with split/ and txt_tokenized/ in it, not {sources[-1]}")
    return {split: load_corpus(sources[0], split=split, **options) for split in SPLITS}


def _files(sources: Sequence[Path], pattern: str) -> list[Path]:
    """The files among `sources` and, below the folders among them, those whose names match."""
    found: dict[Path, Path] = {}
    for source in sources:
        below = (path for path in sorted(source.rglob("[!.]*")) if re.fullmatch(pattern, path.name.lower()))
        for path in below if source.is_dir() else [source]:
            found.setdefault(path.resolve(), path)
    return list(found.values())


def _warn_of_sizes(corpus: str, splits: Splits) -> None:
    sizes = {split: len(splits[split]) for split in SPLITS}
    if PAPER_SIZES.get(corpus, sizes) != sizes and (corpus, sizes) != ("rocstories", _SIZES_OF_98_161):
        ours, theirs = (
            " / ".join(f"{size:,}" for size in each.values()) for each in (sizes, PAPER_SIZES[corpus])
        )
        logger.warning(
            "the splits have %s paragraphs and the paper's %s, so results will not compare", ours, theirs
        )


def _warn_of_overlap(splits: Splits) -> None:
    """Paragraphs count as the same if they differ only in letter case, spaces and punctuation."""
    texts = {
        split: [re.sub(r"\W", "", "".join(paragraph.sentences)).casefold() for paragraph in paragraphs]
        for split, paragraphs in splits.items()
    }
    for earlier, later in combinations(SPLITS, 2):
        seen = set(texts[earlier]) - {""}
        shared = [one.id for one, text in zip(splits[later], texts[later], strict=True) if text in seen]
        if shared:
            message = "%s paragraphs whose text is also in %s: %d, such as %r"
            logger.warning(message, later, earlier, len(shared), shared[0])


def _write(paragraphs: list[Paragraph], path: Path) -> None:
    # With no time in its header, the same download always gives the same bytes.
    with gzip.GzipFile(path, "wb", compresslevel=6, mtime=0) as stream:
        for paragraph in paragraphs:
            record = {"id": paragraph.id, "sentences": paragraph.sentences}
            stream.write(json.dumps(record).encode() + b"\n")
