"""A graph's calls on all the cores, whether there are many calls or one."""

import ctypes
import os
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar
from weakref import WeakSet

from numpy.typing import NDArray

from pairwise_plugins.onnx_backend.format import OnnxSettings, check_file
from pairwise_plugins.onnx_backend.session import Session, map_in_threads
from pairwise_plugins.support.cores import thread_count

Item = TypeVar("Item")

# One call has too few tokens to keep more busy.
_MOST_THREADS_A_CALL = 8
_runners: "WeakSet[GraphRunner]" = WeakSet()


class GraphRunner:
    """Gives many calls a thread each, and shares a lone call among the threads. The numbers are the same.

    A session's threads are fixed when it is opened, and a second one would hold the weights again. So the
    one session is replaced once it has been of the wrong kind for longer than opening it took.

    A `traced` graph is torch's own export, whose rounding might depend on the threads. Its calls get one.
    """

    def __init__(self, path: Path, settings: OnnxSettings, *, traced: bool = False) -> None:
        check_file(path, settings)
        self._path, self._settings, self._traced = path.resolve(), settings, traced
        self._version, self._lock = _version_of(self._path), Lock()
        self._calls, self._misfit_seconds, self._threads = 0, 0.0, self._threads_for(1)
        self._session: Session | None = self._open()
        _runners.add(self)

    def map(
        self, inputs_of: Callable[[Item], Mapping[str, NDArray[Any]]], items: Sequence[Item]
    ) -> list[NDArray[Any]]:
        """The graph's output for each item, from a call of its own."""
        with self._lock:
            threads = self._threads_for(self._calls + len(items))
            if self._misfit_seconds > self._opening_seconds or self._threads > thread_count():
                self._change_to(threads)
            session = self._session = self._session or self._open()
            self._calls += len(items)
        started = time.perf_counter()
        try:
            return map_in_threads(lambda item: session(inputs_of(item)), items)
        finally:
            seconds = time.perf_counter() - started
            with self._lock:
                self._calls -= len(items)
                change = -seconds if threads == self._threads else seconds
                self._misfit_seconds = max(self._misfit_seconds + change, 0)

    def stop_threads(self) -> None:
        """End ONNX Runtime's own threads. A forked process would lack them, and wait for them forever."""
        with self._lock:
            self._change_to(1)

    def after_fork(self) -> None:
        """In a forked process, forget the other threads' calls, and any session that counts on threads."""
        if self._threads > 1 or self._calls:
            # Never freed, not even at exit: that would wait for them.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._session))
            # Without the file the session has to serve, and the caller then does all of its work.
            if _version_of(self._path) == self._version:
                self._session, self._threads = None, 1
        self._lock, self._calls = Lock(), 0

    def __reduce__(self) -> tuple[Any, ...]:
        # A session can be neither copied nor sent to another process.
        return partial(type(self), traced=self._traced), (self._path, self._settings)

    def _threads_for(self, calls: int) -> int:
        """The threads of the session that suits that many calls at once."""
        threads = min(thread_count(), _MOST_THREADS_A_CALL)
        return threads if 2 * calls <= threads and not self._traced else 1

    def _change_to(self, threads: int) -> None:
        # The file may have been deleted since, or replaced by another model's.
        if threads != self._threads and _version_of(self._path) == self._version:
            self._session, self._threads = None, threads  # first, so that the weights are not held twice
            self._session = self._open()

    def _open(self) -> Session:
        started = time.perf_counter()
        session = Session(str(self._path), optimize=self._traced, threads=self._threads)
        self._opening_seconds, self._misfit_seconds = time.perf_counter() - started, 0.0
        return session


def _version_of(path: Path) -> tuple[int, ...] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


def _before_fork() -> None:
    for runner in list(_runners):
        runner.stop_threads()


def _after_fork() -> None:
    for runner in _runners:
        runner.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
