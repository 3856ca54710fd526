"""The processes that work on one job together: one, or all that `accelerate launch` started."""

import os
from typing import TypeVar

Value = TypeVar("Value")


class Team:
    """All members train. The leader alone holds locks, scores and writes, and tells the others."""

    def __init__(self, *, cpu: bool = False) -> None:
        self.size = int(os.environ.get("WORLD_SIZE", 1))
        self.leads = self.size == 1 or os.environ.get("RANK", "0") == "0"
        if self.size > 1:
            from accelerate import PartialState

            PartialState(cpu=cpu or os.environ.get("ACCELERATE_USE_CPU", "").lower() == "true")

    def agree(self, value: Value) -> Value:
        """The leader's `value`. Members wait here until the leader arrives."""
        if self.size == 1:
            return value
        from accelerate.utils import broadcast_object_list

        agreed: list[Value] = broadcast_object_list([value])
        return agreed[0]

    def disband(self) -> None:
        """Let the members go, so that the leader can report for as long as that takes."""
        if self.size > 1:
            from pairwise_plugins.training.processes import leave_process_group

            self.agree(None)
            leave_process_group()
