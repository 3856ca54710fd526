"""Reading a pipe whose writer waits for an answer: looking ahead ends when the input pauses."""

import os
import queue
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Generic, TypeVar

from pairwise_plugins.support.files import StrPath

Item = TypeVar("Item")

#: Seconds without input that end a batch, and that end the sample from which a format is detected.
BATCH_PAUSE, SAMPLE_PAUSE = 0.002, 0.25
_MOST_WAITING = 512
_END = object()


def is_pipe(source: StrPath) -> bool:
    """Whether more of `source`, where "-" is standard input, may be written while it is being read."""
    try:
        status = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).expanduser().stat()
    except (OSError, ValueError):  # not a file at all; whoever opens it says why
        return False
    return not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode))


class Pipe:
    """Knows for how long a read from a pipe, a socket or a terminal has been waiting."""

    _waiting_since: float | None = None
    #: Whether a sample was cut short because the writer paused, perhaps to wait for an answer.
    has_cut_sample = False

    def read(self, read: Callable[[int], bytes], size: int) -> bytes:
        """`read(size)`, timed."""
        self._waiting_since = time.monotonic()
        try:
            return read(size)
        finally:
            self._waiting_since = None

    def has_paused(self, seconds: float) -> bool:
        """Whether all that has arrived has been read, and nothing more has come for that long."""
        since = self._waiting_since
        return since is not None and time.monotonic() - since >= seconds


class ReadAhead(Generic[Item]):
    """`items`, of which a thread fetches the first `limit`, so that waiting for one can be given up."""

    def __init__(self, items: Iterator[Item], limit: int | None = None) -> None:
        self._items = items
        self._queue: queue.Queue[tuple[object, BaseException | None]] = queue.Queue(_MOST_WAITING)
        self.has_ended = False
        # It may wait for input for ever, and must not keep the program from ending.
        threading.Thread(target=self._fetch, args=[limit], daemon=True).start()

    def _fetch(self, limit: int | None) -> None:
        try:
            for item in islice(self._items, limit):
                self._queue.put((item, None))
        except BaseException as error:  # raised again where the item was wanted
            self._queue.put((_END, error))
        else:
            self._queue.put((_END, None))

    def until(self, give_up: Callable[[], bool]) -> Iterator[Item]:
        """The fetched items, until there are no more, or none is at hand and `give_up` says so."""
        while not self.has_ended:
            try:
                item, error = self._queue.get(timeout=BATCH_PAUSE)
            except queue.Empty:
                # In this order: an item may have been put just before the next read began to wait.
                if give_up() and self._queue.empty():
                    return
                continue
            self.has_ended = item is _END
            if error is not None:
                raise error
            if not self.has_ended:
                yield item  # type: ignore[misc]

    def __iter__(self) -> Iterator[Item]:
        yield from self.until(lambda: False)
        yield from self._items


def first_items(
    items: Iterator[Item], limit: int, pipe: Pipe | None, is_enough: Callable[[list[Item]], bool] = bool
) -> tuple[list[Item], Iterator[Item]]:
    """The first `limit` items, or fewer if `pipe` pauses once they are enough; and the items after those."""
    if pipe is None:
        return list(islice(items, limit)), items
    ahead, head = ReadAhead(items, limit), list[Item]()
    # Asked once for each length of the head, however long the pause.
    suffices = cache(lambda _: is_enough(head))
    for item in ahead.until(lambda: pipe.has_paused(SAMPLE_PAUSE) and suffices(len(head))):
        head.append(item)
    if not ahead.has_ended:
        pipe.has_cut_sample = True
    return head, iter(ahead)


def bursts(items: Iterable[Item], pipe: Pipe) -> Iterator[Iterator[Item]]:
    """`items` in lazy runs, each of which ends when the pipe pauses. Finish one before taking the next."""
    ahead = ReadAhead(iter(items))

    def burst(first: Item) -> Iterator[Item]:
        yield first
        yield from ahead.until(lambda: pipe.has_paused(BATCH_PAUSE))

    return map(burst, ahead.until(lambda: False))
