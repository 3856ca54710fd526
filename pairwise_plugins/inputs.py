"""The files and folders that a call reads, which none of its outputs may replace.

These are generators, so the work is done only if there is an old output to compare them with.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.checkpoints.format import CHECKPOINT_ENTRIES
from pairwise_plugins.data.data_sets import name_and_parts
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.support.files import StrPath


def files_read(corpora: Iterable[StrPath], models: Iterable[StrPath | None] = ()) -> Iterator[StrPath]:
    """What is read for `corpora` and for `models`, where None is the default model."""
    from huggingface_hub.constants import HF_HUB_CACHE

    yield from Path(HF_HUB_CACHE).glob("*--*")  # models--owner--name and datasets--owner--name
    for corpus in corpora:
        yield from (corpus, name_and_parts(corpus)[0])
    for model in models:
        # A model that does not open fails the call, and a failed call replaces nothing.
        with suppress(CheckpointError):
            checkpoint = open_checkpoint(model, local_files_only=True)
            # Results are often kept in the model's folder, so only its own entries count.
            yield from (checkpoint.folder / name for name in CHECKPOINT_ENTRIES)
            for backbone in checkpoint.backbones:
                yield from pretrained_files(backbone["source"])
            if isinstance(parser := checkpoint.host["options"].get("parser"), str):
                yield parser  # the count model's spaCy pipeline may be a folder


def pretrained_files(*folders: StrPath | None) -> Iterator[Path]:
    """The files of backbones, tokenizers or other code's checkpoints. Their subfolders are never read."""
    for folder in filter(None, folders):
        yield from filter(Path.is_file, Path(folder).expanduser().glob("*"))
