"""One model in several processes, as `accelerate launch` starts them.

The first process runs the program: it alone reads, prints and writes. The others only answer the batches that
it sends them, so standard input works, their machines need no copy of the files, and errors show once.
"""

import atexit
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

from pairwise_plugins.answers.request import Request
from pairwise_plugins.answers.results import Ordering
from pairwise_plugins.answers.scoring import BATCH_SIZE
from pairwise_plugins.data.batches import prediction_batches
from pairwise_plugins.errors import OptionError, PairwiseError, first_line
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.support.launch import current_launch
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.paragraph import Paragraph

Result = TypeVar("Result")
#: Gives one result a paragraph. It travels between processes, so it is a function or a request's method.
Job = Callable[[Orderer, Iterable[Paragraph]], Iterable[Result]]
Loader = Callable[[str | None], Orderer]


class Workers:
    """The processes that `run_sharded` shares paragraphs among. Each loads the model on first use."""

    def __init__(self, load: Loader, device: str | None) -> None:
        self._load, self._device = load, device

    @cached_property
    def _orderer(self) -> Orderer:
        return self._load(self._device)

    def map(self, job: Job[Result], paragraphs: Iterable[Paragraph]) -> Iterator[Result]:
        """The results of `job(orderer, batch)`, one a paragraph, lazily and in input order."""
        return iter(job(self._orderer, paragraphs))

    def order_many(self, paragraphs: Iterable[Paragraph]) -> Iterator[Ordering]:
        """Each `Paragraph`'s ordering, lazily and in input order."""
        return self.map(Request().orderings, paragraphs)

    def load(self) -> Orderer:
        """Load the model in every process, if that has not been done, and give this one's."""
        return self._orderer


def run_sharded(
    work: Callable[[Workers], Result], load: Loader, *, device: str | None = None
) -> Result | None:
    """Call `work` once, whether this process was started directly or with others by `accelerate launch`.

    Args:
        work: Runs in the first process, and is given the `Workers`.
        load: Gives an `Orderer` on a device. Every process calls it.
        device: Such as "cpu" or "cuda". By default, each launched process has its own GPU, if there are any.

    Returns:
        What `work` returns in the first process, and None in the others.

    Example:
        >>> story = Paragraph(("He ate it.", "Tom baked a cake."))
        >>> load = lambda device: Orderer.from_pretrained(device=device)
        >>> len(run_sharded(lambda workers: list(workers.order_many([story])), load))
        1
    """
    if current_launch().processes == 1:
        return work(Workers(load, device))
    workers = _LaunchedWorkers(load, device)
    try:
        if workers.rank > 0:
            workers.serve()
            return None
        if device is not None and ":" in device:
            raise OptionError(
                f"{spell('device', device)} would put every process on one device; leave it out, and "
                "choose the devices with accelerate launch --gpu_ids"
            )
        return work(workers)
    finally:
        workers.close()


class _LaunchedWorkers(Workers):
    """All the launched processes. They work in rounds of one batch each, which bounds the memory."""

    def __init__(self, load: Loader, device: str | None) -> None:
        import torch.distributed

        from pairwise_plugins.training.processes import group_without_timeout

        self._distributed = torch.distributed
        self.rank, self.count, device = _connect(device)
        super().__init__(load, device)
        # The others wait for as long as the first process's input, or the reader of its output, makes them.
        self._group = group_without_timeout()
        self._in_round = self._loaded = False

    def map(self, job: Job[Result], paragraphs: Iterable[Paragraph]) -> Iterator[Result]:
        self.load()
        # The batches of `Orderer.order_many`, which give the same rounding and so the same answers.
        for batches in _groups(prediction_batches(paragraphs, BATCH_SIZE), self.count):
            yield from self._distribute(job, batches)

    def load(self) -> Orderer:
        if not self._loaded:
            list(self._distribute(Request().orderings, []))
            self._loaded = True
        return self._orderer

    def serve(self) -> None:
        """Work for the first process until it is done. If it fails, it reports the error itself."""
        with suppress(_LostContact, KeyboardInterrupt):
            while self._round(None) is not None:
                pass

    def close(self) -> None:
        """Tell the other processes to stop."""
        # In the middle of a round nobody listens; the others then end because the connection does.
        if not self._in_round:
            with suppress(_LostContact):
                if self.rank == 0:
                    self._round([None] * self.count)
                self._distributed.destroy_process_group(self._group)

    def _distribute(self, job: Job[Result], batches: list[list[Paragraph]]) -> Iterator[Result]:
        tasks = [(job, batches[rank] if rank < len(batches) else []) for rank in range(self.count)]
        for results, error in self._round(tasks) or []:
            yield from results
            if error is not None:
                raise error

    def _round(self, tasks: list[Any] | None) -> list[Any] | None:
        """Hand out the first process's `tasks`, do one, and collect the answers there. None means stop."""
        own: list[Any] = [None]
        answers: list[Any] = [None] * self.count
        self._in_round = True
        try:
            self._distributed.scatter_object_list(own, tasks, src=0, group=self._group)
            if own[0] is not None:
                answer = self._attempt(*own[0])
                self._distributed.gather_object(answer, None if self.rank else answers, 0, self._group)
        except RuntimeError as error:
            raise _LostContact("another process has ended, perhaps for lack of memory") from error
        self._in_round = False
        return None if own[0] is None else answers

    def _attempt(self, job: Job[Result], batch: list[Paragraph]) -> tuple[list[Result], Exception | None]:
        results: list[Result] = []
        try:
            results.extend(job(self._orderer, batch))
        except Exception as error:  # whatever it is, the others are waiting for an answer
            is_ours = isinstance(error, PairwiseError)
            cause = str(error) if is_ours else f"{type(error).__name__}: {first_line(error)}"
            return results, PairwiseError(f"process {self.rank}: {cause}" if self.rank else cause)
        return results, None


class _LostContact(PairwiseError):
    """Another process ended unexpectedly."""


def _connect(device: str | None) -> tuple[int, int, str]:
    """Join the other processes, giving this one's rank, their number, and this one's device."""
    import torch

    from pairwise_plugins.training.processes import join_process_group, leave_process_group

    atexit.register(leave_process_group)
    # By default, Accelerate leaves processes without GPUs unconnected, and each would do all the work.
    lacks_gpus = not torch.accelerator.is_available() or torch.backends.mps.is_available()
    state = join_process_group(cpu=device == "cpu" or lacks_gpus)
    if state.num_processes != (launched := current_launch().processes):
        raise OptionError(f"{launched} processes started but Accelerate connected {state.num_processes}")
    # Accelerate calls the CPU cpu:0, which safetensors refuses.
    own = (device or "cpu") if state.device.type == "cpu" else str(state.device)
    return state.process_index, state.num_processes, own


def _groups(batches: Iterable[list[Paragraph]], size: int) -> Iterator[list[list[Paragraph]]]:
    group: list[list[Paragraph]] = []
    try:
        for batch in batches:
            group.append(batch)
            if len(group) == size:
                yield group
                group = []
    except Exception:
        # As in one process, the good records before a bad one still get their answers.
        if group:
            yield group
        raise
    if group:
        yield group
