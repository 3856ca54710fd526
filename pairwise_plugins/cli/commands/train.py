"""`pairwise train`"""

import argparse
import sys
from dataclasses import Field, fields
from typing import Any

from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.support.launch import current_launch
from pairwise_plugins.training import TrainingConfig, train
from pairwise_plugins.training.config import read_config_file
from pairwise_plugins.views.scores import format_report
from pairwise_plugins.views.terminal import printable, show


def add_parser(commands: shared.Commands) -> None:
    """Declare the command, with a flag for each field of `TrainingConfig`."""
    summary = "train a model on paragraphs that are in their true order"
    parser = commands.add_parser(
        "train", help=summary, description=summary, argument_default=argparse.SUPPRESS
    )
    parser.add_argument("--config", metavar="FILE", help="options in TOML, YAML or JSON; flags override them")
    for option in fields(TrainingConfig):
        _add_flag(parser, option)
    parser.set_defaults(run=run)


def _add_flag(parser: argparse.ArgumentParser, option: Field[Any]) -> None:
    rules = option.metadata
    flag = "--" + option.name.replace("_", "-")
    settings: dict[str, Any] = {"dest": option.name, "help": rules["help"]}
    if rules["kind"] is bool:
        settings["action"] = argparse.BooleanOptionalAction
    elif rules["kind"] is dict:
        flag = flag.removesuffix("s")
        settings |= {"action": "append", "type": shared.key_value, "metavar": "KEY=VALUE"}
    else:
        settings["choices"] = rules.get("choices")
        settings["metavar"] = {int: "N", float: "X"}.get(rules["kind"])
        if rules.get("many"):
            settings |= {"action": "extend", "nargs": "+"}
        elif option.default is not None:
            settings["help"] += f" (default: {option.default})"
    parser.add_argument(flag, **settings)


def run(arguments: argparse.Namespace) -> None:
    """Train, and say what was kept."""
    options = read_config_file(arguments.config) if "config" in arguments else {}
    for option in fields(TrainingConfig):
        if option.name in arguments:
            value, earlier = getattr(arguments, option.name), options.get(option.name)
            if option.metadata["kind"] is dict:
                value = (earlier if isinstance(earlier, dict) else {}) | dict(value)
            options[option.name] = value
    result = train(TrainingConfig(**options))

    if "torch" in sys.modules:  # otherwise the host fitted itself, and there is no group to leave
        from pairwise_plugins.training.processes import leave_process_group

        leave_process_group()
    if current_launch().rank == 0:
        step = f" of step {result.kept_step} of {result.steps}" if result.steps else ""
        show(f"{printable(str(result.output))} holds the model{step}")
        if result.validation is not None:
            show(format_report(result.validation))
