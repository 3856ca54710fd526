"""The corpora, models and files of orders that jobs read, known by their content."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pairwise_plugins.checkpoints.catalog import pretrained_model
from pairwise_plugins.checkpoints.format import CARD_FILE, CHECKPOINT_ENTRIES, file_sha256
from pairwise_plugins.checkpoints.locate import open_checkpoint
from pairwise_plugins.data.batches import fingerprint
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation.references import references_hash
from pairwise_plugins.experiments.config import Spec
from pairwise_plugins.experiments.run.folder import OutputFolder, digest
from pairwise_plugins.experiments.run.synthetic import TINY_BACKBONES


def _unread(key: str) -> Spec:
    """Until an input is read, its name tells it from the others."""
    return {"hash": f"unread {key}", "paragraphs": None}


class Inputs:
    """Hashes of corpora and model folders: from disk if it `reads`, else from the output's record."""

    def __init__(self, data_dir: Path | None, output: OutputFolder, *, reads: bool) -> None:
        self._data_dir, self._reads = data_dir, reads
        self._folders = {name: output.root / "synthetic" / name for name in TINY_BACKBONES}
        self.known: dict[str, Spec] = {} if reads else output.read_run()["inputs"]

    def corpus(self, name: str, split: str, limit: Any, format: str | None, reading: Spec) -> Spec:
        """The `path`, `hash` and number of `paragraphs` of the first `limit` paragraphs of a file."""
        path = ((self._data_dir or Path()) / Path(name).expanduser()).absolute()
        key = f"corpus {name} {limit} {format}" + (f" {digest(reading)}" if reading else "")
        if self._reads and key not in self.known:
            if not path.exists():
                raise InputError(f"{path} does not exist; pass --data-dir with a folder that holds {name}")
            read = load_corpus(path, split=split, limit=limit, format=format, **reading)
            kept = [paragraph for paragraph in read if len(paragraph) > (split != "test")]
            if not kept:
                raise InputError(f"{path} has no paragraph to use")
            parses = [paragraph.parses for paragraph in kept]
            content = digest([fingerprint(kept), parses]) if any(parses) else fingerprint(kept)
            with suppress(InputError):  # malformed reference orders are not scored
                if split == "test" and (references := references_hash(kept)):
                    content = digest([content, references])
            self.known[key] = {"hash": content, "paragraphs": len(kept)}
        how = {"limit": limit, "format": format, **reading}
        return {"path": str(path), "reading": how, **self.known.get(key, _unread(key))}

    def model(self, name: str) -> tuple[str, str]:
        """Where a backbone or saved model is, and its identity: a hub id, or the hash of a folder."""
        folder, key = self._folders.get(name, Path(name).expanduser()), f"model {name}"
        if self._reads and key not in self.known:
            self.known[key] = {"hash": _folder_hash(folder) if folder.is_dir() else None}
            if named := pretrained_model(name):  # a later release may ship other weights under this name
                self.known[key] = {"hash": None, "identity": f"{name} {_folder_hash(named.folder)}"}
        found = self.known.get(key, {"hash": None})
        if found["hash"]:
            return str(folder.absolute()), f"folder {found['hash']}"
        return name, found.get("identity", name)

    def checkpoint(self, name: str) -> str:
        """The hash of a model that is only tested. Other files in its folder do not count."""
        key = f"checkpoint {name}"
        if self._reads and key not in self.known:
            entries = [
                open_checkpoint(name).folder / entry for entry in CHECKPOINT_ENTRIES if entry != CARD_FILE
            ]
            self.known[key] = {"hash": digest([_hash(path) for path in entries if path.exists()])}
        return str(self.known.get(key, _unread(key))["hash"])

    def orders(self, name: str, corpus: str, test: Spec) -> str:
        """The hash of a file of orders, with that of the test file, whose ids and shuffles they refer to."""
        key, path = f"orders {name} on {corpus}", Path(name).expanduser()
        if self._reads and key not in self.known:
            if not path.is_file():
                raise InputError(f"there is no file of orders at {path.absolute()}")
            self.known[key] = {"hash": digest([_hash(path), _hash(Path(test["path"]))])}
        return str(self.known.get(key, _unread(key))["hash"])


def _hash(path: Path) -> str:
    return _folder_hash(path) if path.is_dir() else file_sha256(path)


def _folder_hash(folder: Path) -> str:
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = (name for name in names if not any(part.startswith(".") for part in name.parts))
    return digest({name.as_posix(): file_sha256(folder / name) for name in visible})
