"""What resuming needs, in one safetensors file that is replaced whole. Nothing is pickled.

There is no random state: shuffles and dropout are derived from the seed and the step.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn

from pairwise_plugins.checkpoints.format import CONFIG_FILE, check_format_version
from pairwise_plugins.errors import CheckpointError, first_line
from pairwise_plugins.hosts.weights import check_tensors, read_tensors, write_tensors
from pairwise_plugins.support.files import atomic_path

STATE_VERSION = 1
# A resumed run may be given more time.
_MAY_CHANGE = ("epochs", "max_steps", "max_minutes", "patience")


@dataclass
class Progress:
    """How far a run has come. `judged_step` was the last validated; `kept_*` describe the saved model."""

    step: int = 0
    seconds: float = 0.0
    truncated_sentences: int = 0
    judged_step: int = 0
    kept_step: int = 0
    kept_report: dict[str, Any] | None = None
    log_bytes: int = 0
    # The losses since the last line of the log.
    loss_sum: float = 0.0
    loss_count: int = 0


@dataclass(frozen=True)
class TrainingState:
    """The parts of a run that are saved. `identity` is the recipe and the data, which must not change."""

    model: nn.Module
    optimizer: torch.optim.Optimizer
    scaler: Any
    identity: dict[str, Any]

    def save(self, path: Path, progress: Progress) -> None:
        """Write the state. Before the first update the seed stands for the weights."""
        tensors = self._weights() if progress.step else {}
        names = self._parameter_names()
        for index, slots in self.optimizer.state_dict()["state"].items():
            tensors |= {f"{slot}/{names[index]}": value for slot, value in slots.items()}
        header = {
            "format_version": STATE_VERSION,
            "identity": self.identity,
            "progress": asdict(progress),
            "scaler": self.scaler.state_dict() if self.scaler else None,
        }
        with atomic_path(path) as staged:
            write_tensors(tensors, staged, {"training": json.dumps(header)})

    def load(self, path: Path) -> Progress:
        """Restore the weights and the optimiser in place."""
        tensors = read_tensors(path)
        try:
            with safe_open(path, "pt") as stream:
                header = json.loads((stream.metadata() or {})["training"])
            check_format_version(header["format_version"], STATE_VERSION, path)
            identity, scaler = dict(header["identity"]), header["scaler"]
            progress = Progress(**header["progress"])
        except (KeyError, TypeError, json.JSONDecodeError) as error:
            raise CheckpointError(f"{path} is damaged: {first_line(error)}") from error
        # A run that saved no update, perhaps for lack of memory, may be tried again with other options.
        if progress.step or (path.parent / CONFIG_FILE).exists():
            self._check_identity(identity, path)
        if progress.step:
            weights = {key: value for key, value in tensors.items() if key.startswith("weights/")}
            check_tensors(weights, self._weights(), path)
            self.model.load_state_dict({key.split("/", 1)[1]: t for key, t in weights.items()}, strict=False)
            slots = {
                index: {slot: tensors[f"{slot}/{name}"].clone() for slot in ("step", "exp_avg", "exp_avg_sq")}
                for index, name in enumerate(self._parameter_names())
                if f"step/{name}" in tensors
            }
            self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": slots})
        if self.scaler and scaler:
            self.scaler.load_state_dict(scaler)
        return progress

    def _parameter_names(self) -> list[str]:
        return [name for group in self.optimizer.param_groups for name in group["param_names"]]

    def _weights(self) -> dict[str, Tensor]:
        """Everything that training can change; frozen weights are rebuilt from their source."""
        frozen = {name for name, parameter in self.model.named_parameters() if not parameter.requires_grad}
        return {
            f"weights/{name}": value for name, value in self.model.state_dict().items() if name not in frozen
        }

    def _check_identity(self, saved: dict[str, Any], path: Path) -> None:
        for name, value in saved.items():
            if name not in _MAY_CHANGE and self.identity.get(name) != value:
                raise CheckpointError(
                    f"cannot resume {path.parent}: {name} was {json.dumps(value)} and is now "
                    f"{json.dumps(self.identity.get(name))}; repeat the run's options, or start a new one"
                )
