"""Threads for work that would block the event loop, with a bound on what may wait for them."""

from collections.abc import Callable
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import HTTPException

Result = TypeVar("Result")


class Lane:
    """Runs `threads` jobs at once, in the order of arrival, and refuses any beyond `waiting` more."""

    def __init__(self, threads: int, waiting: int) -> None:
        self._threads, self._room = CapacityLimiter(threads), threads + waiting

    async def run(self, job: Callable[[], Result]) -> Result:
        """The job's result, or a 503 at once."""
        if not self._room:
            raise HTTPException(503, "too many requests are waiting; try again soon", {"Retry-After": "1"})
        # Only the event loop's thread counts, so this needs no lock.
        self._room -= 1
        try:
            return await to_thread.run_sync(job, limiter=self._threads)
        finally:
            self._room += 1
