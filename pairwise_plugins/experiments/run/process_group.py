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
            from pairwise_plugins.training.processes import join_process_group

            join_process_group(cpu=cpu)

    def broadcast(self, value: Value) -> Value:
        """The main process's `value`. The others wait here until it arrives."""
        if self.size == 1:
            return value
        from accelerate.utils import broadcast_object_list

        received: list[Value] = broadcast_object_list([value])
        return received[0]

    def leave(self) -> None:
        """Let the other processes end, so that the main one can report for as long as that takes."""
        if self.size > 1:
            from pairwise_plugins.training.processes import leave_process_group

            self.broadcast(None)
            leave_process_group()
