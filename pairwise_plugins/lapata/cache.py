"""Parses and their features, kept between runs, in an SQLite file that several processes can share."""

import hashlib
import json
import os
import sqlite3
import sys
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from pairwise_plugins.errors import first_line
from pairwise_plugins.text.paragraph import Word

Parse = tuple[Word, ...]
Entry = TypeVar("Entry")
CACHE_VARIABLE = "PAIRWISE_CACHE"
# The version is in the name, so that releases with different formats never read each other's file.
CACHE_FILE = "parses-v1.sqlite"
_KEYS_A_QUERY = 500


class ParsingWarning(UserWarning):
    """The cache cannot be used, or the parses are not of the kind that a model was trained on."""


def cache_folder() -> Path:
    """`PAIRWISE_CACHE`, or this library's part of the user's cache folder."""
    if chosen := os.environ.get(CACHE_VARIABLE):
        return Path(chosen).expanduser()
    usual = {"darwin": "~/Library/Caches", "win32": "~/AppData/Local"}.get(sys.platform, "~/.cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or usual).expanduser() / "pairwise-plugins"


class ParseCache:
    """The parses of one parser, by text. A cache that cannot be used costs time and a warning, no more."""

    def __init__(self, parser_fingerprint: str) -> None:
        self._parser = parser_fingerprint
        self._path = cache_folder() / CACHE_FILE
        self._usable = True

    def read(self, texts: Iterable[str]) -> Iterator[tuple[str, Parse]]:
        """Those of `texts` that are stored, each with its parse."""
        return self.read_kind("", texts, lambda words: tuple(map(Word._make, words)))

    def write(self, parses: Mapping[str, Parse]) -> None:
        """Store `parses`, in one transaction."""
        self.write_kind("", parses)

    def read_kind(
        self, kind: str, texts: Iterable[str], build: Callable[[Any], Entry]
    ) -> Iterator[tuple[str, Entry]]:
        """Those of `texts` that have an entry of this `kind`, each with what `build` makes of its JSON."""
        if not self._usable:
            return
        with self._giving_up_on_failure(), closing(self._connect()) as database:
            remaining = iter(texts)
            while batch := {self._key(kind, text): text for text in islice(remaining, _KEYS_A_QUERY)}:
                query = f"SELECT key, words FROM parses WHERE key IN ({','.join('?' * len(batch))})"
                # Fetched whole, so that no lock is held while the caller works.
                for key, stored in database.execute(query, list(batch)).fetchall():
                    try:
                        entry = build(json.loads(zlib.decompress(stored)))
                    except (zlib.error, ValueError, TypeError):
                        continue  # it fails zlib's checksum, and will be made again
                    yield batch[key], entry

    def write_kind(self, kind: str, entries: Mapping[str, object]) -> None:
        """Store something else that was made from each text's parse, in one transaction."""
        if not self._usable:
            return
        rows = [
            (self._key(kind, text), zlib.compress(json.dumps(entry).encode()))
            for text, entry in entries.items()
        ]
        with self._giving_up_on_failure(), closing(self._connect()) as database, database:
            database.executemany("INSERT OR REPLACE INTO parses VALUES (?, ?)", rows)

    def _key(self, kind: str, text: str) -> bytes:
        return hashlib.blake2b(f"{self._parser}{kind}\0{text}".encode(), digest_size=16).digest()

    def _connect(self) -> sqlite3.Connection:
        # The parses spell out the users' text, so the folder is theirs alone.
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        database = sqlite3.connect(self._path, timeout=60)
        try:
            database.execute("CREATE TABLE IF NOT EXISTS parses (key BLOB PRIMARY KEY, words BLOB NOT NULL)")
        except sqlite3.Error:
            database.close()
            raise
        return database

    @contextmanager
    def _giving_up_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self._usable = False
            warnings.warn(
                f"parsing without the cache {self._path} ({first_line(error)}); "
                f"delete it, or set {CACHE_VARIABLE} to another folder",
                ParsingWarning,
                stacklevel=1,
            )
