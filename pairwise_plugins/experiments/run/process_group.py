"""The processes that work on one job together: one, or all that `accelerate launch` started."""

from typing import TypeVar

from pairwise_plugins.support.launch import current_launch

Value = TypeVar("Value")


class ProcessGroup:
    """All processes train. The main one alone holds locks, scores and writes, and tells the others."""

    def __init__(self, *, cpu: bool = False) -> None:
        rank, self.size = current_launch()
        self.is_main = rank == 0
        if self.size > 1:
            from pairwise_plugins.training.processes import group_without_timeout, join_process_group

            join_process_group(cpu=cpu)
            self._group = group_without_timeout()

    def broadcast(self, value: Value) -> Value:
        """The main process's `value`. The others wait here for as long as it scores, or waits for a lock."""
        if self.size == 1:
            return value
        import torch.distributed

        values = [value]
        torch.distributed.broadcast_object_list(values, src=0, group=self._group)
        return values[0]

    def leave(self) -> None:
        """Let the other processes end, so that the main one can report for as long as that takes."""
        if self.size > 1:
            from pairwise_plugins.training.processes import leave_process_group

            self.broadcast(None)
            leave_process_group()
            del self._group  # its threads would otherwise run until Python exits, and could abort it then
