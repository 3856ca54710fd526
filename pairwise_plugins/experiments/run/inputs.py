"""The corpora, models and files of orders that jobs read, known by their content."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.checkpoints.catalog import pretrained_model
from pairwise_plugins.checkpoints.format import CARD_FILE, CHECKPOINT_ENTRIES, file_sha256
from pairwise_plugins.data.batches import fingerprint
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation.intervals import count_documents, document_numbers
from pairwise_plugins.evaluation.references import references_hash
from pairwise_plugins.evaluation.report import field_value
from pairwise_plugins.experiments.entries import Options
from pairwise_plugins.experiments.run.folder import OutputFolder, digest
from pairwise_plugins.experiments.run.records import InputRecord
from pairwise_plugins.experiments.run.synthetic import TINY_BACKBONES
from pairwise_plugins.support.spelling import spell


@dataclass(frozen=True)
class CorpusFile:
    """A split of a corpus, the options for `reading` it, and what an `InputRecord` says of it."""

    path: str
    reading: Options
    hash: str
    paragraphs: int | None
    documents: list[int] | None


class Inputs:
    """Hashes of corpora and model folders: from disk if it `reads`, else from the output's record."""

    def __init__(self, data_dir: Path | None, output: OutputFolder, *, reads: bool) -> None:
        self._data_dir, self._reads = data_dir, reads
        self._folders = {name: output.root / "synthetic" / name for name in TINY_BACKBONES}
        self.known: dict[str, InputRecord] = {} if reads else output.read_run().inputs

    def corpus(
        self, name: str, split: str, limit: int | None, format: str | None, reading: Options
    ) -> CorpusFile:
        """The first `limit` paragraphs of a file."""
        path = ((self._data_dir or Path()) / Path(name).expanduser()).absolute()
        key = f"corpus {name} {limit} {format}" + (f" {digest(reading)}" if reading else "")
        reading = {"limit": limit, "format": format, **reading}
        if self._reads and key not in self.known:
            if not path.exists():
                raise InputError(
                    f"{path} does not exist; pass {spell('data_dir')} with a folder that holds {name}"
                )
            self.known[key] = _read_corpus(path, split, reading)
        if self._reads and split == "test" and self.known[key].documents is None:
            # The same file was read for training.
            documents = _read_corpus(path, split, reading).documents
            self.known[key] = self.known[key].model_copy(update={"documents": documents})
        found = self.known.get(key, InputRecord(hash=None))
        return CorpusFile(str(path), reading, self._hash_of(key), found.paragraphs, found.documents)

    def model(self, name: str) -> tuple[str, str]:
        """Where a backbone or saved model is, and its identity: a hub id, or the hash of a folder."""
        folder, key = self._folders.get(name, Path(name).expanduser()), f"model {name}"
        if self._reads and key not in self.known:
            if named := pretrained_model(name):  # a later release may ship other weights under this name
                self.known[key] = InputRecord(hash=None, identity=f"{name} {_folder_hash(named.folder)}")
            else:
                self.known[key] = InputRecord(hash=_folder_hash(folder) if folder.is_dir() else None)
        found = self.known.get(key, InputRecord(hash=None))
        if found.hash:
            return str(folder.absolute()), f"folder {found.hash}"
        return name, found.identity or name

    def checkpoint(self, name: str) -> str:
        """The hash of a model that is only tested. Other files in its folder do not count."""
        key = f"checkpoint {name}"
        if self._reads and key not in self.known:
            entries = [
                open_checkpoint(name).folder / entry for entry in CHECKPOINT_ENTRIES if entry != CARD_FILE
            ]
            self.known[key] = InputRecord(hash=digest([_hash(path) for path in entries if path.exists()]))
        return self._hash_of(key)

    def orders(self, name: str, corpus: str, test: CorpusFile) -> str:
        """The hash of a file of orders, with that of the test file, whose ids and shuffles they refer to."""
        key, path = f"orders {name} on {corpus}", Path(name).expanduser()
        if self._reads and key not in self.known:
            if not path.is_file():
                raise InputError(f"there is no file of orders at {path.absolute()}")
            self.known[key] = InputRecord(hash=digest([_hash(path), _hash(Path(test.path))]))
        return self._hash_of(key)

    def _hash_of(self, key: str) -> str:
        """Until an input is read, its name tells it from the others."""
        return str(self.known[key].hash) if key in self.known else f"unread {key}"


def _read_corpus(path: Path, split: str, reading: Options) -> InputRecord:
    fewest = 1 if split == "test" else 2
    kept = [paragraph for paragraph in load_corpus(path, split=split, **reading) if len(paragraph) >= fewest]
    if not kept:
        raise InputError(f"{path} has no paragraph to use")
    parses = [paragraph.parses for paragraph in kept]
    content = digest([fingerprint(kept), parses]) if any(parses) else fingerprint(kept)
    if split != "test":
        return InputRecord(hash=content, paragraphs=len(kept))
    with suppress(InputError):  # malformed reference orders are not scored
        if references := references_hash(kept):
            content = digest([content, references])
    # They change no model's answers, so they are left out of the hash, and adding them costs no training.
    numbers = document_numbers(field_value(paragraph, "document") for paragraph in kept)
    documents = numbers.tolist() if count_documents(numbers) else []
    return InputRecord(hash=content, paragraphs=len(kept), documents=documents)


def _hash(path: Path) -> str:
    return _folder_hash(path) if path.is_dir() else file_sha256(path)


def _folder_hash(folder: Path) -> str:
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = (name for name in names if not any(part.startswith(".") for part in name.parts))
    return digest({name.as_posix(): file_sha256(folder / name) for name in visible})
