"""Starting Accelerate's trackers, under the project and the run name that the user chose."""

import os

from accelerate import Accelerator

from pairwise_plugins.training.config import TrainingConfig

# Accelerate passes a project to these, which would hide their variables. It reads MLflow's and ClearML's.
_PROJECT_VARIABLES = {"wandb": "WANDB_PROJECT", "comet_ml": "COMET_PROJECT_NAME"}
_RUN_NAME_ARGUMENTS = {"wandb": "name", "trackio": "name", "mlflow": "run_name", "clearml": "task_name"}


def start_trackers(config: TrainingConfig, accelerator: Accelerator) -> None:
    """Start the run in each tracker, with the recipe as its settings."""
    variables = [name for tracker, name in _PROJECT_VARIABLES.items() if tracker in config.trackers]
    project = config.project or next(filter(None, map(os.environ.get, variables)), "pairwise")
    arguments = {}
    if config.run_name is not None:
        arguments = {tracker: {name: config.run_name} for tracker, name in _RUN_NAME_ARGUMENTS.items()}
    settings = {
        name: value if isinstance(value, int | float) else str(value)
        for name, value in config.recipe().items()
    }
    accelerator.init_trackers(project, settings, init_kwargs=arguments)
