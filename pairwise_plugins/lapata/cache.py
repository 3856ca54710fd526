"""Parses and their features, kept between runs, in an SQLite file that several processes can share."""

import hashlib
import json
import sqlite3
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

from pairwise_plugins.errors import first_line
from pairwise_plugins.support.files import CACHE_VARIABLE, cache_folder
from pairwise_plugins.text.paragraph import Word

Parse = tuple[Word, ...]
Entries = Iterator[tuple[str, Any]]
Build = Callable[[Any], Any]
# The version is in the name, so that releases with different formats never read each other's file.
CACHE_FILE = "parses-v1.sqlite"
_SCHEMA = "CREATE TABLE IF NOT EXISTS parses (key BLOB PRIMARY KEY, words BLOB NOT NULL)"
_KEYS_PER_QUERY = 500
_ENTRIES_PER_WRITE = 2048


class ParsingWarning(UserWarning):
    """The cache cannot be used, or the parses are not of the kind that a model was trained on."""


def _parse(words: Any) -> Parse:
    return tuple(map(Word._make, words))


class ParseCache:
    """One parser's entries by text: its parses or, under another `kind`, something made from them.

    `build` makes an entry from its JSON. A cache that cannot be used only costs time and a warning.
    """

    def __init__(self, parser_fingerprint: str) -> None:
        self._parser = parser_fingerprint
        self._path = cache_folder() / CACHE_FILE
        self._usable = True

    def get(
        self,
        texts: Iterable[str],
        make: Callable[[list[str]], Entries],
        kind: str = "",
        build: Build = _parse,
    ) -> Entries:
        """Each distinct text with its entry, in any order. `make` supplies those that are not stored yet."""
        missing = dict.fromkeys(texts)
        for text, entry in self.read(list(missing), kind, build):
            del missing[text]
            yield text, entry
        made = make(list(missing)) if missing else iter(())
        while batch := dict(islice(made, _ENTRIES_PER_WRITE)):
            self.write(batch, kind)
            yield from batch.items()

    def read(self, texts: Iterable[str], kind: str = "", build: Build = _parse) -> Entries:
        """Those of `texts` that are stored, each with its entry."""
        remaining = iter(texts)
        while batch := {self._key(kind, text): text for text in islice(remaining, _KEYS_PER_QUERY)}:
            query = f"SELECT key, words FROM parses WHERE key IN ({','.join('?' * len(batch))})"
            for key, stored in self._execute(query, [list(batch)]):
                try:
                    entry = build(json.loads(zlib.decompress(stored)))
                except (zlib.error, ValueError, TypeError):
                    continue  # it fails zlib's checksum, and will be made again
                yield batch[key], entry

    def write(self, entries: Mapping[str, object], kind: str = "") -> None:
        """Store `entries`, in one transaction."""
        packed = [zlib.compress(json.dumps(entry).encode()) for entry in entries.values()]
        keys = [self._key(kind, text) for text in entries]
        self._execute("INSERT OR REPLACE INTO parses VALUES (?, ?)", zip(keys, packed, strict=True))

    def _key(self, kind: str, text: str) -> bytes:
        return hashlib.blake2b(f"{self._parser}{kind}\0{text}".encode(), digest_size=16).digest()

    def _execute(self, statement: str, parameters: Iterable[Sequence[bytes]]) -> list[Any]:
        """Run `statement` on each of `parameters`. Rows are fetched whole, so no lock outlasts the call."""
        if not self._usable:
            return []
        try:
            # The parses contain the user's text, so only the owner may read the folder.
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                database.execute(_SCHEMA)
                return [row for values in parameters for row in database.execute(statement, values)]
        except (OSError, sqlite3.Error) as error:
            self._usable = False
            warnings.warn(
                f"parsing without the cache {self._path} ({first_line(error)}); "
                f"delete it, or set {CACHE_VARIABLE} to another folder",
                ParsingWarning,
                stacklevel=1,
            )
            return []
