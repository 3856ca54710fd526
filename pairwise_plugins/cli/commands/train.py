"""`pairwise train`"""

import argparse
import sys
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.support.launch import current_launch
from pairwise_plugins.support.outputs import check_inputs_kept
from pairwise_plugins.training import TrainingConfig, train
from pairwise_plugins.training.config import LIST_OPTIONS, TABLE_OPTIONS, shipped_recipes
from pairwise_plugins.training.folder import RUN_ENTRIES
from pairwise_plugins.views.scores import format_report
from pairwise_plugins.views.terminal import printable, show


def add_parser(commands: shared.Commands) -> None:
    """Declare the command, with a flag for each field of `TrainingConfig`."""
    summary = "train a model on paragraphs that are in their true order"
    parser = shared.add_command(commands, "train", run, summary)
    parser.argument_default = argparse.SUPPRESS
    parser.add_argument(
        "--config",
        metavar="FILE",
        help=f"options in TOML, YAML or JSON, which flags override; or one of {', '.join(shipped_recipes())}",
    )
    for name, field in TrainingConfig.model_fields.items():
        _add_flag(parser, name, field)


def _add_flag(parser: argparse.ArgumentParser, name: str, field: FieldInfo) -> None:
    flag = "--" + name.replace("_", "-")
    settings: dict[str, Any] = {"dest": name, "help": field.description}
    kind = _value_type(field.annotation)
    if name in TABLE_OPTIONS:
        flag = flag.removesuffix("s")
        settings |= {"action": "append", "type": shared.key_value, "metavar": "KEY=VALUE"}
    elif kind is bool:
        settings["action"] = argparse.BooleanOptionalAction
    else:
        settings["choices"] = get_args(kind) or None
        settings["metavar"] = {int: "N", float: "X"}.get(kind)
        if name in LIST_OPTIONS:
            settings |= {"action": "extend", "nargs": "+"}
        elif field.default is not None:
            settings["help"] += f" (default: {field.default})"
    parser.add_argument(flag, **settings)


def _value_type(annotation: Any) -> Any:
    """The type inside any `| None`, `Annotated` or list."""
    while get_args(annotation) and get_origin(annotation) is not Literal:
        annotation = get_args(annotation)[0]
    return annotation


def run(arguments: argparse.Namespace) -> None:
    """Train, and say what was kept."""
    options = {name: value for name, value in vars(arguments).items() if name in TrainingConfig.model_fields}
    for name in TABLE_OPTIONS & options.keys():
        options[name] = dict(options[name])
    if "config" in arguments:
        config = TrainingConfig.from_file(arguments.config, **options)
        check_inputs_kept(config.folder, RUN_ENTRIES, [arguments.config])
    else:
        config = TrainingConfig(**options)
    result = train(config)

    if "torch" in sys.modules:  # otherwise the host fitted itself, and there is no group to leave
        from pairwise_plugins.training.processes import leave_process_group

        leave_process_group()
    if current_launch().rank == 0:
        step = f" of step {result.kept_step} of {result.steps}" if result.steps else ""
        show(f"{printable(str(result.output))} holds the model{step}")
        if result.validation is not None:
            show(format_report(result.validation))
        if result.url is not None:
            show(f"pushed to {printable(result.url)}")
