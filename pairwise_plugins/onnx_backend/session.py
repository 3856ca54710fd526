"""Calling ONNX Runtime: sessions, and the threads that share one."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from threading import Thread
from typing import Any, TypeVar

import onnxruntime
from numpy.typing import NDArray

from pairwise_plugins.errors import first_line, is_out_of_memory
from pairwise_plugins.support.cores import thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_LOG_ONLY_FATAL = 4  # Errors are raised anyway.


class Session:
    """A graph with one output. A call uses up to `threads`, and several threads may call it at once.

    Our own graphs are written already fused, so only others need `optimize`.
    """

    def __init__(self, graph: str | bytes, *, optimize: bool = False, threads: int = 1) -> None:
        # For a program that imported ONNX Runtime before this package, too early for the variable.
        if os.environ.get("ORT_DISABLE_TELEMETRY") == "1":
            onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # A thread that spins between operators takes its core from any other work on the machine.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # it keeps a plan for each shape, and most shapes come once
        options.log_severity_level = _LOG_ONLY_FATAL
        if not optimize:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        with _raising_memory_error():
            self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._input_names = [given.name for given in self._session.get_inputs()]

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
        """The graph's output. Inputs that it does not take are ignored."""
        with _raising_memory_error():
            outputs = self._session.run(None, {name: inputs[name] for name in self._input_names})
        output: NDArray[Any] = outputs[0]
        return output


@contextmanager
def _raising_memory_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime's errors have no closer base class.
        if is_out_of_memory(error):
            raise MemoryError(f"ONNX Runtime ran out of memory: {first_line(error)}") from error
        raise


def map_in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, on up to `thread_count()` threads, of which the caller's is one.

    `ThreadPoolExecutor` would not do: it refuses work once the main thread has returned.
    """
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}
    errors: list[Exception] = []

    def work() -> None:
        while not errors:
            try:
                index, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[index] = function(item)
            except Exception as error:
                errors.append(error)

    helpers = []
    try:
        for _ in range(min(thread_count(), len(items)) - 1):
            helper = Thread(target=work)
            try:
                helper.start()
            except RuntimeError:  # Python is shutting down, or the system has no more threads.
                break
            helpers.append(helper)
        work()
    finally:
        waiting.clear()  # After Ctrl-C, the helpers finish only what they have begun.
        for helper in helpers:
            helper.join()
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(items))]
